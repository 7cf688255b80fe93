"""A new service is placed under a deployment. Without one, the other rules would see nothing."""

from collections.abc import Iterator

from simoom.checks.breaches import breach
from simoom.checks.built_in.rollout_policy import rules
from simoom.checks.findings import Finding
from simoom.checks.wanted.rollouts import update_block
from simoom.history.history import History
from simoom.history.objects import Alloc, Job


def judge_beginning(history: History, job: Job) -> Iterator[Finding]:
    """Judges the first placements of a new service, whose allocs are surely all new."""
    if job.kind != "service" or not job.allocs or job.allocs[0].first.version != 0:
        return
    first = job.allocs[0].first
    for alloc in job.allocs:
        if alloc.first.index == first.index and (lack := _lack(job, alloc)):
            line = first.at, f"{alloc} was placed on {alloc.node}"
            claim = f"{job.id}.{alloc.group} was first placed {lack}"
            since = job.first.earliest
            yield breach(
                history, rules.NEW_JOB_IS_DEPLOYED, claim, first, line, of=job, since=since
            )
            return


def _lack(job: Job, alloc: Alloc) -> str | None:
    group = job.policy(alloc.group, 0)
    if group is None or update_block(job, alloc.group, 0) is None:
        return None
    own = (each.first for each in job.deployments if each.first.id == alloc.first.deployment)
    state = next((begun.groups.get(alloc.group) for begun in own), None)
    if state is None:
        return "with no deployment"
    if state.desired_total != group.count:
        return f"with a deployment for {state.desired_total} of its {group.count} allocs"
    return None
