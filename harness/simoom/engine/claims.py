"""`wait`, `expect` and `never`: recording for as long as `checks.claims` needs to decide them."""

import math
from collections.abc import Callable
from contextlib import suppress

from simoom.checks.claims import rows
from simoom.checks.claims.margins import STAMP_ROUNDING_SECONDS
from simoom.checks.claims.outcome import ClaimTracker, Outcome
from simoom.checks.claims.replies import claimed_replies
from simoom.engine.context import RunContext
from simoom.errors import HarnessError, Inconclusive
from simoom.history.history import History
from simoom.history.records import Claim, Header
from simoom.history.records.steps import Claimed
from simoom.recorder.client import Refused
from simoom.scenario.steps import Expect, Never, Watch


class ExpectationFailed(AssertionError):
    """An `expect` did not hold."""


class Claims:
    def __init__(self, context: RunContext, header: Header) -> None:
        self._context = context
        self._header = header
        self._tables = context.view.tables
        self._standing: list[
            ClaimTracker
        ] = []  # The `never`s that are not yet known to have failed.

    async def watch(self, step: Watch, number: int, wording: str) -> list[rows.Row]:
        """Returns the matches, oldest first. Raises `ExpectationFailed` or `Inconclusive`."""
        is_claim = isinstance(step, Expect)
        tracker = await self._begin(step, number, wording)
        try:
            outcome, heard_until = await self._follow(tracker)
        finally:
            self._tables.drop(tracker.tally)
        if is_claim and outcome.state != "doubtful":
            self._context.journal.add(_note(tracker, outcome, heard_until))
        if outcome.state != "held":
            is_violated = is_claim and outcome.state == "failed"
            raise (ExpectationFailed if is_violated else Inconclusive)(outcome.message)
        found = self._tables.select(step.query) if tracker.tally.holds else None
        return found or tracker.tally.first_matches or []

    async def forbid(self, step: Never, number: int, wording: str) -> None:
        tracker = await self._begin(step, number, wording)
        self._standing.append(tracker)
        self._context.in_background(self._guard(tracker))

    def judge_reply(self, number: int) -> None:
        """Judges the `status` of an `api` step. Raises `ExpectationFailed` or `Inconclusive`."""
        outcome = claimed_replies(History(self._header, self._context.journal.records))[number]
        if outcome.state != "held":
            failure = ExpectationFailed if outcome.state == "failed" else Inconclusive
            raise failure(outcome.message)

    async def review(self) -> None:
        """Records each `never` that has failed by now, so that a run that is cut short shows it."""
        context = self._context
        suspects = [tracker for tracker in self._standing if self._may_have_failed(tracker)]
        if not suspects:
            return
        if not context.aborted:
            await context.catch_up()
        heard_until = round(context.complete_until, 6)
        for tracker in suspects:
            if (
                tracker in self._standing
                and (found := tracker.outcome(heard_until)).state == "failed"
            ):
                self._standing.remove(tracker)
                context.journal.add(_note(tracker, found, heard_until))

    def conclusions(self, end: float) -> list[Claim]:
        """Returns how each open `never` comes out if the record ends here."""
        found = ((tracker, tracker.outcome(end)) for tracker in self._standing)
        return [_note(tracker, o, end) for tracker, o in found if o.state in ("held", "failed")]

    @property
    def longest_hold(self) -> float:
        return max((tracker.claim.hold for tracker in self._standing), default=0.0)

    def ends_the_wait(self, end: float, until: float) -> Callable[[], bool]:
        """Returns a test for whether the `never` that is extending the record has been decided."""
        waiting = [
            (tracker.tally, tracker.tally.flips)
            for tracker in self._standing
            if (found := tracker.outcome(end)).state == "open" and found.at == until
        ]
        return lambda: any(tally.flips != flips for tally, flips in waiting)

    async def _begin(self, step: Watch | Never, number: int, wording: str) -> ClaimTracker:
        context = self._context
        await context.catch_up()
        if step.query.subject == "services":
            await self._sweep()
        claim = Claimed(
            at=context.now(),
            step=number,
            query=step.query,
            wording=wording,
            within=step.within if isinstance(step, Watch) else None,
            hold=step.hold,
        )
        if isinstance(step, Expect | Never):
            context.journal.add(claim)
        return ClaimTracker(
            claim, self._tables, lambda: History(self._header, context.journal.records)
        )

    async def _follow(self, tracker: ClaimTracker) -> tuple[Outcome, float]:
        context, tally = self._context, tracker.tally
        heard_until, is_confirmed = tracker.claim.at, False
        while True:
            outcome = tracker.outcome(heard_until)
            if outcome.state == "open":
                flips = tally.flips
                await context.until(lambda: tally.flips != flips, outcome.at)  # noqa: B023
                is_confirmed = False
            elif is_confirmed or (outcome.state == "held" and not tracker.claim.hold):
                return outcome, heard_until
            else:
                await self._await_stragglers(tracker, held=outcome.state == "held")
                is_confirmed = True
            heard_until = round(await context.catch_up(), 6)

    async def _await_stragglers(self, tracker: ClaimTracker, *, held: bool) -> None:
        """Waits for records of what happened before the outcome, which may still be coming."""
        context = self._context
        of_server = tracker.claim.query.subject != "runs"
        if of_server and context.view.expects_leader:
            await context.await_election()  # What was missed shows only once the stream resumes.
            if context.view.leader is not None and not context.follows_leader:
                raise Inconclusive("the server gave no answer")
        lag = context.target.stream_lag + 2 * context.target.clock_error
        await context.observe(lambda: False, context.now() + lag)
        if (of_server and not held) or tracker.claim.query.subject == "services":
            await self._sweep()

    async def _sweep(self) -> None:
        """Lists the server's objects, since it sends no event for what it collects."""
        if self._context.follows_leader:
            with suppress(ConnectionError, Refused):
                await self._context.recorder.sweep()

    async def _guard(self, tracker: ClaimTracker) -> None:
        """Review a `never` when it may fail, however long the step that is under way takes."""
        context, tally = self._context, tracker.tally
        flips = -1
        with suppress(HarnessError):  # The steps will meet it too, and tell it better.
            while tracker in self._standing:
                await context.observe(lambda: tally.flips != flips)  # noqa: B023
                flips = tally.flips
                due = context.now() + tracker.claim.hold if tally.holds else -math.inf
                await context.observe(lambda: tally.flips != flips, due)  # noqa: B023
                await self.review()

    def _may_have_failed(self, tracker: ClaimTracker) -> bool:
        return tracker.tally.has_held(
            tracker.claim.hold, self._context.now() + STAMP_ROUNDING_SECONDS
        )


def _note(tracker: ClaimTracker, outcome: Outcome, heard_until: float) -> Claim:
    return Claim(
        at=min(round(outcome.at, 6), heard_until),
        step=tracker.claim.step,
        held=outcome.state == "held",
        message=outcome.message,
        heard_until=heard_until,
    )
