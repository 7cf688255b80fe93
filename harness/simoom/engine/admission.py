"""When one more cluster of a search may start on this host.

Starting is bound by the processors and waiting is not, so clusters start one at a time. And none
starts while most machines of another are short of a processor, since a starved run cannot tell
whether anything was late. The clusters' own waits are the measure, not the host's load: work at
a lower priority takes nothing from them.

Processes meet in two files of the cache folder, so this holds across pools and Dask workers.
"""

import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from simoom.history.records import AnyRecord, Gap

CALM_SECONDS = 5.0
# Each wait ends, or one hung cluster would stop the search.
LONGEST_WAIT_SECONDS = 120.0
_LOOK_EVERY_SECONDS = 0.5


class Admission:
    """A folder that cannot be written admits every cluster at once."""

    def __init__(self, folder: Path, machines: int) -> None:
        self._lock = FileLock(folder / "starting.lock")
        self._starved = folder / "starved"  # Touched whenever a cluster is.
        self._machines = machines
        self._starved_at: dict[str, float] = {}  # By machine, on the cluster's clock.

    @contextmanager
    def turn_to_start(self) -> Iterator[None]:
        with ExitStack() as held:
            with suppress(OSError):  # Which `filelock.Timeout` is too.
                held.enter_context(self._lock.acquire(LONGEST_WAIT_SECONDS))
                self._await_calm()
            yield

    def hear(self, records: Sequence[AnyRecord]) -> None:
        """One busy machine, such as the leader or a rebooted client, often starves itself."""
        for gap in (record for record in records if type(record) is Gap):
            if gap.of == "processor":
                self._starved_at |= dict.fromkeys(gap.nodes, gap.at)
            starved = sum(at > gap.at - CALM_SECONDS for at in self._starved_at.values())
            if gap.of == "clock" or 2 * starved > self._machines:
                with suppress(OSError):
                    self._starved.touch()

    def _await_calm(self) -> None:
        deadline = time.monotonic() + LONGEST_WAIT_SECONDS
        while time.monotonic() < deadline and self._was_starved_lately():
            time.sleep(_LOOK_EVERY_SECONDS)

    def _was_starved_lately(self) -> bool:
        return self._starved.exists() and (
            abs(time.time() - self._starved.stat().st_mtime) < CALM_SECONDS
        )
