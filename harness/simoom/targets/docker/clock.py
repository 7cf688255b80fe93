"""The cluster's clock is the engine kernel's monotonic one, which stamps runs at their source.

On Docker Desktop that kernel is a virtual machine's. Each exchange with an init bounds the offset
between its clock and ours from both sides, and the bounds loosen as fast as two clocks can drift.
"""

import math
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

from simoom.history.records import AnyRecord, Gap

DRIFT_PER_SECOND = 0.0005  # The most that NTP slews a clock by.
JUMP_SECONDS = 0.25
TIGHT_READING_SECONDS = 0.002
LATENESS_MEMORY_SECONDS = 3.0


@dataclass(frozen=True)
class Reading:
    """An init's Unix time, read between two readings of its monotonic clock."""

    before: float
    unix: float
    after: float


class Clock:
    def __init__(
        self,
        record: Callable[[AnyRecord], None],
        local: Callable[[], float] = time.monotonic,
        *,
        stall_seconds: float = math.inf,
    ) -> None:
        self._stall_seconds = stall_seconds
        self._record = record
        self._local = local
        self._origin: float | None = None
        self._low = self._high = 0.0  # Of the engine's clock minus ours.
        self._measured_at = 0.0
        self._last_stamp = 0.0
        self._unix_lead = 0.0
        self._latest = 0.0
        self._lateness: deque[tuple[float, float]] = deque()

    @property
    def error(self) -> float:
        if self._origin is None:
            return 0.0
        return max(self._offset - self._low, self._high - self._offset) + self._drift()

    def now(self) -> float:
        """Zero until the first init has answered."""
        if self._origin is not None:
            self._latest = max(self._latest, self._local() + self._offset - self._origin)
        return self._latest

    def from_stamp(self, stamp: float) -> float:
        return 0.0 if self._origin is None else stamp - self._origin

    def from_unix(self, seconds: float) -> float:
        return self.from_stamp(seconds - self._unix_lead)

    def measure(self, sent_at: float, reading: Reading, received_at: float) -> None:
        low, high = reading.after - received_at, reading.before - sent_at
        unix_lead = reading.unix - reading.after
        if self._origin is None:
            self._origin = reading.before
            self._low, self._high, self._unix_lead = low, high, unix_lead
        else:
            self._narrow(low, high, reading)
        if reading.after - reading.before < TIGHT_READING_SECONDS:
            if abs(unix_lead - self._unix_lead) > JUMP_SECONDS:
                self._jumped("the engine's time of day", unix_lead - self._unix_lead, reading)
            self._unix_lead = unix_lead
        self._measured_at = self._local()
        self._last_stamp = reading.before

    def note_lateness(self, seconds: float) -> None:
        """Something that should have taken no time took this long."""
        while self._lateness and self._lateness[-1][1] <= seconds:
            self._lateness.pop()
        self._lateness.append((self._local(), seconds))

    def note_stillness(self, who: str, seconds: float, until: float) -> None:
        """A part of the cluster, or the harness, did not run for this long."""
        if seconds > self._stall_seconds:
            reason = f"{who} stood still for {seconds:.1f}s"
            self._record(Gap(at=until, slack=seconds, of="clock", reason=reason))

    def recent_lateness(self) -> float:
        while self._lateness and self._lateness[0][0] < self._local() - LATENESS_MEMORY_SECONDS:
            self._lateness.popleft()
        return self._lateness[0][1] if self._lateness else 0.0

    @property
    def _offset(self) -> float:
        # On Linux the two clocks are one.
        return 0.0 if self._low <= 0.0 <= self._high else (self._low + self._high) / 2

    def _drift(self) -> float:
        return DRIFT_PER_SECOND * (self._local() - self._measured_at)

    def _narrow(self, low: float, high: float, reading: Reading) -> None:
        known_low, known_high = self._low - self._drift(), self._high + self._drift()
        apart = max(low - known_high, known_low - high)
        if apart <= 0:
            self._low, self._high = max(low, known_low), min(high, known_high)
            return
        if apart > JUMP_SECONDS:
            self._jumped("the engine's clock", apart if low > known_high else -apart, reading)
            self._latest = 0.0
        self._low, self._high = low, high

    def _jumped(self, what: str, seconds: float, reading: Reading) -> None:
        at = max(self.now(), self.from_stamp(reading.after))
        slack = max(0.0, at - self.from_stamp(self._last_stamp))
        self._record(Gap(at=at, slack=slack, of="clock", reason=f"{what} jumped {seconds:+.1f}s"))
