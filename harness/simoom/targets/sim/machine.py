"""A simulated machine: power, a disk, a process table, and at most one life of its program."""

from collections import deque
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
from simoom.targets.sim.disk import SimDisk
from simoom.targets.sim.life import Life
from simoom.targets.sim.network import Card, SimLink
from simoom.targets.sim.processes import ProcessTable
from simoom.targets.sim.world import EPOCH, World
from simoom_faults.machine import AgentState, CrashPoint, StateFormat, TaskProcess
from simoom_system.config import AGENT_DATABASE, ALLOC_DIRECTORY, SERVER_DATABASE
from simoom_system.host.interface import Host
from simoom_system.host.log import Log

# Longer than a launch, as on a real machine: a task that the last agent began to launch is there
# for the next one to find.
AGENT_STARTUP_SECONDS = (0.08, 0.12)
_LOG_LINES_KEPT = 100_000

Program = Callable[[Host, "SimMachine"], Coroutine[Any, Any, None]]


class SimMachine:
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
        self.world = world
        self.name = name
        self.shape = shape
        self.is_server = shape is None
        self.defects = tuple(defects)
        self.links: list[SimLink] = []
        self.clock_offset = 0.0
        self.disk_is_full = False
        self.card = Card()
        self.disk = SimDisk({})
        self.table = ProcessTable(world, name, self.disk)
        self.life: Life | None = None
        self.shared_log: Log | None = None
        self._program = program
        self._state_path = SERVER_DATABASE if self.is_server else AGENT_DATABASE
        self._armed: tuple[CrashPoint, int] | None = None
        self._log: deque[tuple[float, str]] = deque(maxlen=_LOG_LINES_KEPT)

    def log(self, message: str) -> None:
        self._log.append((self.world.kernel.now, message))

    def log_text(self) -> str:
        return "".join(f"{at:11.6f} {message}\n" for at, message in self._log)

    async def set_clock_offset(self, seconds: float) -> None:
        self.clock_offset = seconds
        self.world.record(ClockShifted(at=self.world.now(), node=self.name, offset=seconds))

    async def shows_clock_offset(self) -> bool:
        expected = EPOCH + self.world.kernel.now + self.clock_offset
        return self.life is None or self.life.now() == expected

    async def set_disk_full(self, full: bool) -> None:
        self.disk_is_full = full
        self.world.record(DiskChanged(at=self.world.now(), node=self.name, full=full))

    async def shows_disk(self) -> bool:
        return self.life is None or self.life.disk.takes_a_write() != self.disk_is_full

    async def is_on(self) -> bool:
        return self.card.on

    async def power_off(self) -> None:
        if not self.card.on:
            return
        self.card.on = False
        self.world.record(PowerChanged(at=self.world.now(), node=self.name, on=False))
        if self.life is not None:
            self.life.end("lost power", with_power=True)
        self.table.lose_power()

    async def power_on(self) -> None:
        if self.card.on:
            return
        self.card.power_on()
        self.world.record(PowerChanged(at=self.world.now(), node=self.name, on=True))
        await self.start_agent()

    async def agent_state(self) -> AgentState:
        if self.life is None:
            return "down"
        return "paused" if self.life.loop.paused else "up"

    async def signal_agent(self, signal: Signals) -> None:
        life = self.life
        if life is None:
            return
        if signal == Signals.SIGKILL:
            life.end("killed")
        elif signal == Signals.SIGTERM:
            life.ask_to_stop()
        elif signal == Signals.SIGSTOP and not life.loop.paused:
            life.loop.pause()
            self._agent_became("paused", "paused")
        elif signal == Signals.SIGCONT and life.loop.paused:
            life.loop.resume(self.world.loop)
            self._agent_became("up", "resumed")

    async def start_agent(
        self,
        defects: Sequence[str] | None = None,
        release: str | None = None,
        keys: Mapping[str, Any] | None = None,
    ) -> None:
        if release is not None:
            SIM.require([Need("releases", release)])
        assert self.card.on and self.life is None
        if defects is not None:
            self.defects = tuple(defects)
        if keys and self.shape is not None:
            self.shape = self.shape.changed(keys)
        startup_seconds = 0.0
        if not self.is_server:
            stream = self.world.random(self.name, "sim/startup")
            startup_seconds = stream.uniform(*AGENT_STARTUP_SECONDS)
        self.life = Life(self, lambda host: self._program(host, self), startup_seconds)
        self._agent_became("up", "started")

    async def arm_crash(self, point: CrashPoint, skip: int) -> None:
        self._armed = (point, skip)

    async def disarm_crash(self) -> bool:
        armed, self._armed = self._armed, None
        return armed is not None

    def reaches_armed_crash(self, point: CrashPoint) -> bool:
        if self._armed is None or self._armed[0] != point:
            return False
        skip = self._armed[1]
        self._armed = (point, skip - 1) if skip else None
        return not skip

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

    def _agent_became(self, state: AgentState, how: str) -> None:
        self.log(f"== {how}")
        self.world.record(AgentChanged(at=self.world.now(), node=self.name, state=state))
