"""What every part of one simulation shares: the clock, the seed and the record."""

from collections import deque
from collections.abc import Callable
from random import Random

from simoom.history.records import AnyRecord
from simoom.targets.sim.kernel import Kernel
from simoom.targets.sim.loop import HarnessLoop

EPOCH = 1_735_689_600.0  # 2025-01-01T00:00:00Z: the Unix time at which every simulation begins.


class World:
    def __init__(self, seed: int, record: Callable[[AnyRecord], None]) -> None:
        self.kernel = Kernel()
        # The harness's loop also moves what no process owns: tasks and disks.
        self.loop = HarnessLoop(self.kernel)  # type: ignore[abstract]
        # For callbacks that use nothing of asyncio, such as those that move packets.
        self.plain_loop = HarnessLoop(self.kernel)  # type: ignore[abstract]
        self.plain_loop.runs_asyncio = False
        self._rounded_from = self._rounded = 0.0
        self._seed = seed
        self._record = record
        self._unrecorded: deque[AnyRecord] = deque()
        self._streams: dict[tuple[str, str], Random] = {}

    def now(self) -> float:
        """Returns the time to the microsecond. Rounding is slow, so the last result is kept."""
        if self._rounded_from != self.kernel.now:
            self._rounded_from = self.kernel.now
            self._rounded = round(self._rounded_from, 6)
        return self._rounded

    def random(self, owner: str, purpose: str) -> Random:
        """Returns a stream for that owner and purpose alone, so that other draws leave it be."""
        stream = self._streams.get((owner, purpose))
        if stream is None:
            stream = self._streams[owner, purpose] = Random(f"{self._seed}/{owner}/{purpose}")
        return stream

    def record(self, record: AnyRecord) -> None:
        """Add a record, on the harness's loop, so that no process runs the harness's code."""
        self._unrecorded.append(record)
        if self.kernel.current is self.loop:
            self._hand_over()
        else:
            self.loop.call_soon(self._hand_over)

    def _hand_over(self) -> None:
        while self._unrecorded:
            self._record(self._unrecorded.popleft())
