"""An eviction needs a higher priority that had no other way to find room."""

from collections.abc import Iterator

from simoom.checks import stories
from simoom.checks.breaches import breach
from simoom.checks.built_in.placement import rules
from simoom.checks.built_in.placement.plans import plan_of
from simoom.checks.facts.faults import WRITE_SECONDS
from simoom.checks.facts.room import allocs_by_node, holds_resources, priorities, why_overfull
from simoom.checks.findings import Finding
from simoom.checks.permits.evictions import eviction
from simoom.checks.wanted.stopping import is_wanted
from simoom.history.history import History
from simoom.history.objects import Alloc
from simoom.history.records import AllocChanged


def wrong_eviction(history: History, victim: Alloc) -> Iterator[Finding]:
    if (stop := victim.stopped) is None or stop.desired != "evict":
        return
    if not eviction(history, victim, stop):
        rule, why = rules.EVICTION_IS_FOR_ROOM, "but no job of higher priority needed its room"
    elif _lower_ones_were_enough(history, victim, stop):
        rule = rules.EVICTION_TAKES_THE_LOWEST
        why = "although allocs of a lower priority held enough room"
    elif node := _node_with_room(history, victim, stop):
        rule, why = rules.EVICTION_IS_THE_LAST_RESORT, f"although {node} had room"
    else:
        return
    claim = f"{victim.name} was evicted, {why}"
    yield breach(history, rule, claim, stop, stories.stopped(victim), of=victim)


def _lower_ones_were_enough(history: History, victim: Alloc, stop: AllocChanged) -> bool:
    node = history.nodes.get(victim.node_id)
    there = node.as_of(stop.index) if node else None
    own = min(priorities(victim), default=None)
    if there is None or own is None or history.header.settings.limits_disk:
        return False
    since, staying = stop.earliest - WRITE_SECONDS, []
    for alloc in history.view(allocs_by_node)[victim.node_id]:
        lately = [state for state in alloc.during(since, stop.at) if state.index <= stop.index]
        if not any(map(holds_resources, lately)):
            continue
        was_there = alloc.first.at < since and all(
            is_wanted(s) for s in lately if s.index < stop.index
        )
        if not was_there or max(priorities(alloc), default=own) >= own:
            if (group := alloc.policy(stop.at)) is None:
                return False
            staying.append(group)
    return not why_overfull(history, there, staying)


def _node_with_room(history: History, victim: Alloc, stop: AllocChanged) -> str | None:
    neighbours = history.view(allocs_by_node)[victim.node_id]
    newcomers = [alloc for alloc in neighbours if alloc.first.index == stop.index]
    kinds = {(alloc.job, alloc.group) for alloc in newcomers}
    job, group = kinds.pop() if len(kinds) == 1 else (None, "")
    if job is None or job.per_node:
        return None
    placed = [alloc for alloc in job.groups[group] if alloc.first.index == stop.index]
    plan = plan_of(history, job, placed)
    return plan.rivals[0].node.node if plan and plan.rivals else None
