"""Putting the scheduler's times on the cluster's clock, when machines' wall clocks are shifted.

A time does not say which offset stood when it was stamped, and may be published long after. So
each offset that the machine has had is tried, and the one that fits its own period is taken.
"""

import math
from collections import defaultdict
from dataclasses import dataclass

from simoom.history.records import SERVER, AnyRecord, ClockShifted, LeaderChanged, StepStarted


@dataclass
class _Period:
    offset: float
    start: float = -math.inf
    end: float = math.inf


class Clocks:
    def __init__(self) -> None:
        self._periods: dict[str, list[_Period]] = defaultdict(lambda: [_Period(0.0)])
        self._offsets: dict[str, float] = {}
        self._leaders: list[tuple[float, str]] = []

    def apply(self, record: AnyRecord) -> None:
        if type(record) is ClockShifted:
            for period in self._periods[record.node]:
                period.end = min(period.end, record.at)
            self._periods[record.node].append(_Period(record.offset, record.earliest))
            self._offsets[record.node] = record.offset
        elif type(record) is LeaderChanged and record.leader is not None:
            self._leaders.append((record.at, record.leader))
        elif type(record) is StepStarted:
            self._expect_shift(record)

    def past(self, machine: str, reading: float, seen_at: float) -> float:
        """Returns when the machine's clock showed that reading. Of two such times, the later."""
        periods = self._periods[machine]
        if len(periods) == 1:
            return reading

        def misfit(period: _Period) -> float:
            moment = reading - period.offset
            return max(0.0, period.start - moment, moment - min(period.end, seen_at))

        return reading - min(reversed(periods), key=misfit).offset

    def deadline(self, reading: float, earliest: float, latest: float) -> float:
        """Returns when a deadline falls due that the leader set between these two times."""
        moments = [
            reading - period.offset
            for leader in self._leaders_since(earliest)
            for period in self._periods[leader]
            if period.start <= latest and earliest <= period.end
        ]
        return min((moment for moment in moments if moment >= earliest), default=max(moments))

    def _leaders_since(self, moment: float) -> list[str]:
        before = [leader for at, leader in self._leaders if at <= moment]
        return before[-1:] + [leader for at, leader in self._leaders if at > moment] or [SERVER]

    def _expect_shift(self, step: StepStarted) -> None:
        """Note a shift as its step starts: times by the new clock can arrive before its record."""
        node = step.options.get("node")
        if step.keyword == "shift_clock" and node is not None:
            offset = self._offsets.get(node, 0.0) + step.options["by"]
            self._periods[node].append(_Period(offset, step.earliest))
        elif step.keyword == "heal":
            for name, offset in self._offsets.items():
                if offset and node in (None, name):
                    self._periods[name].append(_Period(0.0, step.earliest))
