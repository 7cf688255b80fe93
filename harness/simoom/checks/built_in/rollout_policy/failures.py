"""When a deployment may fail."""

from math import inf

from simoom.checks.built_in.rollout_policy import rules
from simoom.checks.built_in.rollout_policy.progress import REPORT_LAG_SECONDS, Progress
from simoom.checks.facts.clocks import Clocks
from simoom.checks.facts.contact import Contact
from simoom.checks.facts.faults import WRITE_SECONDS
from simoom.checks.graces import GRACE
from simoom.checks.rules import BrokenRule
from simoom.checks.wanted.reschedules import Reschedules
from simoom.checks.wanted.rollouts import Deployment, is_paused
from simoom.checks.wanted.writes import Writes
from simoom.history.history import History
from simoom.history.objects import Alloc
from simoom.history.records import AllocChanged, DeploymentChanged


def why_not_failed(
    history: History, deployment: Deployment, groups: list[Progress], failure: DeploymentChanged
) -> BrokenRule | None:
    def is_earned(began: DeploymentChanged | None) -> bool:
        return any(_has_failed(history, began, group, failure) for group in groups)

    if history.view(Writes).asked_of(failure, "fail-deployment"):
        return None
    if not is_earned(deployment.first):
        why = "failed, although no group had gone without progress for its progress_deadline"
        return rules.FAILURE_IS_EARNED, why
    for pause, end in deployment.stretches(is_paused)[-1:]:
        crossed = failure.earliest <= pause.at + WRITE_SECONDS
        if crossed or not isinstance(end, DeploymentChanged):
            continue
        if end is failure and not is_earned(None):
            return (
                rules.PAUSE_STOPS_THE_CLOCK,
                "failed at its progress_deadline while it was paused",
            )
        if end is not failure and not is_earned(end):
            why = "failed sooner than its progress_deadline after it was resumed"
            return rules.PAUSE_STOPS_THE_CLOCK, why
    return None


def _has_failed(
    history: History, began: DeploymentChanged | None, group: Progress, failure: DeploymentChanged
) -> bool:
    """Whether the group may fail its deployment.

    Its `progress_deadline` counts from `began`, or with None does not run.
    """
    verdicts = [(alloc, state) for alloc, state in group.verdicts if state.index <= failure.index]
    has_unhealthy = any(not state.healthy for _, state in verdicts)
    if not group.update.progress_deadline or (has_unhealthy and group.job.per_node):
        return has_unhealthy
    if any(not state.healthy and _may_be_last(history, alloc, state) for alloc, state in verdicts):
        return True
    if began is None:
        return False
    lately = failure.earliest - REPORT_LAG_SECONDS
    if (group.has_its_canaries | group.is_complete).covers(lately, failure.earliest):
        return False
    # Nomad counts from the agent's verdict, which is known only if its report came promptly.
    in_touch = history.view(Contact).in_touch
    clocks, seconds = history.view(Clocks), group.update.progress_deadline
    deadlines = [clocks.earliest((began.earliest, began.at), began.earliest + seconds)]
    for alloc, state in verdicts:
        prompt = in_touch(alloc.node).covers(state.earliest - GRACE, state.at)
        if state.healthy and state.at < lately and prompt:
            lag = REPORT_LAG_SECONDS + history.view(Contact).slowness(
                alloc.node, state.at, state.at
            )
            dated = state.earliest - lag, state.at
            deadlines.append(clocks.earliest(dated, dated[0] + seconds, dated_by=[alloc.node]))
    return failure.at + WRITE_SECONDS >= max(deadlines)


def _may_be_last(history: History, alloc: Alloc, verdict: AllocChanged) -> bool:
    """Whether the alloc may have no reschedule left, so the deployment can fail at once."""
    group = alloc.policy()
    return group is not None and (
        history.view(Reschedules).due_by(alloc, verdict.earliest, verdict.at, group.reschedule)
        == inf
    )
