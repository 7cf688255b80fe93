"""The scenario's own claims, judged by what the history says happened."""

from collections.abc import Iterator
from math import inf

from simoom.checks.claims.outcome import ClaimTracker, Outcome
from simoom.checks.claims.replies import claimed_replies
from simoom.checks.claims.tables import Tables
from simoom.checks.findings import Finding, Held, Undecided, Violated
from simoom.history.history import History
from simoom.history.records import Aborted, Claim, StepEnded, StepStarted
from simoom.history.records.steps import Claimed

EXPECT = "expect"

_DECIDED = ("done", "failed")


def expect(history: History) -> Iterator[Finding]:
    """Every `expect` and `never` step of the scenario holds."""
    steps = {step.started.step: step.started for step in history.steps}
    for number, outcome in (*_of_queries(history), *_of_replies(history), *_without_query(history)):
        if outcome.state == "held":
            yield Held(f"step {number}")
        elif outcome.state == "failed":
            started = steps.get(number)
            story = ((started.at, f"step {number}: {started.text}"),) if started else ()
            yield Violated(
                outcome.at, outcome.message, story, "What the scenario claims must hold."
            )
        else:
            yield Undecided(outcome.message, outcome.at if outcome.state == "open" else None)


def _of_queries(history: History) -> Iterator[tuple[int, Outcome]]:
    """Yields the outcome of each `expect` and `never`, by the number of its step.

    An `expect` is judged on the records up to where the next step began, since later steps change
    the cluster. A `never`, and an `expect` that is still open there, are judged at the end.
    """
    if not history.of(Claimed):
        return
    errors = (aborted.earliest for aborted in history.of(Aborted) if aborted.outcome == "error")
    sound_until, heard_until = min(errors, default=inf), 0.0
    tables, trackers = Tables(history.header.cluster), dict[int, ClaimTracker]()
    for record in history.records:
        tables.apply(record)
        if isinstance(record, Claimed):
            trackers[record.step] = ClaimTracker(record, tables, lambda: history)
        elif isinstance(record, Claim) and record.heard_until is not None:
            heard_until = max(heard_until, record.heard_until)
            tracker = trackers.get(record.step)
            if tracker and tracker.claim.within is not None:
                outcome = tracker.outcome(min(record.heard_until, sound_until))
                if outcome.state != "open":
                    tables.drop(trackers.pop(record.step).tally)
                    yield record.step, outcome
        elif isinstance(record, StepEnded) and record.outcome not in _DECIDED:
            trackers.pop(
                record.step, None
            )  # It was cut short or could not tell, and says so itself.
    end = history.end.at if history.end else heard_until
    for number, tracker in trackers.items():
        outcome = tracker.outcome(min(end, sound_until))
        if history.end or outcome.state == "failed":
            yield number, outcome


def _of_replies(history: History) -> Iterator[tuple[int, Outcome]]:
    if replies := history.view(claimed_replies):
        cut_short = {end.step for end in history.of(StepEnded) if end.outcome not in _DECIDED}
        yield from (reply for reply in replies.items() if reply[0] not in cut_short)


def _without_query(history: History) -> Iterator[tuple[int, Outcome]]:
    """Yields the outcomes of claims that were stored without their query.

    That is every claim in format 1. In a later format it is never enough for a pass.
    """
    tried = {claimed.step for claimed in history.of(Claimed)} | history.view(claimed_replies).keys()
    told = {claim.step: claim for claim in history.of(Claim) if claim.step not in tried}
    # Only the first: a `together` or `repeat` fails along with the step inside it.
    failed = next((ended for ended in history.of(StepEnded) if ended.outcome == "failed"), None)
    if failed and failed.step not in tried and failed.step not in told:
        message = failed.message or f"step {failed.step} failed"
        yield failed.step, Outcome("failed", failed.at, message)
    for number, claim in told.items():
        if not claim.held or history.header.format == 1:
            yield number, Outcome("held" if claim.held else "failed", claim.at, claim.message)
    if history.header.format > 1:
        for step in history.steps:
            number, ended = step.started.step, step.ended
            if _claims(step.started) and number not in tried and ended and ended.outcome == "done":
                message = f"the history does not say what step {number} claimed"
                yield number, Outcome("doubtful", ended.at, message)


def _claims(step: StepStarted) -> bool:
    has_status = step.keyword == "api" and step.options.get("status") is not None
    return has_status or step.keyword in ("expect", "never")
