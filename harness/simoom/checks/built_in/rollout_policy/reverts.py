"""What follows a failed deployment."""

from collections.abc import Iterator
from math import inf

from simoom.checks.breaches import breach
from simoom.checks.built_in.rollout_policy import rules
from simoom.checks.findings import Finding
from simoom.checks.obligations import demand
from simoom.checks.permits.versions import origins
from simoom.checks.wanted.rollouts import update_block
from simoom.checks.wanted.stopping import is_live
from simoom.history.history import History
from simoom.history.objects import Job
from simoom.history.records import DeploymentChanged, JobChanged

_VERSIONS_KEPT = 5  # Besides the latest. Nomad forgets older ones.


def judge_reverts(history: History, job: Job) -> Iterator[Finding | None]:
    for change, origin in history.view(origins)[job]:
        if isinstance(origin, DeploymentChanged) and (
            why := _why_not_reverted(job, origin, change)
        ):
            lines = (
                (origin.at, "its deployment failed"),
                (change.at, f"it got version {change.version}"),
            )
            claim = f"{job.id} was reverted, {why}"
            yield breach(history, rules.REVERT_IS_ASKED, claim, change, *lines, of=job)
    for deployment in job.deployments:
        if failure := deployment.when(lambda state: state.status == "failed"):
            yield from _owed_after_failure(history, job, failure)


def _asks(job: Job, failure: DeploymentChanged) -> list[bool]:
    updates = (update_block(job, name, failure.version) for name in failure.groups)
    return [update.auto_revert for update in updates if update]


def _last_stable(job: Job, failure: DeploymentChanged) -> JobChanged | None:
    states = (deployment.as_of(failure.index) for deployment in job.deployments)
    deployed = [state.version for state in states if state and state.status == "successful"]
    return job.submissions.get(max(deployed)) if deployed else None


def _why_not_reverted(job: Job, failure: DeploymentChanged, change: JobChanged) -> str | None:
    stable = _last_stable(job, failure)
    if not any(_asks(job, failure)):
        return "although it has no auto_revert"
    if stable is None or change.stopped or change.groups != stable.groups:
        return "but not to the last version that was deployed whole"
    return None


def _owed_after_failure(
    history: History, job: Job, failure: DeploymentChanged
) -> Iterator[Finding | None]:
    rule, stable, failed = (
        rules.FAILURE_IS_UNDONE,
        _last_stable(job, failure),
        job.submissions.get(failure.version),
    )
    asks = _asks(job, failure)
    if (
        stable
        and failed
        and asks
        and all(asks)
        and stable.groups != failed.groups
        and failed.version - stable.version <= _VERSIONS_KEPT
    ):
        unmet = job.surely(lambda state: state.version == failure.version).between(failure.at, inf)
        told = "its deployment failed, under auto_revert", f"it still had version {failure.version}"
        yield demand(history, rule, f"{job.id} is not reverted", unmet, told, of=job)
    for alloc in () if job.per_node else job.allocs:
        if alloc.first.canary and alloc.first.deployment == failure.id:
            live = alloc.surely(lambda s: s.canary and is_live(s))
            told = "its deployment failed", f"{alloc} was still wanted"
            claim = f"the canary {alloc.name} outlives its failed deployment"
            yield demand(history, rule, claim, live.between(failure.at, inf), told, of=alloc)
