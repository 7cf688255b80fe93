"""Sets of moments, such as those at which a node was reachable."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from functools import reduce
from math import inf
from operator import and_

Span = tuple[float, float]

# The length given to what took no time on the clock, such as a simulated restart.
INSTANT = 1e-6


class Spans:
    """Disjoint spans of time, oldest first. One that has not ended ends at infinity."""

    __slots__ = ("_ends", "_starts")

    def __init__(self, spans: Iterable[Span] = ()) -> None:
        starts: list[float] = []
        ends: list[float] = []
        for start, end in sorted(spans):
            if end <= start:
                continue
            if not ends or start > ends[-1]:
                starts.append(start)
                ends.append(end)
            elif end > ends[-1]:
                ends[-1] = end
        self._starts, self._ends = starts, ends

    def __iter__(self) -> Iterator[Span]:
        return zip(self._starts, self._ends)  # noqa: B905  # `strict` would double its cost.

    def __len__(self) -> int:
        return len(self._starts)

    def __repr__(self) -> str:
        return f"Spans({list(self)})"

    def __contains__(self, moment: float) -> bool:
        return self.around(moment) is not None

    def __or__(self, other: "Spans") -> "Spans":
        if not self._starts or not other._starts:
            return self if self._starts else other
        return Spans([*self, *other])

    def __and__(self, other: "Spans") -> "Spans":
        few, many = (self, other) if len(self._starts) <= len(other._starts) else (other, self)
        if not few._starts:
            return few
        if few is ALWAYS or many is ALWAYS:
            return many if few is ALWAYS else few
        parts: list[Span] = []
        for start, end in few:
            parts += many.between(start, end)
        return Spans(parts)

    def __sub__(self, other: "Spans") -> "Spans":
        if not self._starts or not other._starts:
            return self
        left = []
        for start, end in self:
            for hole_start, hole_end in other.between(start, end):
                left.append((start, hole_start))
                start = hole_end
            left.append((start, end))
        return Spans(left)

    def around(self, moment: float) -> Span | None:
        index = bisect_right(self._starts, moment) - 1
        if index >= 0 and moment < self._ends[index]:
            return self._starts[index], self._ends[index]
        return None

    def between(self, start: float, end: float) -> Iterator[Span]:
        """The parts that lie between the two moments."""
        for index in range(bisect_right(self._ends, start), bisect_left(self._starts, end)):
            yield max(start, self._starts[index]), min(end, self._ends[index])

    def overlapping(self, start: float, end: float) -> Iterator[Span]:
        """The whole of each span that has a part between the two moments, latest first."""
        for i in reversed(range(bisect_right(self._ends, start), bisect_left(self._starts, end))):
            yield self._starts[i], self._ends[i]

    def before(self, moment: float) -> Iterator[Span]:
        """The parts that lie before the moment, latest first."""
        for index in reversed(range(bisect_left(self._starts, moment))):
            yield self._starts[index], min(moment, self._ends[index])

    def covers(self, start: float, end: float) -> bool:
        span = self.around(start)
        return span is not None and end <= span[1]

    def touches(self, start: float, end: float) -> bool:
        return bisect_left(self._ends, start) < bisect_right(self._starts, end)

    def seconds(self, start: float = -inf, end: float = inf) -> float:
        return sum((last - first for first, last in self.between(start, end)), 0.0)


NEVER = Spans()
ALWAYS = Spans([(-inf, inf)])


def all_of(several: Iterable[Spans]) -> Spans:
    return reduce(and_, several, ALWAYS)


def any_of(several: Iterable[Spans]) -> Spans:
    return Spans(span for spans in several for span in spans)


def at_least(count: int, several: Iterable[Spans]) -> Spans:
    return crowded((span for spans in several for span in spans), count - 1) if count else ALWAYS


def crowded(spans: Iterable[Span], more_than: int) -> Spans:
    """Returns when more than so many of the spans were open at once."""
    edges = []
    for start, end in spans:
        if start < end:
            edges += [(start, 1), (end, -1)]
    if len(edges) <= 2 * more_than:
        return NEVER
    found, depth, since = [], 0, 0.0
    for moment, step in sorted(edges):
        depth += step
        if depth == more_than + 1 and step == 1:
            since = moment
        elif depth == more_than and step == -1:
            found.append((since, moment))
    return Spans(found)
