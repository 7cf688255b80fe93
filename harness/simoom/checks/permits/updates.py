"""Whether a version of a job needs a new alloc, or can be handed to the one that runs."""

from simoom.checks.facts.constraints import DISTINCT, surely_suits
from simoom.checks.facts.room import alike_nodes
from simoom.checks.permits.counting import was_counted
from simoom.history.history import History
from simoom.history.objects import Alloc, Job
from simoom.history.policy import GroupPolicy
from simoom.history.records import AllocChanged, JobChanged


def may_replace(
    history: History, job: Job, version: JobChanged, alloc: Alloc, write: AllocChanged
) -> bool:
    group = job.policy(alloc.group, version.version)
    if group is None or version.version <= alloc.first.version:
        return False
    if any(_as_launched(old) != _as_launched(group) for old in alloc.policies(end=write.earliest)):
        return True
    node = history.nodes.get(alloc.node_id)
    there = node.as_of(write.index) if node else None
    if there is None or not surely_suits(there, version, group):
        return True
    return any(
        other is not alloc
        and (other.group == alloc.group or rule.whole_job is not False)
        and was_counted(other, write)
        and other.node_id in alike_nodes(history, there, rule)
        for rule in group.constraints
        if rule.operator in DISTINCT
        for other in job.allocs
    )


def _as_launched(group: GroupPolicy) -> object:
    return group.fingerprint, {task.name: (task.hook, task.sidecar) for task in group.tasks}
