"""Runs side by side share one cache, so each thing in it is made under a lock."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from filelock import FileLock, Timeout

from simoom.errors import MissingTool

OTHER_RUN_LIMIT_SECONDS = 3600


@contextmanager
def making(thing: str, path: Path) -> Iterator[None]:
    """The lock is a file beside `path`."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{path}.lock", timeout=OTHER_RUN_LIMIT_SECONDS):
            yield
    except Timeout as error:
        raise MissingTool(f"Another run is still at {thing}, and holds {error.lock_file}") from None
    except OSError as error:
        raise MissingTool(
            f"Could not write {thing} to {path.parent}: {error.strerror}. "
            "SIMOOM_CACHE chooses another folder."
        ) from None


@contextmanager
def scratch_folder_beside(destination: Path) -> Iterator[Path]:
    """A folder beside the destination, so that the last step is one rename. Hold the lock."""
    destination.parent.mkdir(parents=True, exist_ok=True)
    for left_by_a_killed_run in destination.parent.glob("partial-*"):
        shutil.rmtree(left_by_a_killed_run)
    with TemporaryDirectory(dir=destination.parent, prefix="partial-") as folder:
        yield Path(folder)
