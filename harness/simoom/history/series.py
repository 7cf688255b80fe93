"""One thing's changes over time, and what is sure about them in spite of slack."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator
from math import inf
from operator import attrgetter
from typing import Generic, TypeVar

from msgspec.structs import replace

from simoom.history.records import Record, Removed
from simoom.history.spans import INSTANT, NEVER, Spans

R = TypeVar("R", bound=Record)

time_of = attrgetter("at")
index_of = attrgetter("index")


def not_before(last: Record, removed: Removed) -> Removed:
    """Returns the removal with its slack cut back to the object's last change."""
    return replace(removed, slack=max(0.0, min(removed.slack, removed.at - last.earliest)))


class Series(Generic[R]):
    """One thing's changes. Each holds until the next, and the last until `removed`."""

    def __init__(self, changes: list[R]) -> None:
        self.changes = changes
        self.removed: Record | None = None

    @property
    def first(self) -> R:
        return self.changes[0]

    @property
    def last(self) -> R:
        return self.changes[-1]

    def at(self, moment: float) -> R | None:
        """Returns the last change that had surely happened by then."""
        index = bisect_right(self.changes, moment, key=time_of)
        return self.changes[index - 1] if index else None

    def as_of(self, index: int) -> R | None:
        """Returns a server object's state once the write with that index was done."""
        position = bisect_right(self.changes, index, key=index_of)
        return self.changes[position - 1] if position else None

    def after(self, index: int) -> Iterator[R]:
        """Yields a server object's changes since the write with that index."""
        first = bisect_right(self.changes, index, key=index_of)
        return (self.changes[position] for position in range(first, len(self.changes)))

    def between(self, after: int, up_to: int) -> list[R]:
        """Returns each state of a server object from the one write to the other."""
        first = max(0, bisect_right(self.changes, after, key=index_of) - 1)
        return self.changes[first : bisect_right(self.changes, up_to, key=index_of)]

    def during(self, start: float, end: float) -> list[R]:
        """Returns every state that may have held at some moment from `start` to `end`."""
        changes = self.changes
        low = high = max(0, bisect_left(changes, start, key=time_of) - 1)
        while high < len(changes) and changes[high].at - changes[high].slack <= end:
            high += 1
        return changes[low:high]

    def when(self, test: Callable[[R], object]) -> R | None:
        """Returns the first change that passes the test."""
        return next(filter(test, self.changes), None)

    def stretches(self, test: Callable[[R], object]) -> list[tuple[R, Record | None]]:
        """Returns each change that made the test pass, with the record that ended that, if any."""
        found: list[tuple[R, Record | None]] = []
        opened = None
        for change in self.changes:
            if test(change):
                if opened is None:
                    opened = change
            elif opened is not None:
                found.append((opened, change))
                opened = None
        if opened is not None:
            found.append((opened, self.removed))
        return found

    def surely(self, test: Callable[[R], object]) -> Spans:
        """Returns when the test passed in every order that slack allows."""
        if not (stretches := self.stretches(test)):
            return NEVER
        return Spans([(on.at, off.earliest if off else inf) for on, off in stretches])

    def throughout(self, test: Callable[[R], object]) -> Spans:
        """As `surely`, but parted by every instant in which the test may have failed."""
        surely = self.surely(test)
        return surely and surely - self.possibly(lambda state: not test(state))

    def possibly(self, test: Callable[[R], object]) -> Spans:
        """Returns when the test passed in some order that slack allows."""
        if not (stretches := self.stretches(test)):
            return NEVER
        return Spans(
            [
                (on.earliest, max(off.at, on.earliest + INSTANT) if off else inf)
                for on, off in stretches
            ]
        )
