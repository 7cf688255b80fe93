"""A simulated machine: what faults and the harness can do to it, and the program that it runs."""

from collections.abc import Callable, Coroutine, Mapping, Sequence
from signal import Signals
from typing import Any, Literal

from simoom.history.records import (
    AgentChanged,
    ClientShape,
    ClockShifted,
    DiskChanged,
    PowerChanged,
)
from simoom.targets.capabilities import SIM, Need
from simoom.targets.sim.hardware import Hardware
from simoom.targets.sim.host import SimHost
from simoom.targets.sim.world import EPOCH, World
from simoom_faults.machine import AgentState, StateFormat, TaskProcess
from simoom_system.config import AGENT_DATABASE, ALLOC_DIRECTORY, SERVER_DATABASE
from simoom_system.host.interface import Host

# Longer than a launch, as on a real machine: a task that the last agent began to launch is there
# for the next one to find.
AGENT_STARTUP_SECONDS = (0.08, 0.12)

Program = Callable[[Host, "SimMachine"], Coroutine[Any, Any, None]]


class SimMachine(Hardware):
    state_format: StateFormat = "sqlite"

    def __init__(
        self,
        world: World,
        name: str,
        program: Program,
        defects: Sequence[str],
        shape: ClientShape | None,
    ) -> None:
        """A server has no `shape`."""
        super().__init__(world, name)
        self.shape = shape
        self.is_server = shape is None
        self.defects = tuple(defects)
        self.host: SimHost | None = None  # While its server or agent runs.
        self._program = program
        self._state_path = SERVER_DATABASE if self.is_server else AGENT_DATABASE

    async def set_clock_offset(self, seconds: float) -> None:
        self.clock_offset = seconds
        self.world.record(ClockShifted(at=self.world.now(), node=self.name, offset=seconds))

    async def shows_clock_offset(self) -> bool:
        expected = EPOCH + self.world.kernel.now + self.clock_offset
        return self.host is None or self.host.now() == expected

    async def set_disk_full(self, full: bool) -> None:
        self.disk_is_full = full
        self.world.record(DiskChanged(at=self.world.now(), node=self.name, full=full))

    async def shows_disk(self) -> bool:
        return self.host is None or self.host.disk.takes_a_write() != self.disk_is_full

    async def is_on(self) -> bool:
        return self.card.on

    async def power_off(self) -> None:
        if not self.card.on:
            return
        self.card.on = False
        self.world.record(PowerChanged(at=self.world.now(), node=self.name, on=False))
        if self.host is not None:
            self.host.end("lost power", with_power=True)
        self.table.lose_power()

    async def power_on(self) -> None:
        if self.card.on:
            return
        self.card.power_on()
        self.world.record(PowerChanged(at=self.world.now(), node=self.name, on=True))
        await self.start_agent()

    async def agent_state(self) -> AgentState:
        if self.host is None:
            return "down"
        return "paused" if self.host.loop.paused else "up"

    async def signal_agent(self, signal: Signals) -> None:
        host = self.host
        if host is None:
            return
        if signal == Signals.SIGKILL:
            host.end("killed")
        elif signal == Signals.SIGTERM:
            host.ask_to_stop()
        elif signal == Signals.SIGSTOP and not host.loop.paused:
            host.loop.pause()
            self._agent_became("paused", "paused")
        elif signal == Signals.SIGCONT and host.loop.paused:
            host.loop.resume(self.world.loop)
            self._agent_became("up", "resumed")

    async def start_agent(
        self,
        defects: Sequence[str] | None = None,
        release: str | None = None,
        keys: Mapping[str, Any] | None = None,
    ) -> None:
        if release is not None:
            SIM.require([Need("releases", release)])
        assert self.card.on and self.host is None
        if defects is not None:
            self.defects = tuple(defects)
        if keys and self.shape is not None:
            self.shape = self.shape.changed(keys)
        startup_seconds = 0.0
        if not self.is_server:
            stream = self.world.random(self.name, "sim/startup")
            startup_seconds = stream.uniform(*AGENT_STARTUP_SECONDS)
        self.host = SimHost(
            self, lambda host: self._program(host, self), startup_seconds, self._forget_host
        )
        self._agent_became("up", "started")

    async def task_processes(self) -> list[TaskProcess]:
        return [
            TaskProcess(
                alloc=each.env.get("NOMAD_ALLOC_ID", ""),
                task=each.env.get("NOMAD_TASK_NAME", ""),
                pid=each.task.pid,
                executor_pid=None if each.executor is None else each.executor.pid,
            )
            for each in self.table.tasks()
        ]

    async def kill(self, pid: int) -> None:
        if (process := self.table.by_pid(pid)) is not None:
            self.table.signal(process, Signals.SIGKILL)

    async def is_alive(self, pid: int) -> bool:
        return self.table.by_pid(pid) is not None

    async def read_state(self) -> bytes | None:
        return self.disk.read(self._state_path)

    async def write_state(self, content: bytes | None) -> None:
        if content is None:
            self.disk.remove(self._state_path)
        else:
            self.disk.write(self._state_path, content)

    async def alloc_directories(self) -> list[str]:
        return self.disk.entries(ALLOC_DIRECTORY)

    async def wipe(self, what: Literal["alloc-dirs", "data-dir"]) -> None:
        if what == "data-dir":
            self.disk.root.clear()
        else:
            self.disk.remove(ALLOC_DIRECTORY)

    def _forget_host(self) -> None:
        self.host = None

    def _agent_became(self, state: AgentState, how: str) -> None:
        self.log(f"== {how}")
        self.world.record(AgentChanged(at=self.world.now(), node=self.name, state=state))
