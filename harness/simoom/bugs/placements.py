"""Bugs in the choice of a node, and in what is taken to fit there."""

from collections.abc import Iterator

from simoom.bugs.bug import Bug, Report, Risk
from simoom.bugs.evidence import Evidence
from simoom.checks.built_in import no_needless_stop
from simoom.checks.built_in.placement import rules as placement
from simoom.checks.built_in.placement import scores
from simoom.checks.built_in.rollout_policy import rules as rollout_policy
from simoom.checks.facts.faults import WRITE_SECONDS
from simoom.checks.facts.room import holds_resources
from simoom.checks.wanted.stopping import is_live
from simoom.history.objects import Alloc


def _sticky_originals(seen: Evidence) -> Iterator[int]:
    """The versions of the originals that an unsuitable placement followed to their node."""
    for alloc in seen.allocs_if_it_breaks(placement.NODE_SUITS):
        group, original = alloc.policy(seen.at), alloc.replaces
        if group and group.ephemeral_disk and original and original.node == alloc.node:
            yield original.first.version


def _follows_its_disk_into_the_old_pool(seen: Evidence) -> bool:
    job, latest = seen.job, seen.latest
    return any(
        job
        and latest
        and version in job.submissions
        and job.submissions[version].pool != latest.pool
        for version in _sticky_originals(seen)
    )


def _is_overbooked(seen: Evidence, node_id: str, moment: float) -> bool:
    """Whether the allocs that are still stopping there leave too few ports or too little room."""
    node = seen.history.nodes.get(node_id)
    offer = state.offer if node and (state := node.at(moment)) else None
    groups = [
        group
        for alloc in seen.history.allocs.values()
        if alloc.node_id == node_id and (group := alloc.policy(moment))
        if any(map(holds_resources, alloc.during(moment - WRITE_SECONDS, moment)))
        if alloc.first.at < moment and not alloc.is_gone_by(moment)
    ]
    ports = [port for group in groups for port in group.static_ports]
    tasks = [task for group in groups for task in group.tasks]
    cpu, memory = sum(task.cpu for task in tasks), sum(task.memory for task in tasks)
    is_full = offer is not None and (cpu > offer.cpu or memory > offer.memory)
    return is_full or len(set(ports)) < len(ports)


def _update_in_place_meets_an_overbooked_node(seen: Evidence) -> bool:
    allocs = seen.allocs_if_it_breaks(
        rollout_policy.IN_PLACE_STOPS_NOTHING, no_needless_stop.KILL_HAS_A_PERMIT
    )
    for canary in seen.allocs_if_it_breaks(rollout_policy.CANARIES_ARE_ASKED):
        allocs = canary.job.groups[canary.group] if canary.job else []
    latest = seen.latest
    return latest is not None and any(
        state.version < latest.version and _is_overbooked(seen, alloc.node_id, moment)
        for alloc in allocs
        # A needless stop is found at the signal, which a `shutdown_delay` puts off.
        for moment in [min(seen.at, alloc.stopped.at) if alloc.stopped else seen.at]
        for state in alloc.during(moment - WRITE_SECONDS, moment)[:1]
        if is_live(state)
    )


def _affinities(seen: Evidence, alloc: Alloc) -> dict[str, float]:
    """Returns each node's score by the alloc's affinities alone, when it was placed."""
    group = alloc.policy(seen.at)
    nodes = filter(None, (node.as_of(alloc.first.index) for node in seen.history.nodes.values()))
    return {node.id: term.low for node in nodes if group for term in scores.affinity(node, group)}


def _is_preferred(seen: Evidence, node_id: str, alloc: Alloc) -> bool:
    """Whether the broken rule may be about that node, and not the one that the alloc got."""
    if seen.breaks(placement.AFFINITY_COUNTS):
        worth = _affinities(seen, alloc)
        return worth.get(node_id, -1.0) > worth.get(alloc.node_id, 1.0)
    return node_id != alloc.node_id


def _failed_alloc_counts_against_its_node(seen: Evidence) -> bool:
    """The same plan set the time of the reschedule for a failed alloc on a preferred node."""
    return any(
        state.index == new.first.index
        and state.status == "failed"
        and state.followup_eval != other.just_before(state).followup_eval
        and _is_preferred(seen, other.node_id, new)
        for new in seen.allocs_if_it_breaks(placement.AFFINITY_COUNTS, placement.SPREAD_COUNTS)
        for other in (new.job.groups[new.group] if new.job else ())
        if (state := other.as_of(new.first.index))
    )


def _weak_affinity_lowers_the_score(seen: Evidence) -> bool:
    """Its node met no affinity, and scored more without one than a preferred node's is worth."""
    for alloc in seen.allocs_if_it_breaks(placement.AFFINITY_COUNTS):
        worth, score = _affinities(seen, alloc), alloc.first.score
        if score is not None and worth.get(alloc.node_id) == 0:
            return 0 < max(worth.values()) < score
    return False


BUGS = (
    Bug(
        "failed-alloc-crowds-no-node",
        "A failed alloc counts against its node as if it ran, in the plan that delays its "
        "reschedule. That plan's allocs can then pass over the node that they prefer",
        None,
        _failed_alloc_counts_against_its_node,
    ),
    Bug(
        "port-handover-restarts-no-neighbour",
        "While one job's static port passes to the successor of a stopping alloc, nothing fits "
        "on that node. So another job's update in place, such as a new count, stops its tasks",
        Report(18509, is_only_alike=True),
        _update_in_place_meets_an_overbooked_node,
        Risk(
            "goes down",
            "if it is scaled while a static port on its node passes from one alloc to the next",
            kinds=("service", "batch"),
        ),
    ),
    Bug(
        "preferred-node-wins-a-tie",
        "Of two equally full nodes, the one that a weak affinity prefers loses",
        Report(25621),
        _weak_affinity_lowers_the_score,
    ),
    Bug(
        "raised-count-keeps-an-even-spread",
        "Raising a count leaves an even spread uneven: allocs that the same plan updates in place "
        "are scored as if each were there twice",
    ),
    Bug(
        "pool-change-moves-a-sticky-alloc",
        "An alloc with a migrating disk is placed in its job's old node pool",
        Report(26600),
        _follows_its_disk_into_the_old_pool,
    ),
)
