"""A timer for a moment on the host's clock."""

import asyncio
from collections.abc import Callable

from simoom_system.model.base import SECOND

# The loop's clock and the host's may round differently, and an alarm must not ring early.
_MARGIN_SECONDS = 0.001


class Alarm:
    """It rings once, at the earliest moment asked of it. The callback works out what is due."""

    def __init__(self, now: Callable[[], int], ring: Callable[[], None]) -> None:
        self._now = now
        self._ring = ring
        self._timer: asyncio.TimerHandle | None = None
        self.moment = 0

    def ring_by(self, moment: int) -> None:
        if self._timer is not None and self.moment <= moment:
            return
        self.cancel()
        self.moment = moment
        delay = max(0, moment - self._now()) / SECOND + _MARGIN_SECONDS
        self._timer = asyncio.get_running_loop().call_later(delay, self._fire)

    def cancel(self) -> None:
        if self._timer is not None:
            self._timer.cancel()
            self._timer = None

    def _fire(self) -> None:
        self._timer = None
        self._ring()
