"""The scenario's own claims, which the engine tested as it went."""

from collections.abc import Iterator

from simoom.checks.findings import Finding, Held, Violated
from simoom.history.history import History
from simoom.history.records import Claim

EXPECT = "expect"


def expect(history: History) -> Iterator[Finding]:
    """Every `expect` and `never` step of the scenario holds."""
    steps = {step.started.step: step.started for step in history.steps}
    claims = list(history.of(Claim))
    broken = {claim.step for claim in claims if not claim.held}
    for step in history.steps:
        if (ended := step.ended) and ended.outcome == "failed" and ended.step not in broken:
            # A `together` or `repeat` fails along with the step inside it, which ends first.
            if not broken:
                message = ended.message or f"step {ended.step} failed"
                claims.append(Claim(at=ended.at, step=ended.step, held=False, message=message))
            broken.add(ended.step)
    for claim in claims:
        if claim.held:
            yield Held(f"step {claim.step}")
            continue
        started = steps.get(claim.step)
        story = ((started.at, f"step {claim.step}: {started.text}"),) if started else ()
        yield Violated(claim.at, claim.message, story, "What the scenario claims must hold.")
