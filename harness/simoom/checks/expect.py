"""The scenario's own claims, judged by what the history says happened."""

from collections.abc import Iterator
from math import inf

from simoom.checks.claims.outcome import Outcome, Trial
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
    for number, outcome in (*_tried(history), *_replied(history), *_without_query(history)):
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


def _tried(history: History) -> Iterator[tuple[int, Outcome]]:
    """An `expect` is judged where the harness went on, since later steps change the cluster.

    A `never`, and an `expect` that the records before that place leave open, go on to the end.
    """
    if not history.of(Claimed):
        return
    errors = (aborted.earliest for aborted in history.of(Aborted) if aborted.outcome == "error")
    sound_until, heard_until = min(errors, default=inf), 0.0
    tables, trials = Tables(history.header.cluster), dict[int, Trial]()
    for record in history.records:
        tables.apply(record)
        if isinstance(record, Claimed):
            trials[record.step] = Trial(record, tables, lambda: history)
        elif isinstance(record, Claim) and record.heard_until is not None:
            heard_until = max(heard_until, record.heard_until)
            trial = trials.get(record.step)
            if trial and trial.claim.within is not None:
                outcome = trial.outcome(min(record.heard_until, sound_until))
                if outcome.state != "open":
                    tables.drop(trials.pop(record.step).tally)
                    yield record.step, outcome
        elif isinstance(record, StepEnded) and record.outcome not in _DECIDED:
            trials.pop(record.step, None)  # It was cut short or could not tell, and says so itself.
    end = history.end.at if history.end else heard_until
    for number, trial in trials.items():
        outcome = trial.outcome(min(end, sound_until))
        if history.end or outcome.state == "failed":
            yield number, outcome


def _replied(history: History) -> Iterator[tuple[int, Outcome]]:
    if replies := history.view(claimed_replies):
        cut_short = {end.step for end in history.of(StepEnded) if end.outcome not in _DECIDED}
        yield from (reply for reply in replies.items() if reply[0] not in cut_short)


def _without_query(history: History) -> Iterator[tuple[int, Outcome]]:
    """Format 1 has only the harness's word. In a later one, that is never enough for a pass."""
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
