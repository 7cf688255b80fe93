"""Reconciling one group of a system or sysbatch job: node by node, and nothing moves."""

from collections.abc import Sequence

from simoom_system.model.alloc import Allocation
from simoom_system.model.constraints import suits
from simoom_system.model.job import Job, TaskGroup
from simoom_system.model.node import Node
from simoom_system.scheduler.draft import MIGRATED, NOT_NEEDED, UPDATED, Draft, Request
from simoom_system.scheduler.reconnect import settle
from simoom_system.scheduler.slots import alloc_name
from simoom_system.scheduler.updates import needs_new_alloc, update_in_place


def reconcile_system_group(
    draft: Draft, job: Job, group: TaskGroup, allocs: Sequence[Allocation]
) -> None:
    newest = {alloc.node_id: alloc for alloc in allocs}
    for node in draft.snapshot.fleet.nodes.values():
        alloc = newest.get(node.id)
        if alloc is not None:
            settle(draft, job, [alloc])
            alloc = draft.latest(alloc)
        if alloc is None or not alloc.away or alloc.terminal:
            _reconcile_node(draft, job, group, node, alloc)


def _reconcile_node(
    draft: Draft, job: Job, group: TaskGroup, node: Node, alloc: Allocation | None
) -> None:
    wanted = group.count > 0 and suits(node, job, group)
    if alloc and not alloc.terminal and (alloc.desired_transition.migrate or not wanted):
        alloc = draft.stop(alloc, MIGRATED if wanted else NOT_NEEDED)
    if not wanted or node.status != "ready":
        return

    stops = ""
    if alloc and not alloc.terminal:
        if alloc.job_version == job.version:
            return
        if not needs_new_alloc(draft, alloc, job, group):
            update_in_place(draft, alloc, job)
            return
        stops = UPDATED
    elif alloc and job.runs_to_completion:
        if alloc.job_version == job.version:
            return
        stops = UPDATED
    if node.takes_allocs:
        draft.requests.append(
            Request(
                name=alloc_name(job, group.name, 0),
                job=job,
                group=group,
                previous=alloc,
                stops_previous=stops,
                node_id=node.id,
            )
        )
