"""How long this machine's processes have to wait for the host's processors.

Init sleeps nearly always, so the kernel lets it run on time even while an agent and its tasks
crawl. Its own lateness therefore says nothing of theirs.
"""

import time

from simoom_node import procfs
from simoom_node.journal import Journal
from simoom_node.procfs import Waits

MEASURE_EVERY_SECONDS = 1.0
LEAST_SHARE_REPORTED = 0.1
# An idle leader's threads wake 900 times a second. On a busy host each then waits about 0.3 ms,
# which adds up to much and makes nothing late.
HARMLESS_WAIT_SECONDS = 0.001


def harmful(before: Waits, now: Waits) -> float:
    """The seconds that a thread has waited meanwhile, beyond a short wait for each turn."""
    harmless = HARMLESS_WAIT_SECONDS * max(0, now.turns - before.turns)
    return max(0.0, now.seconds - before.seconds - harmless)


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
        waited = sum(harmful(self._waits.get(id, Waits()), wait) for id, wait in waits.items())
        self._measured_at, self._waits = now, waits
        if waited >= LEAST_SHARE_REPORTED * (now - since):
            self._journal.write("waited", since=since, seconds=min(waited, now - since))
