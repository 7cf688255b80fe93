"""Running tasks on a dask.distributed cluster, as `simoom.pool` does on this machine."""

import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from itertools import islice
from typing import Any

from simoom.engine.result import RELEASE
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
        client = make_client(address, timeout=CONNECT_WITHIN_SECONDS)
    except ValueError as error:
        raise BadInput(f"--dask {address}: not a scheduler's address: {error}") from None
    except OSError as error:
        raise HarnessError(f"no Dask scheduler answers at {address}: {error}") from None
    with client:
        yield client


def run_on_dask(
    work: Callable[[Item, Say], Result], items: Iterable[Item], client: Any
) -> Generator[tuple[Item, Result | Lost], None, None]:
    """Yield each item with its result, as they finish. An item is drawn once there is room.

    A worker that dies takes along all that it held. So what was lost in company runs again alone,
    and only what is lost even then is reported.
    """
    undrawn = iter(items)
    flying: dict[Any, Item] = {}
    suspects: deque[Item] = deque()
    alone = None

    def submit(item: Item) -> Any:
        future = client.submit(_attempt, work, item, RELEASE, pure=False)
        flying[future] = item
        return future

    threads, counted_at = _await_threads(client), time.monotonic()
    try:
        while True:
            if suspects and not flying:
                alone = submit(suspects.popleft())
            elif not suspects and alone not in flying:
                # One in reserve for every two threads, so that none idles while a result travels.
                for item in islice(undrawn, max(0, threads + (threads + 1) // 2 - len(flying))):
                    submit(item)
            if not flying:
                return
            for future in _finished(list(flying)):
                item, outcome = flying.pop(future), _outcome(future)
                future.release()  # Or Dask would run it again should its worker die.
                if isinstance(outcome, Lost) and future is not alone:
                    suspects.append(item)
                else:
                    yield item, outcome
            if time.monotonic() - counted_at >= _LOOK_EVERY_SECONDS:
                threads, counted_at = _await_threads(client), time.monotonic()
    finally:
        with suppress(Exception):  # The scheduler may be what failed.
            client.cancel(list(flying))


def _finished(futures: list[Any]) -> list[Any]:
    import distributed

    wait: Any = distributed.wait
    with suppress(TimeoutError, CancelledError):
        wait(futures, timeout=_LOOK_EVERY_SECONDS, return_when="FIRST_COMPLETED")
    raise_if_interrupted()
    return [future for future in futures if future.done()]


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
        return future.result(timeout=WITHOUT_WORKERS_SECONDS)  # Its worker may have died since.
    except Exception as error:
        return Lost(f"its Dask task failed: {type(error).__name__}: {error}")


def _attempt(work: Callable[[Item, Say], Result], item: Item, release: str) -> Result | Lost:
    if release != RELEASE:  # The same seed would be another scenario there.
        return Lost(f"a Dask worker has Simoom {RELEASE}, and this is {release}")
    return work(item, lambda news: None)
