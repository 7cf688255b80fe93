"""Whether a new job version needs a new alloc, or can be handed to the running one."""

from simoom_system.model.alloc import Allocation, DeploymentStatus
from simoom_system.model.constraints import suits
from simoom_system.model.job import Job, TaskGroup
from simoom_system.scheduler.draft import Draft


def needs_new_alloc(draft: Draft, alloc: Allocation, job: Job, group: TaskGroup) -> bool:
    if alloc.job_version == job.version:
        return False
    node = draft.snapshot.fleet.nodes.get(alloc.node_id)
    if node is not None and not suits(node, job, group):
        return True
    return _as_launched(alloc.spec, alloc.group) != _as_launched(job, group)


def update_in_place(draft: Draft, alloc: Allocation, job: Job, deployment_id: str = "") -> None:
    """The alloc keeps its ID and its processes, and proves its health anew."""
    draft.change(
        alloc,
        job=job,
        job_version=job.version,
        eval_id=draft.snapshot.evaluation.id,
        deployment_id=deployment_id,
        deployment_status=DeploymentStatus() if deployment_id else alloc.deployment_status,
    )


def _as_launched(job: Job, group: TaskGroup) -> object:
    """Returns the settings that cannot change without a new process."""
    return (
        group.networks,
        group.volumes,
        {
            task.name: (
                task.driver,
                task.config,
                task.env,
                job.meta | group.meta | task.meta,
                task.resources,
                task.lifecycle,
            )
            for task in group.tasks
        },
    )
