"""The rows that queries read, kept current from the records, and running counts over them."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import groupby
from typing import NamedTuple

from simoom.engine.rows import Node, Row, Run
from simoom.history.records import SERVER
from simoom.scenario.steps import FILTERS, Query, Subject


class Span(NamedTuple):
    start: float
    end: float | None


def matches(query: Query, row: Row) -> bool:
    # To Nomad a node is a client, so counting nodes does not count the server.
    if isinstance(row, Node) and row.node == SERVER and "node" not in query.filters:
        return False
    return all(getattr(row, field) in values for field, values in query.filters.items())


class Tally:
    """Follows one query row by row, so that a change costs the same in a cluster of any size."""

    def __init__(self, query: Query, rows: dict[str, Row], since: float) -> None:
        self.query = query
        self.matching = {key: row for key, row in rows.items() if matches(query, row)}
        self.flips = 0
        self.first_matches = list(self.matching.values()) if self.holds else None
        self._since = since
        self._changes = [(since, 0, len(self.matching))]  # When, in which turn, by how many.
        self._turns: Counter[tuple[str, float]] = Counter()

    @property
    def holds(self) -> bool:
        return self._allows(len(self.matching))

    def _allows(self, count: int) -> bool:
        at_most = self.query.at_most
        return count >= self.query.at_least and (at_most is None or count <= at_most)

    def update(self, key: str, row: Row | None, at: float) -> None:
        count, held = len(self.matching), self.holds
        if row is not None and matches(self.query, row):
            self.matching[key] = row
        else:
            self.matching.pop(key, None)
        if len(self.matching) != count:
            # On virtual time a row can come and go in one instant, which must not cancel out.
            self._turns[key, at] += 1
            moment = (at, self._turns[key, at]) if at >= self._since else (self._since, 0)
            self._changes.append((*moment, len(self.matching) - count))
        if self.holds != held:
            self.flips += 1
            if self.first_matches is None:
                self.first_matches = list(self.matching.values())

    def spans(self) -> list[Span]:
        """When it held. By time, not arrival: machines report apart, and one write is one step."""
        spans: list[Span] = []
        count, held = 0, False
        for (at, _), changes in groupby(sorted(self._changes), key=lambda change: change[:2]):
            count += sum(difference for *_, difference in changes)
            if self._allows(count) != held:
                held = not held
                spans.append(Span(at, None) if held else Span(spans.pop().start, at))
        return spans


class Tables:
    def __init__(self) -> None:
        self.rows: dict[Subject, dict[str, Row]] = {subject: {} for subject in FILTERS}
        self._tallies: dict[Subject, list[Tally]] = {subject: [] for subject in FILTERS}

    def put(self, subject: Subject, key: str, row: Row | None, at: float) -> None:
        if row is None:
            self.rows[subject].pop(key, None)
        else:
            self.rows[subject][key] = row
        for tally in self._tallies[subject]:
            tally.update(key, row, at)

    def select(self, query: Query) -> list[Row]:
        """Oldest first, which for the runs of several machines is not the order of arrival."""
        found = (row for row in self.rows[query.subject].values() if matches(query, row))
        return sorted(found, key=lambda row: row.started_at if isinstance(row, Run) else 0.0)

    @contextmanager
    def tally(self, query: Query, since: float) -> Iterator[Tally]:
        tally = Tally(query, self.rows[query.subject], since)
        self._tallies[query.subject].append(tally)
        try:
            yield tally
        finally:
            self._tallies[query.subject].remove(tally)
