"""The last word on a plan: each node's part is checked against the state, and taken or refused."""

from msgspec.structs import replace

from simoom_system.scheduler.fleet import Size, size_of
from simoom_system.scheduler.plan import NodePlan, Plan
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
    return refused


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
    extra = Size()
    for alloc in new:
        extra = extra.plus(size_of(alloc.group))
    for alloc in part.stops:
        if not state.allocs[alloc.id].terminal:
            extra = extra.plus(size_of(alloc.group), -1)
    return node.takes_allocs and state.fleet.room(node_id).fit(extra) is not None
