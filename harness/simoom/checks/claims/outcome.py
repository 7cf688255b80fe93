"""How one claim comes out, by the records so far."""

from collections.abc import Callable, Iterator
from typing import Literal, NamedTuple

from simoom.checks.claims.doubts import (
    may_hide,
    unplanned_fault,
    unsure_write,
)
from simoom.checks.claims.margins import (
    STAMP_ROUNDING_SECONDS,
    TOO_CLOSE,
    possibly_lasted,
    surely_lasted,
    surely_missed,
)
from simoom.checks.claims.tables import Tables
from simoom.checks.claims.tally import Moment, Span
from simoom.checks.claims.wording import first_seen, last_seen
from simoom.checks.gaps import CATCHING_UP_SECONDS, Gaps
from simoom.durations import format_duration
from simoom.history.history import History
from simoom.history.records import Gap
from simoom.history.records.steps import Claimed


class Outcome(NamedTuple):
    # No more recording decides a `doubtful` claim. An `open` one needs a record up to `at`.
    state: Literal["held", "failed", "doubtful", "open"]
    at: float
    message: str


class ClaimTracker:
    """Follows one claim as records arrive. `history` is read only if the claim fails."""

    def __init__(self, claim: Claimed, tables: Tables, history: Callable[[], History]) -> None:
        self.claim = claim
        self.tally = tables.follow(claim.query, claim.at)
        self._tables = tables
        self._history = history

    def outcome(self, heard_until: float) -> Outcome:
        """Returns how the claim stands. The tables must hold everything up to `heard_until`."""
        now = heard_until + STAMP_ROUNDING_SECONDS
        within = self.claim.within
        found = self._of_never(now) if within is None else self._of_expect(within, now)
        if found.state == "failed":
            query = self.claim.query
            if doubt := unsure_write(self._history(), query, found.at):
                return Outcome("doubtful", found.at, f"{found.message}; but {doubt}")
        return found

    def _of_expect(self, within: float, now: float) -> Outcome:
        claim, spans = self.claim, self.tally.spans()
        deadline, hold = claim.at + within, claim.hold
        first = (
            spans[0] if spans and spans[0].start.at <= deadline + STAMP_ROUNDING_SECONDS else None
        )
        due = first.start.at + hold if first else deadline
        broke = first.end if first and first.end and first.end.at < due else None
        if broke:
            due = broke.at
        if now < due:
            return Outcome("open", due, f"the record ends too soon to tell of {claim.wording}")
        held = first is not None and broke is None
        # A gap cannot hide a state that was seen, but it can hide a break or a fleeting match.
        if held and not hold:
            return Outcome("held", due, claim.wording)
        gap = next(self._hiding(claim.at), None)
        if held:
            is_sure = surely_lasted(spans[0], hold, now)
        else:
            is_sure = surely_missed(spans, deadline, hold, now)
        if gap or not is_sure:
            doubt = gap.reason if gap else TOO_CLOSE
            return Outcome(
                "doubtful", due, f"cannot tell whether there were {claim.wording}: {doubt}"
            )
        if held:
            return Outcome("held", due, claim.wording)
        seen = last_seen(self.tally, self._tables)
        if first and broke:
            lasted = f"{due - first.start.at:.1f}s of {format_duration(hold)}"
            message = f"there were {claim.wording} for only {lasted}; {seen}"
            return self._broken(Span(broke, spans[1].start if spans[1:] else None), message, now)
        return self._missed(due, f"waited {format_duration(within)} for {claim.wording}; {seen}")

    def _of_never(self, now: float) -> Outcome:
        claim, spans = self.claim, self.tally.spans()
        doubt = f"cannot tell whether there were ever {claim.wording}"
        outcomes = []
        for span in spans:
            if (due := span.start.at + claim.hold) > now and (not span.end or span.end.at >= due):
                message = f"there were {claim.wording} when the record ended, perhaps for good"
                outcomes.append(Outcome("open", due, message))
            elif surely_lasted(span, claim.hold, now):
                outcomes.append(self._came_true(span, now))
                if outcomes[-1].state == "failed":
                    return outcomes[-1]
            elif possibly_lasted(span, claim.hold, now):
                outcomes.append(Outcome("doubtful", now, f"{doubt}: {TOO_CLOSE}"))
        if outcomes:
            return next((found for found in outcomes if found.state == "open"), outcomes[0])
        if gap := next(self._hiding(claim.at), None):
            return Outcome("doubtful", now, f"{doubt}: {gap.reason}")
        return Outcome("held", now, f"never {claim.wording}")

    def _came_true(self, span: Span, now: float) -> Outcome:
        """Returns the outcome of a `never` whose query was recorded as true for long enough."""
        began, hold = span.start.at, self.claim.hold
        lasting = f" for {format_duration(hold)}" if hold else ""
        message = f"there were {self.claim.wording}{lasting}, which was never to be"
        message += first_seen(self.tally)
        if lost := next((g for g in self._hiding(began, began) if g.of == "runs"), None):
            return _excused(began, message, lost)
        if not hold and span.start.witness:
            return self._broken(span, message, now)
        # It did not end in time. It counts from the first moment that nothing excuses.
        history, since = self._history(), began
        while True:
            if gap := unplanned_fault(history, since + hold):
                return _excused(began, message, gap)
            gap = history.view(Gaps).overload(since, since + hold)
            if gap is None and hold:
                gap = next(self._hiding(since, since + hold), None)
            if gap is None:
                return Outcome("failed", began, message)
            behind = CATCHING_UP_SECONDS if gap.of == "processor" else 0.0
            since = gap.at + behind + STAMP_ROUNDING_SECONDS
            if gap.of == "runs" or (span.end and span.end.earliest < since + hold):
                return _excused(began, message, gap)
            if now < since + hold:
                return _excused(since + hold, message, gap)._replace(state="open")

    def _missed(self, deadline: float, message: str) -> Outcome:
        """Returns the outcome of a claim whose change never came. Overload may excuse that."""
        history, query = self._history(), self.claim.query
        only_grow = query.subject == "runs" and query.filters.get("alive") != (True,)
        too_often = only_grow and len(self.tally.matching) >= query.at_least
        gap = unplanned_fault(history, deadline)
        if gap is None and not too_often:
            gap = history.view(Gaps).overload(deadline, deadline)
        return _excused(deadline, message, gap) if gap else Outcome("failed", deadline, message)

    def _broken(self, wrong: Span, message: str, now: float) -> Outcome:
        """Returns the outcome of a claim that a change broke.

        Overload excuses that only if another machine's run made up for the change a little late.
        """
        history, at = self._history(), wrong.start.at
        if gap := unplanned_fault(history, at):
            return _excused(at, message, gap)
        if self.claim.query.subject == "runs" and (gap := history.view(Gaps).overload(at, at)):
            due = at + CATCHING_UP_SECONDS
            if wrong.end is None and now < due:
                return _excused(due, message, gap)._replace(state="open")
            machine = _other_witness(wrong.start, wrong.end, by=due)
            if machine and (gap := history.view(Gaps).overload(at, at, [machine])):
                return _excused(at, message, gap)
        return Outcome("failed", at, message)

    def _hiding(self, start: float, end: float = float("inf")) -> Iterator[Gap]:
        """Yields the gaps in that time that may hide a row which matches the query."""
        gaps = self._tables.gaps
        return (g for g in gaps if g.earliest <= end and may_hide(g, self.claim.query, start))


def _other_witness(first: Moment, second: Moment | None, by: float) -> str | None:
    if second is None or second.at > by or second.witness == first.witness:
        return None
    return second.witness


def _excused(at: float, message: str, gap: Gap) -> Outcome:
    return Outcome("doubtful", at, f"{message}; but {gap.reason}")
