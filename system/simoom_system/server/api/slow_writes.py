"""The PUT and POST routes that are more than one write, and wait for their own outcome."""

from collections.abc import Awaitable, Callable

from simoom_system import wire
from simoom_system.server import snapshots
from simoom_system.server.api.call import LEADERSHIP_LOST, ApiError, Call


async def _restart_alloc(call: Call) -> object:
    alloc = call.find("alloc", call.state.allocs)
    request = call.body(wire.RestartRequest) if call.request.body else wire.RestartRequest()
    node = call.state.nodes.get(alloc.node_id)
    if node is None or node.away:
        raise ApiError(404, "No path to node")
    if request.task_name and all(task.name != request.task_name for task in alloc.group.tasks):
        raise ApiError(404, f"Could not find task runner for task: {request.task_name}")
    order = wire.Restart(call.store.new_id(), alloc.id, request)
    if problem := await call.term.agents.orders.give(node.id, order):
        raise ApiError(500, problem)
    return {}


async def _restore_snapshot(call: Call) -> object:
    is_alone = len(call.config.servers) == 1
    try:
        stands = await snapshots.restore(call.store, call.request.body, is_alone=is_alone)
    except snapshots.UnusableSnapshot as error:
        raise ApiError(400, str(error)) from None
    if not stands:
        raise ApiError(500, LEADERSHIP_LOST)
    return None


SLOW_WRITES: dict[str, Callable[[Call], Awaitable[object]]] = {
    "client/allocation/:id/restart": _restart_alloc,
    "operator/snapshot": _restore_snapshot,
}
