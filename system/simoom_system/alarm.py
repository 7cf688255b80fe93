"""Timers that can be set again."""

import asyncio
from collections.abc import Callable

from simoom_system.model.base import SECOND

# The loop's clock and the host's may round differently, and a reminder must not ring early.
_MARGIN_SECONDS = 0.001


class Alarm:
    def __init__(self, ring: Callable[[], None]) -> None:
        self._ring = ring
        self._loop = asyncio.get_running_loop()
        self._timer: asyncio.TimerHandle | None = None

    @property
    def is_set(self) -> bool:
        return self._timer is not None

    def set(self, seconds: float) -> None:
        if self._timer is not None:
            self._timer.cancel()
        self._timer = self._loop.call_later(seconds, self._fire)

    def cancel(self) -> None:
        if self._timer is not None:
            self._timer.cancel()
            self._timer = None

    def _fire(self) -> None:
        self._timer = None
        self._ring()


class Reminder(Alarm):
    """It rings once, at the earliest moment asked of it. The callback works out what is due."""

    def __init__(self, now: Callable[[], int], ring: Callable[[], None]) -> None:
        super().__init__(ring)
        self._now = now
        self.moment = 0

    def ring_by(self, moment: int) -> None:
        if self._timer is None or moment < self.moment:
            self.moment = moment
            self.set(max(0, moment - self._now()) / SECOND + _MARGIN_SECONDS)


def is_due(moment: float, now: float) -> bool:
    """Whether the moment has come, allowing for the rounding of epoch seconds."""
    return moment - now < 1e-4
