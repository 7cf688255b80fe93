"""The last word on a plan: each node's part is checked against the state, and taken or refused."""

from msgspec.structs import replace

from simoom_system.model.alloc import Allocation
from simoom_system.model.constraints import suits
from simoom_system.scheduler.fleet import size_of
from simoom_system.scheduler.occupancy import Occupancy
from simoom_system.scheduler.plan import NodePlan, Plan
from simoom_system.scheduler.preemption import may_evict
from simoom_system.server.state import State
from simoom_system.server.write import Write


def apply_plan(write: Write, plan: Plan) -> list[str]:
    """Returns the nodes whose part was refused, stops and placements alike."""
    state = write.state
    refused = [node_id for node_id, part in plan.nodes.items() if not _passes(state, node_id, part)]
    for followup in plan.followups:
        write.put_eval(followup)
    for deployment in plan.deployments:
        write.put_deployment(deployment)
        if deployment.status == "successful":
            write.put_version(write.put_job(replace(state.jobs[deployment.job_id], stable=True)))

    accepted = [
        alloc
        for node_id, part in plan.nodes.items()
        if node_id not in refused
        for alloc in (*part.stops, *part.placements)
    ]
    for alloc in accepted:
        write.put_alloc(alloc)
    for alloc in accepted:
        if not alloc.create_index and (previous := state.allocs.get(alloc.previous_allocation)):
            write.put_alloc(replace(previous, next_allocation=alloc.id), for_agent=False)
    _evict(
        write,
        [
            each
            for node_id, part in plan.nodes.items()
            if node_id not in refused
            for each in part.evictions
        ],
    )
    return refused


def _evict(write: Write, victims: list[Allocation]) -> None:
    """Each victim's job gets an eval, to place the work again."""
    live = [victim for victim in victims if not victim.terminal]
    for victim in live:
        reason = f"Preempted by alloc ID {victim.preempted_by_allocation}"
        write.put_alloc(replace(victim, desired_status="evict", desired_description=reason))
    for job_id in dict.fromkeys(victim.job_id for victim in live):
        if job := write.state.jobs.get(job_id):
            write.evaluate(job, "preemption")


def _passes(state: State, node_id: str, part: NodePlan) -> bool:
    if not part.placements:
        return True
    node = state.nodes.get(node_id)
    if node is None or any(alloc.client_status == "lost" for alloc in part.placements):
        return False
    if node.status != "ready":
        return node.away and all(alloc.client_status == "unknown" for alloc in part.placements)
    new = [alloc for alloc in part.placements if alloc.id not in state.allocs]
    if not new:
        return True
    if not node.takes_allocs or not all(suits(node, each.spec, each.group) for each in new):
        return False
    if not all(any(may_evict(each.spec, victim) for each in new) for victim in part.evictions):
        return False
    return _has_room(state, part, new)


def _has_room(state: State, part: NodePlan, new: list[Allocation]) -> bool:
    occupancy = Occupancy()
    for alloc in part.stops:
        if not state.allocs[alloc.id].terminal:
            occupancy.reserve(alloc, -1)
    for alloc in part.evictions:
        if not state.allocs[alloc.id].client_terminal:
            occupancy.reserve(alloc, -1)
    for alloc in new:
        group = alloc.group
        if occupancy.fit(state.fleet, alloc.node_id, size_of(group), group.static_ports) is None:
            return False
        occupancy.reserve(alloc, 1)
    return True
