"""One virtual clock and one order of events, shared by every simulated process.

Each process has an asyncio loop of its own (`loop.py`), so that it can be frozen or killed alone,
but no loop runs anything: they all feed this kernel. It runs what is ready, first come first
served, and only when nothing is does it move the clock to the next timer.
"""

import asyncio
import sys
from abc import abstractmethod
from collections import deque
from collections.abc import AsyncGenerator, Callable, Coroutine
from contextvars import Context
from heapq import heapify, heappop, heappush
from typing import Any, TypeVar
from weakref import WeakValueDictionary

from msgspec import Struct

from simoom.errors import HarnessError

T = TypeVar("T")

# Far more than a thousand clients need, and only a few seconds of spinning.
CALLBACKS_AT_ONE_INSTANT = 3_000_000
_CANCELLED_TIMERS_TOLERATED = 64


class KernelLoop(asyncio.AbstractEventLoop):
    """What the kernel needs of a loop."""

    kernel: "Kernel"
    name: str
    failed: Callable[[BaseException], None]
    blocked: bool  # Halted, paused or busy, so that its callbacks go to `hold`.
    runs_asyncio: bool  # If not, its callbacks are spared the cost of making it the running loop.
    generators: WeakValueDictionary[int, AsyncGenerator[Any, Any]]

    @abstractmethod
    def hold(self, handle: "Handle") -> None:
        """Keep a callback until the loop is no longer blocked."""

    @abstractmethod
    def halt(self) -> None:
        """Run no more callbacks."""

    @abstractmethod
    def unwind(self) -> None:
        """End a halted loop's coroutines. None of them may be running."""

    @abstractmethod
    def finish_generator(self, generator: AsyncGenerator[Any, Any]) -> None:
        """Close a generator that was dropped midway."""


class Handle(Struct, eq=False):
    """Stands in for `asyncio.Handle` and `asyncio.TimerHandle`, at a fraction of their cost."""

    loop: KernelLoop
    callback: Callable[..., object] | None
    args: tuple[Any, ...]
    context: Context | None
    due: float = 0.0
    waiting: bool = False  # It is a timer in the kernel's heap.

    def cancel(self) -> None:
        self.callback = None
        self.args = ()
        if self.waiting:
            self.waiting = False
            self.loop.kernel.count_cancelled_timer()

    def cancelled(self) -> bool:
        return self.callback is None

    def when(self) -> float:
        return self.due


class Kernel:
    def __init__(self) -> None:
        self.now = 0.0
        self.ready: deque[Handle] = deque()
        self.timers: list[tuple[float, int, Handle]] = []
        self.current: KernelLoop | None = None
        self.loops: dict[KernelLoop, None] = {}  # Those that may still have coroutines.
        self.livelock_limit = CALLBACKS_AT_ONE_INSTANT
        self._sequence = 0
        self._cancelled_timers = 0
        self._generator_loops: dict[int, KernelLoop] = {}
        self._failure: BaseException | None = None
        self._awaited: asyncio.Task[Any] | None = None
        self._stopping = False

    def schedule(
        self,
        loop: KernelLoop,
        when: float,
        callback: Callable[..., object],
        args: tuple[Any, ...] = (),
        context: Context | None = None,
    ) -> Handle:
        timer = Handle(loop, callback, args, context, when, True)
        self._sequence = sequence = self._sequence + 1
        heappush(self.timers, (when if when > self.now else self.now, sequence, timer))
        return timer

    def count_cancelled_timer(self) -> None:
        self._cancelled_timers = cancelled = self._cancelled_timers + 1
        if cancelled > _CANCELLED_TIMERS_TOLERATED and 2 * cancelled > len(self.timers):
            self.timers[:] = [entry for entry in self.timers if entry[2].waiting]
            heapify(self.timers)
            self._cancelled_timers = 0

    def fail(self, error: BaseException) -> None:
        """Make `run` raise this."""
        if self._failure is None:
            self._failure = error
        self._stopping = True

    def run(self, loop: KernelLoop, work: Coroutine[Any, Any, T]) -> T:
        """Run everything until the work is done."""
        if self._awaited is not None or loop.is_closed():
            work.close()
            state = "closed" if loop.is_closed() else "already running"
            raise HarnessError(f"the simulation is {state}")
        outer_loop, outer_hooks = asyncio._get_running_loop(), sys.get_asyncgen_hooks()
        task: asyncio.Task[T] = loop.create_task(work)
        self._awaited = task
        try:
            task.add_done_callback(self._stop_for)
            sys.set_asyncgen_hooks(self._generator_started, self._generator_dropped)
            self._stopping = self._failure is not None
            self._run_until_stopped()
        except BaseException:
            task.cancel()  # Or it would go on during the next call.
            raise
        finally:
            self._awaited = self.current = None
            sys.set_asyncgen_hooks(*outer_hooks)
            asyncio._set_running_loop(outer_loop)
        return task.result()

    def execute(self, handle: Handle) -> None:
        callback = handle.callback
        if callback is None:
            return
        loop = handle.loop
        if loop is not self.current and loop.runs_asyncio:
            self.current = loop
            asyncio._set_running_loop(loop)
        try:
            if handle.context is None:
                callback(*handle.args)
            elif handle.args:
                handle.context.run(callback, *handle.args)
            else:
                handle.context.run(callback)
        except KeyboardInterrupt:
            raise
        except BaseException as error:
            loop.failed(error)

    def close(self) -> None:
        for loop in list(self.loops):
            loop.halt()
        for loop in list(self.loops):
            loop.unwind()
        self.ready.clear()
        self.timers.clear()
        self._generator_loops.clear()

    def _run_until_stopped(self) -> None:
        ready, timers, execute = self.ready, self.timers, self.execute
        budget = self.livelock_limit
        while not self._stopping:
            if ready:
                handle = ready.popleft()
            elif timers:
                when, _, handle = heappop(timers)
                if not handle.waiting:
                    self._cancelled_timers -= 1
                    continue
                handle.waiting = False
                if when > self.now:
                    self.now = when
                    budget = self.livelock_limit
            else:
                raise HarnessError(
                    f"the simulation is stuck at {self.now:.3f}s: nothing is left to happen"
                )
            budget -= 1
            if not budget:
                raise HarnessError(
                    f"the simulation spins at {self.now:.3f}s: {self.livelock_limit:,} callbacks "
                    f"ran while no time passed, the last of them in {handle.loop.name}"
                )
            if handle.loop.blocked:
                handle.loop.hold(handle)
            else:
                execute(handle)
        if self._failure is not None:
            failure, self._failure = self._failure, None
            raise failure

    def _stop_for(self, task: "asyncio.Future[Any]") -> None:
        if task is self._awaited:
            self._stopping = True
        elif not task.cancelled():
            task.exception()  # Its own call has already raised.

    def _generator_started(self, generator: AsyncGenerator[Any, Any]) -> None:
        if self.current is not None:
            self._generator_loops[id(generator)] = self.current
            self.current.generators[id(generator)] = generator

    def _generator_dropped(self, generator: AsyncGenerator[Any, Any]) -> None:
        if (loop := self._generator_loops.pop(id(generator), None)) is not None:
            loop.finish_generator(generator)
