"""Where a time stands on the chart. Long idle stretches are folded, so that the rest has room."""

import math
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

from simoom.durations import format_duration

_SHORTEST_FOLD_SECONDS = 60.0
_BUSY_GAP_SECONDS = 10.0  # So much of any gap between two events counts as busy time.
# Shares of the busy time: the least that is worth folding, what stays unfolded at each end of a
# fold, and the width of one fold and of all together.
_IDLE_SHARE = 0.25
_MARGIN_SHARE = 0.05
_FOLD_SHARE = 0.06
_ALL_FOLDS_SHARE = 0.4

_ABOUT_SO_MANY_TICKS = 10
_TICK_LABEL_PERCENT = 4.5


class Fold(NamedTuple):
    start: float
    end: float

    @property
    def label(self) -> str:
        seconds = self.end - self.start
        unit = 3600 if seconds >= 7200 else 60 if seconds >= 120 else 1
        return format_duration(round(seconds / unit) * unit)


class Scale:
    """Linear between its knots, each of which is a time and its percentage of the width."""

    def __init__(self, end: float, events: Iterable[float] = ()) -> None:
        self.end = end
        gaps = list(pairwise(sorted({0.0, end, *(at for at in events if 0 < at < end)})))
        busy = sum(min(until - start, _BUSY_GAP_SECONDS) for start, until in gaps)
        shortest = max(_SHORTEST_FOLD_SECONDS, _IDLE_SHARE * busy)
        idle = [(start, until) for start, until in gaps if until - start >= shortest]
        share = min(_FOLD_SHARE, _ALL_FOLDS_SHARE / max(1, len(idle)))
        margin = min(_MARGIN_SHARE, share) * busy
        self.folds = [Fold(start + margin, until - margin) for start, until in idle]
        self._times = [0.0, *(at for fold in self.folds for at in fold), end]
        places = [0.0]
        for position, (start, until) in enumerate(pairwise(self._times)):
            places.append(places[-1] + (share * busy if position % 2 else until - start))
        self._width_seconds = places[-1]
        self._percents = [100 * place / places[-1] for place in places]

    @property
    def knots(self) -> list[tuple[float, float]]:
        return list(zip(self._times, self._percents, strict=True))

    def percent(self, at: float) -> float:
        if not 0 < at < self.end:
            return 100.0 if at > 0 else 0.0
        after = bisect_right(self._times, at)
        start, until = self._times[after - 1], self._times[after]
        left, right = self._percents[after - 1], self._percents[after]
        return round(left + (right - left) * (at - start) / (until - start), 5)

    def ticks(self) -> Iterator[tuple[float, str]]:
        """Round times outside the folds, each with its percentage and its label."""
        rough = self._width_seconds / _ABOUT_SO_MANY_TICKS
        power = 10.0 ** math.floor(math.log10(rough))
        step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough)
        for start, until in zip(self._times[::2], self._times[1::2], strict=True):
            for count in range(math.ceil(start / step), math.floor(until / step) + 1):
                left = self.percent(count * step)
                if until == self.end or self.percent(until) - left >= _TICK_LABEL_PERCENT:
                    yield left, f"{count * step:.10g}s"
