"""The asyncio loop of one simulated process, or of the harness.

A kill is not a cancel: the process must do nothing more. But Python runs a coroutine's `finally`
blocks whatever we do, if only when it is collected. So a halted loop takes no more callbacks, its
owner revokes all that the process could touch, and `unwind` then runs those blocks, to no effect
and at a moment of our choosing.
"""

import asyncio
import warnings
from collections.abc import AsyncGenerator, Callable, Coroutine
from contextvars import Context, ContextVar
from typing import Any
from weakref import WeakValueDictionary

from simoom.targets.sim.kernel import Handle, Kernel, KernelLoop

# Set in a task that only hands on what its process has already said, as a socket's buffer would.
# Its wake-ups are not held while the process is busy or paused.
NEVER_HELD: ContextVar[bool] = ContextVar("never_held")

# A sleep must move the clock, or a loop that waits out a rounding error would never end.
_SHORTEST_SLEEP_SECONDS = 1e-6
_AWAITS_WHILE_UNWINDING = 1000


class Killed(BaseException):
    """Unwinds the code of a process that no longer exists."""


class Loop(KernelLoop):
    def __init__(self, kernel: Kernel, name: str, failed: Callable[[BaseException], None]) -> None:
        self.kernel = kernel
        self.name = name
        self.failed = failed
        self.blocked = False
        self.paused = False
        self.runs_asyncio = True
        self.generators = WeakValueDictionary()
        self._halted = False
        self._busy = False
        self._held: list[Handle] = []
        self._tasks: dict[asyncio.Task[Any], None] = {}
        self._enqueue = kernel.ready.append
        kernel.loops[self] = None

    # What asyncio's tasks, futures and time-outs ask of a loop.

    def time(self) -> float:
        return self.kernel.now

    def call_soon(  # type: ignore[override]
        self, callback: Any, *args: Any, context: Context | None = None
    ) -> Any:
        handle = Handle(self, callback, args, context)
        self._enqueue(handle)
        return handle

    def call_at(  # type: ignore[override]
        self, when: float, callback: Any, *args: Any, context: Context | None = None
    ) -> Any:
        return self.kernel.schedule(self, when, callback, args, context)

    def call_later(  # type: ignore[override]
        self, delay: float, callback: Any, *args: Any, context: Context | None = None
    ) -> Any:
        if 0 < delay < _SHORTEST_SLEEP_SECONDS:
            delay = _SHORTEST_SLEEP_SECONDS
        kernel = self.kernel
        return kernel.schedule(self, kernel.now + delay, callback, args, context)

    def create_future(self) -> "asyncio.Future[Any]":
        return asyncio.Future(loop=self)

    def create_task(self, coro: Any, **options: Any) -> "asyncio.Task[Any]":
        options.pop("eager_start", None)
        task = asyncio.Task(coro, loop=self, **options)
        self._tasks[task] = None
        task.add_done_callback(self._task_ended)
        return task

    get_debug = False.__bool__  # Every new future asks, and a method of ours would cost 1%.

    def is_running(self) -> bool:
        return not self._halted

    def is_closed(self) -> bool:
        return self._halted

    def call_exception_handler(self, context: dict[str, Any]) -> None:
        """Ignore it: futures report here when they are collected, at no repeatable moment."""

    def _task_ended(self, task: "asyncio.Task[Any]") -> None:
        self._tasks.pop(task, None)

    # Holding callbacks back.

    def call_now(self, callback: Callable[..., object], *args: Any) -> None:
        """As `call_soon`, for the last act of a callback that has left nothing else ready."""
        handle = Handle(self, callback, args, None)
        if self.blocked:
            self.hold(handle)
        else:
            self.kernel.execute(handle)

    def hold(self, handle: Handle) -> None:
        if self._halted:
            return
        if handle.context is not None and NEVER_HELD in handle.context:
            self.kernel.execute(handle)
        else:
            self._held.append(handle)

    def occupy(self, seconds: float, timekeeper: "Loop") -> None:
        """Run nothing more for a while. Work that overlaps shares the wait."""
        if not self._busy:
            self._busy = self.blocked = True
            self.kernel.schedule(timekeeper, self.kernel.now + seconds, self._end_busy_spell)

    def pause(self) -> None:
        self.paused = self.blocked = True

    def resume(self, timekeeper: "Loop") -> None:
        self.paused = False
        timekeeper.call_soon(self._run_held)

    def _end_busy_spell(self) -> None:
        self._busy = False
        self._run_held()

    def _run_held(self) -> None:
        if self._halted or self.paused or self._busy:
            return
        self.blocked = False
        held, self._held = self._held, []
        for handle in held:
            if not self._halted:
                self.kernel.execute(handle)

    # Dying.

    def halt(self) -> None:
        self._halted = self.blocked = True

    def unwind(self) -> None:
        outer_loop = asyncio._get_running_loop()
        asyncio._set_running_loop(self)
        try:
            # Coroutines that were never started warn of it as they are dropped.
            with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
                self._held.clear()
                while self._tasks or self.generators:
                    self._unwind_one()
        finally:
            asyncio._set_running_loop(outer_loop)
        self.kernel.loops.pop(self, None)

    def finish_generator(self, generator: AsyncGenerator[Any, Any]) -> None:
        if self._halted:
            _exhaust(_close(generator), started=False)
        else:
            self.create_task(_close(generator))

    def _unwind_one(self) -> None:
        if self._tasks:
            task, _ = self._tasks.popitem()
            if not task.done():
                _exhaust(task.get_coro(), started=True)
        else:
            self.finish_generator(self.generators.popitem()[1])


class HarnessLoop(Loop):
    """The harness's loop. An exception here is a bug of ours, and ends the run."""

    def __init__(self, kernel: Kernel) -> None:
        super().__init__(kernel, "the harness", kernel.fail)

    def call_exception_handler(self, context: dict[str, Any]) -> None:
        error = context.get("exception")
        is_task = isinstance(context.get("future"), asyncio.Task)
        if is_task and isinstance(error, Exception) and not self._halted:
            self.failed(error)


class ProcessLoop(Loop):
    """A task's exception ends the process, unless something takes it within the instant."""

    def spawn(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        """Start a task that nothing awaits, so that its exception ends the process at once."""
        task = asyncio.Task(work, loop=self)
        self._tasks[task] = None
        task.add_done_callback(self.fail_if_raised)
        return task

    def fail_if_raised(self, task: "asyncio.Task[Any]") -> None:
        self._tasks.pop(task, None)
        error = None if task.cancelled() else task.exception()
        # Ctrl-C lands in whichever task is running, and is no fault of that process.
        if error is not None and not isinstance(error, KeyboardInterrupt):
            self.failed(error)

    def _task_ended(self, task: "asyncio.Task[Any]") -> None:
        self._tasks.pop(task, None)
        if task._log_traceback:
            self.call_later(0, self._fail_unless_taken, task)

    def _fail_unless_taken(self, task: "asyncio.Task[Any]") -> None:
        # Time may have passed in a busy spell, with the taker's wake-up still queued behind us.
        if any(handle.loop is self for handle in self.kernel.ready):
            self.call_later(0, self._fail_unless_taken, task)
        elif task._log_traceback and isinstance(error := task.exception(), Exception):
            self.failed(error)


async def _close(generator: AsyncGenerator[Any, Any]) -> None:
    await generator.aclose()


def _exhaust(coroutine: Coroutine[Any, Any, Any] | Any, *, started: bool) -> None:
    # Not `close()`, which gives up on a `finally` that awaits and leaves it for the collector.
    try:
        if not started:
            coroutine.send(None)
        for _ in range(_AWAITS_WHILE_UNWINDING):
            coroutine.throw(Killed())
    except KeyboardInterrupt:
        raise
    except BaseException:
        return
    raise AssertionError(f"{coroutine!r} catches BaseException and will not end")
