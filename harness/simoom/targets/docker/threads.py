"""The target's own threads: one for its loop, and others for calls that block."""

import asyncio
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import Future, wait
from functools import wraps
from typing import Any, ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")

WIND_DOWN_SECONDS = 5.0
SIGNAL_NOTICED_WITHIN_SECONDS = 0.2


class LoopThread:
    """An event loop that keeps running between calls, so that recording goes on."""

    def __init__(self) -> None:
        self._loop: asyncio.AbstractEventLoop | None = None
        self._thread: threading.Thread | None = None

    def run(self, work: Coroutine[Any, Any, T]) -> T:
        if self._loop is None:
            loop = asyncio.new_event_loop()
            self._thread = threading.Thread(target=loop.run_forever, daemon=True)
            self._thread.start()
            self._loop = loop  # Last, or an interrupt could leave a loop that nothing runs.
        future = asyncio.run_coroutine_threadsafe(work, self._loop)
        try:
            # A signal may land on any thread, but only this one runs its handler, when it wakes.
            while not future.done():
                wait([future], timeout=SIGNAL_NOTICED_WITHIN_SECONDS)
            return future.result()
        finally:
            future.cancel()  # If the caller was interrupted, the work must not go on alone.

    def stop(self, last_work: Callable[[], Coroutine[Any, Any, None]] | None = None) -> None:
        if self._loop and self._thread:
            if last_work:
                self.run(last_work())
            self.run(_cancel_other_tasks())
            self._loop.call_soon_threadsafe(self._loop.stop)
            self._thread.join()
            self._loop.close()
            self._loop = None


async def in_background(work: Callable[[], T]) -> T:
    """Like `asyncio.to_thread`, but an interrupted harness does not wait for it to finish."""
    future: Future[T] = Future()
    future.set_running_or_notify_cancel()

    def run() -> None:
        try:
            future.set_result(work())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return await asyncio.wrap_future(future)


async def side_by_side(*works: Coroutine[Any, Any, object]) -> None:
    """The first failure cancels the rest, and is raised as itself."""
    try:
        async with asyncio.TaskGroup() as group:
            for work in works:
                group.create_task(work)
    except ExceptionGroup as failures:
        raise failures.exceptions[0] from None


def never_halfway(
    work: Callable[P, Coroutine[Any, Any, T]],
) -> Callable[P, Coroutine[Any, Any, T]]:
    """It goes on if its caller is cancelled, so that later steps find a known state."""

    @wraps(work)
    async def shielded(*args: P.args, **kwargs: P.kwargs) -> T:
        task = asyncio.create_task(work(*args, **kwargs))
        # Once the caller has gone, asyncio would print the failure that the record already has.
        task.add_done_callback(lambda task: task.cancelled() or task.exception())
        await asyncio.wait([task])
        return task.result()

    return shielded


async def _cancel_other_tasks() -> None:
    others = asyncio.all_tasks() - {asyncio.current_task()}
    for task in others:
        task.cancel()
    if others:
        await asyncio.wait(others, timeout=WIND_DOWN_SECONDS)
