"""Whether the harness itself runs on time. While it does not, steps outlast what was asked."""

import asyncio
import time
from typing import NoReturn

from simoom.targets.docker.clock import Clock

EVERY_SECONDS = 0.05


class LoopLag:
    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._due_at = float("inf")

    @property
    def late_seconds(self) -> float:
        """Negative if it is not due yet."""
        return time.monotonic() - self._due_at

    async def measure(self) -> NoReturn:
        while True:
            self._due_at, worked_before = time.monotonic() + EVERY_SECONDS, time.thread_time()
            await asyncio.sleep(EVERY_SECONDS)
            self._clock.note_lateness(self.late_seconds)
            # Judging a long history keeps the loop busy, and that is no stall of the host.
            still_seconds = self.late_seconds - (time.thread_time() - worked_before)
            self._clock.note_stillness("the harness", still_seconds, self._clock.now())
