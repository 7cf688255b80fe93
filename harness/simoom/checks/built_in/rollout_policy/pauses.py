"""An operator pauses a deployment to look before it goes on, so it must stand still."""

from collections.abc import Iterator
from itertools import pairwise

from simoom.checks.breaches import breach
from simoom.checks.built_in.rollout_policy import rules
from simoom.checks.facts.faults import WRITE_SECONDS
from simoom.checks.findings import Finding
from simoom.checks.permits.permit import Cause
from simoom.checks.permits.stops import Stops
from simoom.checks.wanted.rollouts import Deployment, is_paused
from simoom.checks.wanted.writes import Writes
from simoom.history.history import History
from simoom.history.objects import Alloc, Job
from simoom.history.records import Verb


def judge_pauses(history: History, job: Job, deployment: Deployment) -> Iterator[Finding]:
    if not (paused := deployment.surely(is_paused)):
        return
    for old, new in pairwise(deployment.changes):
        if is_paused(old) == is_paused(new) or not (is_paused(new) or new.status == "running"):
            continue
        verb: Verb = "pause-deployment" if is_paused(new) else "resume-deployment"
        if not history.view(Writes).asked_of(new, verb):
            what = "paused" if is_paused(new) else "resumed"
            claim = f"the deployment of {job.id} was {what}, which nobody asked for"
            line = new.at, f"it was {what}"
            yield breach(history, rules.PAUSE_IS_ASKED, claim, new, line, of=job)
    for alloc in job.allocs:
        placed = alloc.first
        state = deployment.as_of(placed.index)
        # A plan that was on its way may cross the pause.
        if (
            state
            and is_paused(state)
            and placed.version == state.version
            and paused.covers(placed.earliest - WRITE_SECONDS, placed.earliest)
            and _advances_the_rollout(history, job, alloc)
        ):
            since, _ = paused.around(placed.earliest - WRITE_SECONDS) or (state.at, 0.0)
            claim = f"{alloc.name} was placed while its deployment was paused"
            lines = (since, "the deployment was paused"), (placed.at, f"{alloc} was placed")
            yield breach(history, rules.PAUSE_HOLDS, claim, placed, *lines, of=alloc)


def _advances_the_rollout(history: History, job: Job, alloc: Alloc) -> bool:
    """Whether the alloc advances the rollout, and replaces none that was lost, moved or failed."""
    earlier = alloc.slot[: alloc.turn]
    if alloc.first.canary and not job.per_node:
        earlier = [old for old in earlier if old.first.deployment == alloc.first.deployment]
    if not earlier:
        return not job.per_node  # A node that joins gets its system alloc in any case.
    old = alloc.replaces or earlier[-1]
    is_swapped = old.stopped is not None and old.stopped.index == alloc.first.index
    return (
        is_swapped
        and old.just_before(alloc.first).status in ("pending", "running")
        and history.view(Stops).causes(old) == {Cause.UPDATE}
    )
