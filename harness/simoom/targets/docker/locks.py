"""Runs side by side share one cache, so each thing in it is made under a lock."""

from collections.abc import Iterator
from contextlib import contextmanager

from filelock import FileLock, Timeout

from simoom.errors import MissingTool
from simoom.targets.tools.settings import cache_folder

OTHER_RUN_LIMIT_SECONDS = 1200


@contextmanager
def making(thing: str) -> Iterator[None]:
    path = cache_folder() / "node" / f"{thing}.lock"
    lock = FileLock(path, timeout=OTHER_RUN_LIMIT_SECONDS)
    try:
        lock.acquire()
    except Timeout:
        raise MissingTool(f"Another run is still making the {thing}, and holds {path}") from None
    except OSError as error:
        raise MissingTool(
            f"Could not write to {path.parent}: {error.strerror}. "
            "SIMOOM_CACHE chooses another folder."
        ) from None
    try:
        yield
    finally:
        lock.release()
