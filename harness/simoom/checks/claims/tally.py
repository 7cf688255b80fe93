"""When a query held, kept as a running count of the rows that match."""

from collections import Counter
from itertools import groupby
from math import inf
from typing import Any, NamedTuple, cast

from simoom.checks.claims.rows import Node, Row, Run, Task
from simoom.history.children import name_as_submitted, submitted_as
from simoom.history.records import SERVER, LeaderChanged, NodeChanged, Record
from simoom.history.records.steps import Query

_ELECTIONS = "the elections"


class Moment(NamedTuple):
    at: float
    earliest: float
    # Who saw it, in an exact order: a run's machine, or else the server. None for a claim's start.
    witness: str | None = None

    def surely_precedes(self, other: "Moment") -> bool:
        return self.at <= other.earliest or (bool(self.witness) and self.witness == other.witness)


class Span(NamedTuple):
    start: Moment
    end: Moment | None


class _Change(NamedTuple):
    moment: Moment
    turn: int
    difference: int


def matches(query: Query, row: Row) -> bool:
    # To Nomad a node is a client. Servers count only by name, or where `leader` picks among them.
    unnamed = type(row) is Node and "node" not in query.filters
    if unnamed and cast(Node, row).is_server != ("leader" in query.filters):
        return False
    for field, values in query.filters.items():
        if getattr(row, field, None) not in values and not _also_matches(row, field, values):
            return False
    return True


def _also_matches(row: Any, field: str, values: tuple[object, ...]) -> bool:
    """Matches a child job by its parent's ID, and a task by any one of its events."""
    if field == "job":
        return submitted_as(row.job) in values
    if field == "name":
        return name_as_submitted(row.name, row.job) in values
    return field == "event" and type(row) is Task and any(event in values for event in row.events)


class Tally:
    """Follows one query row by row, so that a change costs the same in a cluster of any size."""

    def __init__(self, query: Query, rows: dict[str, Row], since: float) -> None:
        self.query = query
        self.matching = {key: row for key, row in rows.items() if matches(query, row)}
        self.flips = 0
        self.first_matches = list(self.matching.values()) if self.holds else None
        self._since = self._flipped_at = since
        self._longest = -inf
        self._changes = [_Change(Moment(since, since), 0, len(self.matching))]
        self._turns: Counter[tuple[str, float]] = Counter()

    @property
    def holds(self) -> bool:
        return self._allows(len(self.matching))

    def has_held(self, seconds: float, now: float) -> bool:
        """Guesses from the order of arrival whether it has held so long. `spans` is exact."""
        return self._longest >= seconds or (self.holds and now >= self._flipped_at + seconds)

    def _allows(self, count: int) -> bool:
        at_most = self.query.at_most
        return count >= self.query.at_least and (at_most is None or count <= at_most)

    def update(self, key: str, row: Row | None, cause: Record) -> None:
        count, held = len(self.matching), self.holds
        if row is not None and matches(self.query, row):
            self.matching[key] = row
        else:
            self.matching.pop(key, None)
        if len(self.matching) != count:
            self._note(key, row, cause, len(self.matching) - count)
        if self.holds != held:
            self.flips += 1
            if held:
                self._longest = max(self._longest, cause.at - self._flipped_at, 0.0)
            self._flipped_at = cause.at
            if self.first_matches is None:
                self.first_matches = list(self.matching.values())

    def _note(self, key: str, row: Row | None, cause: Record, difference: int) -> None:
        if cause.at < self._since:
            self._changes.append(_Change(Moment(self._since, self._since), 0, difference))
            return
        # On virtual time a row can come and go in one instant, which must not cancel out.
        witness = row.node if isinstance(row, Run) and type(cause) is not NodeChanged else SERVER
        if type(cause) is LeaderChanged:  # Between two leaders there is none, however briefly.
            key = witness = _ELECTIONS
        self._turns[key, cause.at] += 1
        moment = Moment(cause.at, cause.earliest, witness)
        self._changes.append(_Change(moment, self._turns[key, cause.at], difference))

    def spans(self) -> list[Span]:
        """Returns when the query held, by the records' times and not their order of arrival."""
        spans: list[Span] = []
        count, held = 0, False
        for _, group in groupby(sorted(self._changes, key=_place), key=_place):
            changes = list(group)
            count += sum(change.difference for change in changes)
            if self._allows(count) != held:
                held, moment = not held, changes[0].moment
                spans.append(Span(moment, None) if held else Span(spans.pop().start, moment))
        return spans


def _place(change: _Change) -> tuple[float, int]:
    return change.moment.at, change.turn
