"""The simulated `Host`: what one server or agent process can reach, from its start to its end."""

import asyncio
import traceback
from collections.abc import Callable, Coroutine
from random import Random
from typing import Any

from simoom.history.records import AgentChanged
from simoom.targets.sim.disk import SimDisk
from simoom.targets.sim.hardware import Hardware
from simoom.targets.sim.loop import Killed, ProcessLoop
from simoom.targets.sim.network import SimNetwork
from simoom.targets.sim.processes import SimProcesses
from simoom.targets.sim.world import EPOCH
from simoom_system.host.interface import CrashPoint, Host

COMMIT_SECONDS = 0.002

Main = Callable[[Host], Coroutine[Any, Any, None]]


class SimHost:
    monotonic_clock_id = "sim"

    def __init__(
        self, machine: Hardware, main: Main, startup_seconds: float, on_exit: Callable[[], None]
    ) -> None:
        self._machine = machine
        self._world = world = machine.world
        self._kernel = world.kernel
        self._on_exit = on_exit
        self._asked_to_stop = False
        self.loop = ProcessLoop(world.kernel, machine.name, self._crash)  # type: ignore[abstract]
        self.disk = SimDisk(machine.disk.root, self._wait_for_commit, lambda: machine.disk_is_full)
        self.network = SimNetwork(self.loop, machine.card, machine.links)
        self.processes = SimProcesses(self.loop, machine.table, self.now)
        self.shared_log = machine.shared_log
        self.on_end: dict[Callable[[], None], None] = {}
        if startup_seconds:
            self.loop.occupy(startup_seconds, world.loop)
        self._main = self.loop.create_task(self._run(main))
        self._main.add_done_callback(self._main_ended)

    def now(self) -> float:
        return EPOCH + self._kernel.now + self._machine.clock_offset

    def random(self, purpose: str) -> Random:
        if self.loop.is_closed():
            return Random(0)
        return self._world.random(self._machine.name, purpose)

    def spawn(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        return self.loop.spawn(work)

    def log(self, message: str) -> None:
        if not self.loop.is_closed():
            self._machine.log(message)

    def crash_point(self, point: CrashPoint) -> None:
        if not self.loop.is_closed() and self._machine.reaches_armed_crash(point):
            self.end(f"killed at {point}")
            raise Killed

    # What the machine does to it.

    def ask_to_stop(self) -> None:
        if not self._asked_to_stop:
            self._asked_to_stop = True
            self.loop.call_soon(self._main.cancel)

    def end(self, how: str, *, crashed: bool = False, with_power: bool = False) -> None:
        if self.loop.is_closed():
            return
        self.revoke(silently=with_power)
        self._on_exit()
        self._machine.log(f"== {how}")
        self._world.record(
            AgentChanged(
                at=self._world.now(),
                node=self._machine.name,
                state="down",
                crashed=crashed,
                detail=how if crashed else None,
            )
        )
        for callback in list(self.on_end):
            callback()
        # Not from here, since this very call may come from one of its coroutines.
        self._world.loop.call_soon(self.loop.unwind)

    def revoke(self, *, silently: bool) -> None:
        self.loop.halt()
        self.disk.revoke()
        self.network.revoke(silently=silently)

    async def _run(self, main: Main) -> None:
        await main(self)

    def _wait_for_commit(self) -> None:
        self.loop.occupy(COMMIT_SECONDS, self._world.plain_loop)

    def _main_ended(self, task: asyncio.Task[None]) -> None:
        if not task.cancelled() and task.exception() is not None:
            self.loop.fail_if_raised(task)
        elif self._asked_to_stop:
            self.end("stopped")
        else:
            how = "was cancelled" if task.cancelled() else "returned"
            self.end(f"exited unasked: its main coroutine {how}", crashed=True)

    def _crash(self, error: BaseException) -> None:
        if self.loop.is_closed():
            return
        self._machine.log("".join(traceback.format_exception(error)).rstrip())
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        self.end(f"exit status 1: {type(error).__name__}: {error}", crashed=True)
