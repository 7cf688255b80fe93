"""Why an alloc has no replacement, in an operator's words."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from msgspec.structs import replace

from simoom.durations import format_duration
from simoom.jobspec.placement import describe_rule
from simoom_system.model.alloc import Allocation
from simoom_system.model.base import SECOND
from simoom_system.model.constraints import group_constraints, holds, resolve, suits
from simoom_system.model.job import Constraint, Job, TaskGroup
from simoom_system.model.node import Node
from simoom_system.scheduler.fleet import size_of
from simoom_system.server.state import State

# Rules that stand for something else which the job asks for.
_IMPLIED = {
    r"\$\{attr\.driver\.([\w-]+)\}": r"has the driver \1",
    r"\$\{attr\.host_volume\.(.+)\.read_only\}": r"lets it write to the host volume \1",
    r"\$\{attr\.reserved_ports\}": "leaves its static ports unreserved",
    r"\$\{attr\.disk_mb\}": "has enough disk space",
    r"\$\{attr\.cpu\.numcores\}": "has enough cores",
    r"\$\{attr\.unique\.node\.(id|name)\}": r"meets its constraint on ${node.unique.\1}",
}


class _Need(NamedTuple):
    what: str  # Completes "no node ...".
    is_met_by: Callable[[Node], bool]


def held_by_policy(alloc: Allocation, now: int) -> str | None:
    """What makes the scheduler wait with the replacement of an alloc on a lost node."""
    policy = alloc.group.disconnect
    if alloc.fenced_until:
        wait = _duration(policy.stop_on_client_after or 0)
        return f"its disconnect policy waits for stop_on_client_after ({wait})"
    if not alloc.away or alloc.next_allocation or 0 < alloc.replace_at <= now:
        return None
    until = f" until lost_after ({_duration(policy.lost_after)}) is over" * bool(policy.lost_after)
    if not policy.replace:
        return f"its disconnect policy (replace = false) allows no replacement{until}"
    if not alloc.replace_at:
        return f"its reschedule policy allows no replacement{until}"
    assert alloc.group.reschedule_policy
    delay = _duration(min(alloc.group.reschedule_policy.delay, policy.lost_after))
    return f"its reschedule policy delays the replacement by {delay}"


def no_place(state: State, job: Job, group: TaskGroup, noun: str) -> str:
    """The need that no node meets or, if each is met somewhere, the one that ends the search."""
    nodes = [node for node in state.nodes.values() if node.status == "ready"]
    if not nodes:
        return f"there is no {noun}"
    fixed = list(_fixed_needs(job, group))
    for need in fixed:
        if not any(map(need.is_met_by, nodes)):
            return f"no {noun} {need.what}"
    left = nodes
    for need in (*fixed, *_present_needs(state, job, group)):
        among = noun.replace("node", "suitable node") if len(left) < len(nodes) else noun
        if not (left := list(filter(need.is_met_by, left))):
            return f"no {among} {need.what}"
    return f"a {job.type} job's alloc does not move to another node"


def _fixed_needs(job: Job, group: TaskGroup) -> Iterator[_Need]:
    bare_job, bare_group = replace(job, constraints=()), TaskGroup(name=group.name, tasks=())
    in_pool = partial(suits, job=replace(bare_job, datacenters=("*",)), group=bare_group)
    yield _Need(f"is in the node pool {job.node_pool}", in_pool)
    in_datacenter = partial(suits, job=replace(bare_job, node_pool="all"), group=bare_group)
    yield _Need(f"is in the datacenter {' or '.join(job.datacenters)}", in_datacenter)
    for volume in group.volumes.values():
        yield _Need(f"has the host volume {volume.source}", partial(_has_volume, volume.source))
    for rule in (*job.constraints, *group_constraints(group)):
        yield _Need(_meeting(rule), partial(holds, rule))


def _has_volume(source: str, node: Node) -> bool:
    return source in node.host_volumes


def _meeting(rule: Constraint) -> str:
    for pattern, words in _IMPLIED.items():
        if found := re.fullmatch(pattern, rule.l_target):
            return found.expand(words)
    return f"meets its constraint {describe_rule({'LTarget': rule.l_target})}"


def _present_needs(state: State, job: Job, group: TaskGroup) -> Iterator[_Need]:
    yield _Need("is eligible", lambda node: node.takes_allocs)
    of_job = [alloc for alloc in state.allocs_by_job.of(job.id) if not alloc.terminal]
    of_group = [alloc for alloc in of_job if alloc.task_group == group.name]
    for rules, allocs in ((job.constraints, of_job), (group_constraints(group), of_group)):
        taken = [state.nodes[alloc.node_id] for alloc in allocs]
        for rule in rules:
            if rule.operand == "distinct_hosts":
                words = "is without a copy of it, as distinct_hosts asks"
                yield _distinct(words, "${node.unique.id}", 1, taken)
            elif rule.operand == "distinct_property":
                words = f"is allowed by distinct_property on {rule.l_target}"
                yield _distinct(words, rule.l_target, int(rule.r_target or 1), taken)
    for port in group.static_ports:
        yield _Need(f"has the port {port} free", partial(_is_free, state, port))
    size = size_of(group)
    yield _Need(
        f"has room for {size.cpu} MHz and {size.memory} MB",
        lambda node: state.fleet.room(node.id).fit(size) is not None,
    )


def _distinct(what: str, target: str, most: int, taken: list[Node]) -> _Need:
    used = Counter(resolve(target, node) for node in taken)
    return _Need(what, lambda node: used[resolve(target, node)] < most)


def _is_free(state: State, port: int, node: Node) -> bool:
    return not state.fleet.ports[node.id, port]


def _duration(nanoseconds: int) -> str:
    return format_duration(nanoseconds / SECOND)
