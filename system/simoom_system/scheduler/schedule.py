"""The scheduler's one entry point. It reads no clock and writes no state."""

from simoom_system.model.alloc import Allocation
from simoom_system.scheduler import absence
from simoom_system.scheduler.draft import Draft
from simoom_system.scheduler.placement import place
from simoom_system.scheduler.plan import Plan, Snapshot
from simoom_system.scheduler.reconciler import GroupReconciler
from simoom_system.scheduler.rollout import Rollout, cancel_outdated
from simoom_system.scheduler.system import reconcile_system_group


def schedule(snapshot: Snapshot) -> Plan:
    draft = Draft(snapshot)
    job = snapshot.job if snapshot.job and not snapshot.job.stop else None
    cancel_outdated(draft)

    by_group: dict[str, list[Allocation]] = {g.name: [] for g in job.task_groups} if job else {}
    for alloc in snapshot.allocs:
        if job and alloc.job_create_index == job.create_index and alloc.task_group in by_group:
            by_group[alloc.task_group].append(absence.mark(draft, alloc))
        else:
            absence.retire(draft, alloc)

    if job and job.on_every_node:
        for group in job.task_groups:
            reconcile_system_group(draft, job, group, by_group[group.name])
    elif job:
        rollout = Rollout(draft, job)
        for group in job.task_groups:
            GroupReconciler(draft, rollout, job, group).reconcile(by_group[group.name])
        rollout.finish()
    place(draft)
    return draft.finish()
