"""A leader's time, which a jump of the wall clock must not hurry or hold up.

The state holds moments on the wall clock, as Nomad's API shows them. So it also notes how that
clock stood to the monotonic one. A leader that finds its own standing otherwise, because it has
jumped or because another server led before, moves every stored moment by the difference
(`restamp.py`). Timers run on the monotonic clock, and need no moving.
"""

import asyncio

from simoom_system.host.interface import Host
from simoom_system.model.base import SECOND, nanoseconds

_LEAST_JUMP = SECOND // 200


class Clock:
    """In nanoseconds. `now` goes on evenly until `wall_lead` is changed."""

    def __init__(self, host: Host, noted: bytes | None) -> None:
        self._host = host
        self._monotonic = asyncio.get_running_loop().time
        clock_id, _, lead = (noted or b"").decode().partition(" ")
        # On another monotonic clock the note says nothing, and the wall clock must be believed.
        is_comparable = clock_id == host.monotonic_clock_id
        self.wall_lead = int(lead) if is_comparable else self._measure()

    def now(self) -> int:
        return round(self._monotonic() * SECOND) + self.wall_lead

    def monotonic(self) -> int:
        return round(self._monotonic() * SECOND)

    def to_monotonic(self, moment: int) -> int:
        return moment - self.wall_lead

    def jump(self) -> int:
        """How far the wall clock is ahead of `now`; 0 unless it has jumped."""
        if abs((self._host.now() - self._monotonic()) * SECOND - self.wall_lead) < _LEAST_JUMP:
            return 0
        jump = self._measure() - self.wall_lead
        return round(jump, -3) if abs(jump) >= _LEAST_JUMP else 0  # As fine as a stored time.

    def ahead_of(self, noted: bytes | None) -> int:
        """By how much the moments that were stored under that note must be moved."""
        difference = self.wall_lead - Clock(self._host, noted).wall_lead
        return round(difference, -3) if abs(difference) >= _LEAST_JUMP else 0

    def note(self) -> bytes:
        return f"{self._host.monotonic_clock_id} {self.wall_lead}".encode()

    def _measure(self) -> int:
        # Being descheduled between two readings would look like a jump.
        while True:
            before, wall = self.monotonic(), nanoseconds(self._host.now())
            if self.monotonic() - before < _LEAST_JUMP // 5:
                return wall - before
