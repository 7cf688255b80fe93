"""State that follows from other state. It joins the same write, so no crash can part the two."""

from typing import Literal

from msgspec.structs import replace

from simoom_system.model.alloc import Allocation
from simoom_system.model.base import to_datetime
from simoom_system.model.deployment import Deployment, DeploymentState
from simoom_system.model.job import Job
from simoom_system.server.state import State
from simoom_system.server.write import Write


def derive(write: Write) -> None:
    state = write.state
    job_ids = dict(write.jobs)
    for alloc_id, old in list(write.allocs.items()):
        alloc = state.allocs[alloc_id]
        job_ids[alloc.job_id] = None
        if not alloc.holds_up_successor:
            for successor in state.allocs_by_awaited.of(alloc_id):
                write.put_alloc(replace(successor, waits_for=""))
        if alloc.deployment_id:
            _tally(write, old, alloc)
    for eval_id in write.evals:
        job_ids[state.evals[eval_id].job_id] = None
    for job_id in job_ids:
        if (job := state.jobs.get(job_id)) and job.status != (status := _job_status(state, job)):
            write.put_job(replace(job, status=status))


def _job_status(state: State, job: Job) -> Literal["pending", "running", "dead"]:
    if state.live_allocs[job.id] or ((job.type == "system" or job.is_parent) and not job.stop):
        return "running"
    return "pending" if state.unfinished_evals[job.id] and not job.stop else "dead"


def _tally(write: Write, old: Allocation | None, alloc: Allocation) -> None:
    joined = old is None or old.deployment_id != alloc.deployment_id
    judged = alloc.healthy is not None and (joined or (old is not None and old.healthy is None))
    deployment = write.state.deployments.get(alloc.deployment_id)
    if not (joined or judged) or deployment is None or not deployment.active:
        return
    group = deployment.task_groups[alloc.task_group]
    if joined:
        group = replace(
            group if group.require_progress_by else restart_deadline(group, write.now),
            placed_allocs=group.placed_allocs + 1,
            placed_canaries=group.placed_canaries + ((alloc.id,) if alloc.canary else ()),
        )
    if judged and alloc.healthy:
        group = replace(restart_deadline(group, write.now), healthy_allocs=group.healthy_allocs + 1)
    elif judged:
        group = replace(group, unhealthy_allocs=group.unhealthy_allocs + 1)
    groups = deployment.task_groups | {alloc.task_group: group}
    write.put_deployment(replace(deployment, task_groups=groups))


def restart_deadlines(deployment: Deployment, now: int) -> Deployment:
    """Returns the deployment with each running progress deadline begun again."""
    groups = {
        name: restart_deadline(group, now) if group.require_progress_by else group
        for name, group in deployment.task_groups.items()
    }
    return replace(deployment, task_groups=groups)


def restart_deadline(group: DeploymentState, now: int) -> DeploymentState:
    if not group.progress_deadline:
        return group
    return replace(group, require_progress_by=to_datetime(now + group.progress_deadline))
