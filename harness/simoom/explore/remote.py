"""Running tasks on a dask.distributed cluster, as `simoom.pool` does on this machine."""

import time
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from typing import Any

from simoom.engine import session
from simoom.errors import BadInput, HarnessError
from simoom.interrupts import raise_if_interrupted
from simoom.pool import Item, Lost, Result, Say

CONNECT_WITHIN_SECONDS = 10.0
WITHOUT_WORKERS_SECONDS = 30.0  # Time for a supervisor to replace the ones that died.
_LOOK_EVERY_SECONDS = 1.0


@contextmanager
def connect(address: str) -> Iterator[Any]:
    try:
        import distributed
    except ImportError:
        raise BadInput("--dask needs an extra: install simoom[dask]") from None
    if not address.strip():  # Dask would start a cluster of its own, or use a configured one.
        raise BadInput("--dask takes a scheduler's address, such as tcp://HOST:8786")
    make_client: Any = distributed.Client
    try:
        client = make_client(address, timeout=CONNECT_WITHIN_SECONDS, set_as_default=False)
    except ValueError as error:
        raise BadInput(f"--dask {address}: not a scheduler's address: {error}") from None
    except OSError as error:
        raise HarnessError(f"no Dask scheduler answers at {address}: {error}") from None
    with client:
        yield client


def run_on_dask(
    work: Callable[[Item, Say], Result], items: Iterable[Item], client: Any
) -> Generator[tuple[Item, Result | Lost], None, None]:
    """Yield each item with its result, as they finish. An item is drawn once there is room."""
    import distributed

    wait: Any = distributed.wait
    undrawn = iter(items)
    flying: dict[Any, Item] = {}
    threads, counted_at = _await_threads(client), time.monotonic()
    try:
        while True:
            # One in reserve for every two threads, so that none idles while a result travels.
            for item in islice(undrawn, max(0, threads + (threads + 1) // 2 - len(flying))):
                flying[client.submit(_attempt, work, item, session.RELEASE, pure=False)] = item
            if not flying:
                return
            # A future that was cancelled, as when the scheduler goes, raises here and again below.
            with suppress(Exception):
                wait(list(flying), timeout=_LOOK_EVERY_SECONDS, return_when="FIRST_COMPLETED")
            raise_if_interrupted()
            for future in [future for future in flying if future.done()]:
                yield flying.pop(future), _outcome(future)
            if time.monotonic() - counted_at >= _LOOK_EVERY_SECONDS:
                threads, counted_at = _await_threads(client), time.monotonic()
    finally:
        with suppress(Exception):
            client.cancel(list(flying))


def _await_threads(client: Any) -> int:
    deadline = time.monotonic() + WITHOUT_WORKERS_SECONDS
    while True:
        try:
            threads: int = sum(client.nthreads().values())
        except Exception as error:
            raise HarnessError(f"lost touch with the Dask scheduler: {error}") from None
        if threads:
            return threads
        if time.monotonic() >= deadline:
            raise HarnessError(f"the Dask cluster had no worker for {WITHOUT_WORKERS_SECONDS:g}s")
        time.sleep(_LOOK_EVERY_SECONDS / 4)


def _outcome(future: Any) -> Any:
    try:
        return future.result()
    except Exception as error:
        return Lost(f"its Dask task failed: {type(error).__name__}: {error}")


def _attempt(work: Callable[[Item, Say], Result], item: Item, release: str) -> Result | Lost:
    if release != session.RELEASE:  # The same seed would be another scenario there.
        return Lost(f"a Dask worker has Simoom {session.RELEASE}, and this is {release}")
    return work(item, lambda news: None)
