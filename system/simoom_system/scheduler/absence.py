"""What becomes of an alloc whose node has gone silent: `unknown`, or `lost`."""

from simoom_system.model.alloc import Allocation
from simoom_system.model.base import SECOND
from simoom_system.model.job import TaskGroup
from simoom_system.scheduler.draft import LOST, NOT_NEEDED, Draft
from simoom_system.scheduler.reschedule import reschedule_due

_LEAST_KILL_TIMEOUT = 5 * SECOND


def retire(draft: Draft, alloc: Allocation) -> None:
    """Stop an alloc whose job or group is gone, or a canary whose deployment has ended."""
    if not alloc.terminal:
        alloc = draft.stop(alloc, NOT_NEEDED)
    if alloc.fenced_until:
        alloc = draft.change(alloc, fenced_until=0)
    if not alloc.client_terminal and _is_given_up(draft, alloc):
        draft.change(alloc, client_status="lost", reconnect="none")


def mark(draft: Draft, alloc: Allocation) -> Allocation:
    if 0 < alloc.fenced_until <= draft.now:
        alloc = draft.change(alloc, fenced_until=0)
    if alloc.client_terminal:
        return alloc
    if alloc.server_terminal:
        return _mark_lost(draft, alloc) if _is_given_up(draft, alloc) else alloc
    if alloc.away:
        return _mark_again(draft, alloc)
    if not _node_is_away(draft, alloc):
        return alloc
    policy = alloc.group.disconnect
    # An alloc that the server has only seen `pending` may be running all the same, so
    # `replace = false` holds it too.
    if not policy.replace or (policy.lost_after and alloc.client_status == "running"):
        return _mark_unknown(draft, alloc)
    return _mark_lost(draft, alloc)


def _node_is_away(draft: Draft, alloc: Allocation) -> bool:
    node = draft.snapshot.fleet.nodes.get(alloc.node_id)
    return node is None or node.away


def _is_given_up(draft: Draft, stopped: Allocation) -> bool:
    """Whether to stop waiting for word that a stopped alloc has ended."""
    if stopped.client_status == "unknown" and stopped.expires_at > draft.now:
        return False
    node = draft.snapshot.fleet.nodes.get(stopped.node_id)
    if node is None or node.status == "down":
        return True
    return node.status == "disconnected" and stopped.client_status != "unknown"


def _mark_again(draft: Draft, alloc: Allocation) -> Allocation:
    """Update an `unknown` alloc. It stays so, whatever it reports, until its node is ready."""
    if alloc.reconnect == "reported" and draft.on_ready_node(alloc):
        return alloc
    if 0 < alloc.expires_at <= draft.now:
        return draft.stop(alloc, LOST, client_status="lost", reconnect="none")
    if alloc.reconnect == "reported" and _node_is_away(draft, alloc):
        return draft.change(alloc, client_status="unknown", reconnect="away")
    return alloc


def _mark_unknown(draft: Draft, alloc: Allocation) -> Allocation:
    policy = alloc.group.disconnect
    if policy.lost_after and not draft.may_delay:
        return alloc
    alloc = draft.change(
        alloc,
        client_status="unknown",
        reconnect="away",
        lived_through=alloc.reconnect != "restarting",
    )
    if policy.lost_after:
        alloc = draft.wait(alloc, "expires_at", draft.now + policy.lost_after)
    if policy.replace and (due := reschedule_due(alloc, draft.now)) is not None:
        alloc = draft.wait(alloc, "replace_at", due)
    return alloc


def _mark_lost(draft: Draft, alloc: Allocation) -> Allocation:
    if fence := _fence(alloc.group):
        if not draft.may_delay:
            return alloc
        draft.wait(alloc, "fenced_until", draft.now + fence)
    return draft.stop(alloc, LOST, client_status="lost", reconnect="none")


def _fence(group: TaskGroup) -> int:
    """Returns how long an agent out of contact may take to stop the group by itself, or 0."""
    if not group.disconnect.stop_on_client_after:
        return 0
    stopping = max(_LEAST_KILL_TIMEOUT, *(task.kill_timeout for task in group.tasks))
    return group.disconnect.stop_on_client_after + stopping
