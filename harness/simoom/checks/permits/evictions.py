"""When an alloc may be evicted: for a job of clearly higher priority, and for room."""

from simoom.checks.facts.faults import WRITE_SECONDS
from simoom.checks.facts.room import (
    LEAST_PRIORITY_GAP,
    allocs_by_node,
    holds_resources,
    why_overfull,
)
from simoom.checks.permits.permit import Cause, Permit
from simoom.history.history import History
from simoom.history.objects import Alloc
from simoom.history.policy import GroupPolicy
from simoom.history.records import AllocChanged


def eviction(history: History, victim: Alloc, stop: AllocChanged) -> Permit | None:
    neighbours = history.view(allocs_by_node)[victim.node_id]
    newcomers = [
        alloc
        for alloc in neighbours
        if alloc.first.earliest <= stop.at
        and stop.earliest <= alloc.first.at
        and _outranks(history, alloc, victim, stop)
    ]
    if not newcomers or not _was_full(history, neighbours, victim, stop):
        return None
    return Permit(Cause.EVICTION, stop.earliest, f"{newcomers[0]} needed its room")


def took_the_room_of(history: History, newcomer: Alloc, victim: Alloc) -> bool:
    """Whether the newcomer evicted the victim, or could have, had that not been stopping."""
    stop, placed = victim.stopped, newcomer.first
    if stop is None or stop.index > placed.index:
        return False
    if (stop.desired, stop.index) == ("evict", placed.index):
        return True
    state = victim.as_of(placed.index)
    is_stopping = state is not None and holds_resources(state)
    has_priority = newcomer.job is not None and newcomer.job.first.priority is not None
    return is_stopping and has_priority and _outranks(history, newcomer, victim, placed)


def _outranks(history: History, newcomer: Alloc, victim: Alloc, stop: AllocChanged) -> bool:
    if newcomer.job is None or victim.job is None or newcomer.job is victim.job:
        return False
    high = (newcomer.job.as_of(stop.index) or newcomer.job.first).priority
    lows = [state.priority for state in victim.job.between(victim.first.index, stop.index)]
    if high is None:  # Format 1 has neither priorities nor settings.
        return True
    may_evict = newcomer.job.kind in history.header.settings.preempting
    return may_evict and any(low is None or high - low >= LEAST_PRIORITY_GAP for low in lows)


def _was_full(history: History, neighbours: list[Alloc], victim: Alloc, stop: AllocChanged) -> bool:
    """Whether the node lacked room with even one of the evicted allocs left on it."""
    node = history.nodes.get(victim.node_id)
    there = node.as_of(stop.index) if node else None
    if there is None or there.offer is None or history.header.settings.limits_disk:
        return True
    staying: list[GroupPolicy] = []
    victims: list[GroupPolicy] = []
    for alloc in neighbours:
        lately = alloc.during(stop.earliest - WRITE_SECONDS, stop.at)
        if any(map(holds_resources, lately)) and (group := alloc.policy(stop.at)):
            is_victim = alloc.stopped and (alloc.stopped.index, alloc.stopped.desired) == (
                stop.index,
                "evict",
            )
            (victims if is_victim else staying).append(group)
    return any(why_overfull(history, there, [*staying, group]) for group in victims)
