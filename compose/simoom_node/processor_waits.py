"""How long this machine's processes have to wait for the host's processors.

Init sleeps nearly always, so the kernel lets it run on time even while an agent and its tasks
crawl. Its own lateness therefore says nothing of theirs.
"""

import time

from simoom_node import procfs
from simoom_node.journal import Journal

MEASURE_EVERY_SECONDS = 1.0
LEAST_SHARE_REPORTED = 0.1


class ProcessorWaits:
    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._measured_at = time.monotonic()
        self._waits = procfs.processor_waits()

    def measure(self) -> None:
        since, now = self._measured_at, time.monotonic()
        if now - since < MEASURE_EVERY_SECONDS:
            return
        waits = procfs.processor_waits()
        # Work passes from thread to thread, so their waits add up; but no second is lost twice.
        waited = sum(max(0.0, wait - self._waits.get(id, 0.0)) for id, wait in waits.items())
        self._measured_at, self._waits = now, waits
        if waited >= LEAST_SHARE_REPORTED * (now - since):
            self._journal.write("waited", since=since, seconds=min(waited, now - since))
