"""The scheduler's one entry point. It reads no clock and writes no state."""

from simoom_system.model.alloc import Allocation
from simoom_system.model.job import Job
from simoom_system.scheduler import absence
from simoom_system.scheduler.draft import Draft
from simoom_system.scheduler.placement import place
from simoom_system.scheduler.plan import Plan, Snapshot
from simoom_system.scheduler.reconciler import GroupReconciler
from simoom_system.scheduler.rollout import Rollout, cancel_outdated
from simoom_system.scheduler.system import reconcile_system_job


def schedule(snapshot: Snapshot) -> Plan:
    draft = Draft(snapshot)
    cancel_outdated(draft)
    if snapshot.job and not snapshot.job.stop and not snapshot.job.is_parent:
        _reconcile(draft, snapshot.job)
        place(draft)
    else:
        for alloc in snapshot.allocs:
            absence.retire(draft, alloc)
    return draft.finish()


def _reconcile(draft: Draft, job: Job) -> None:
    rollout = Rollout(draft, job)
    by_group: dict[str, list[Allocation]] = {group.name: [] for group in job.task_groups}
    for alloc in draft.snapshot.allocs:
        belongs = alloc.job_create_index == job.create_index and alloc.task_group in by_group
        # A system job's canary has taken the old alloc's place, so it outlives its deployment.
        is_extra = alloc.canary and not job.on_every_node
        if belongs and (not is_extra or (rollout.active and rollout.includes(alloc))):
            by_group[alloc.task_group].append(absence.mark(draft, alloc))
        else:
            absence.retire(draft, alloc)

    for group in job.task_groups:
        if not group.count:  # An `unknown` alloc is never surplus, but here nothing is wanted.
            for alloc in by_group[group.name]:
                if alloc.away:
                    absence.retire(draft, alloc)
        if not job.on_every_node:
            GroupReconciler(draft, rollout, job, group).reconcile(by_group[group.name])
    if job.on_every_node:
        reconcile_system_job(draft, rollout, job, by_group)
    rollout.finish()
