"""Which allocs of other jobs must go, so that one of a higher priority fits on a node."""

from math import hypot

from simoom_system.model.alloc import Allocation
from simoom_system.model.job import Job, TaskGroup
from simoom_system.scheduler.draft import Draft
from simoom_system.scheduler.fleet import Size, size_of
from simoom_system.scheduler.occupancy import Occupancy

_LEAST_PRIORITY_GAP = 10


def may_evict(job: Job, victim: Allocation) -> bool:
    return victim.job_id != job.id and job.priority - victim.spec.priority >= _LEAST_PRIORITY_GAP


def victims_on(
    draft: Draft, occupancy: Occupancy, node_id: str, job: Job, group: TaskGroup
) -> list[Allocation] | None:
    """Returns the allocs to evict from the node, or None if no eviction makes enough room.

    Those that are stopping anyway come first, then the lowest priority, then the closest in size.
    Once there is room, whoever need not go after all is spared.
    """
    part = draft.plan.nodes.get(node_id)
    taken = {alloc.id for alloc in part.evictions} if part else ()
    size, ports = size_of(group), group.static_ports
    candidates = sorted(
        (
            alloc
            for alloc in draft.snapshot.allocs_on(node_id)
            if not alloc.client_terminal and alloc.id not in taken and may_evict(job, alloc)
        ),
        key=lambda each: (not each.terminal, each.spec.priority, _distance(each, size)),
    )

    def fits() -> bool:
        return occupancy.fit(draft.snapshot.fleet, node_id, size, ports) is not None

    chosen: list[Allocation] = []
    for alloc in candidates:
        if fits():
            break
        occupancy.reserve(alloc, -1)
        chosen.append(alloc)
    is_enough = fits()
    needed = []
    for alloc in reversed(chosen):
        occupancy.reserve(alloc, 1)
        if is_enough and not fits():
            occupancy.reserve(alloc, -1)
            needed.append(alloc)
    for alloc in needed:
        occupancy.reserve(alloc, 1)
    return needed if is_enough else None


def harm(victims: list[Allocation]) -> tuple[int, int]:
    """Returns a sort key for nodes: the highest priority that is evicted, then how many are."""
    priorities = [alloc.spec.priority for alloc in victims if not alloc.terminal]
    return max(priorities, default=0), len(priorities)


def _distance(alloc: Allocation, wanted: Size) -> float:
    size = size_of(alloc.group)
    return hypot(1 - size.cpu / wanted.cpu, 1 - size.memory / wanted.memory)
