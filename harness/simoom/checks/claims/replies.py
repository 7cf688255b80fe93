"""How the `status` that an `api` step claims comes out."""

from simoom.checks.claims.doubts import unplanned_fault
from simoom.checks.claims.outcome import Outcome
from simoom.checks.gaps import Gaps
from simoom.history.history import History
from simoom.history.records import Answered, Asked


def claimed_replies(history: History) -> dict[int, Outcome]:
    """Returns the outcome of each `status` claim, by the number of its step."""
    last = {asked.claim.step: asked for asked in history.of(Asked) if asked.claim}
    answers = {answer.write: answer for answer in history.of(Answered)} if last else {}
    return {
        step: _outcome(history, asked, answers.get(asked.write)) for step, asked in last.items()
    }


def _outcome(history: History, asked: Asked, answer: Answered | None) -> Outcome:
    assert asked.claim is not None
    call, wanted = f"{asked.terms.method} {asked.terms.path}", asked.claim.status
    if answer is None or answer.status is None:
        message = f"cannot tell whether {call} answers {wanted}: no reply came"
        return Outcome("doubtful", asked.at, message)
    message = f"{call} answered {answer.status}"
    if answer.status == wanted:
        return Outcome("held", answer.at, message)
    message += f", not {wanted}" + (f": {answer.message}" if answer.message else "")
    gap = unplanned_fault(history, answer.at)
    if gap is None and answer.status >= 500:  # A starved agent may give up on another.
        gap = history.view(Gaps).overload(asked.at, answer.at)
    if gap:
        return Outcome("doubtful", answer.at, f"{message}; but {gap.reason}")
    return Outcome("failed", answer.at, message)
