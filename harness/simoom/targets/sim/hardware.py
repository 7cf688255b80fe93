"""The parts of a simulated machine that outlast the server or agent that runs on it."""

from collections import deque

from simoom.targets.sim.disk import SimDisk
from simoom.targets.sim.network import NetworkCard, SimLink
from simoom.targets.sim.processes import ProcessTable
from simoom.targets.sim.world import World
from simoom_faults.machine import CrashPoint
from simoom_system.host.log import Log

_LOG_LINES_KEPT = 100_000


class Hardware:
    def __init__(self, world: World, name: str) -> None:
        self.world = world
        self.name = name
        self.links: list[SimLink] = []
        self.clock_offset = 0.0
        self.disk_is_full = False
        self.card = NetworkCard()
        self.disk = SimDisk({})
        self.table = ProcessTable(world, name, self.disk)
        self.shared_log: Log | None = None
        self._armed: tuple[CrashPoint, int] | None = None
        self._log: deque[tuple[float, str]] = deque(maxlen=_LOG_LINES_KEPT)

    def log(self, message: str) -> None:
        self._log.append((self.world.kernel.now, message))

    def log_text(self) -> str:
        return "".join([f"{at:11.6f} {message}\n" for at, message in self._log])

    def discard_contents(self) -> None:
        """Free the disk and the log now, which costs less than leaving them to the collector."""
        self.disk.root.clear()
        self._log.clear()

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
