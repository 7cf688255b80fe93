"""The part of the user's cluster that decides a job's drill.

Every simulated node costs time, and the hundredth spare changes nothing. So a group keeps only as
many of the nodes that suit it as leave room for the whole job after the loss of any one.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, zip_longest

from msgspec.structs import replace

from simoom.checks.facts.constraints import DISTINCT, meets, most_alike, resolve, why_unsuited
from simoom.drill.own_cluster import attributes_of
from simoom.drill.sizing import ENOUGH_TO_SPREAD_OVER, Layout, Victim
from simoom.drill.subject import DrilledJob
from simoom.history.policy import Constraint, GroupPolicy
from simoom.history.records import ClientShape, ClusterShape, JobChanged, NodeChanged, NodeOffer

_MOST_COPIES_HIT = 8
_NODES_OF_A_SYSTEM_JOB = 2


@dataclass(frozen=True)
class _Node:
    record: NodeChanged
    cpu: int
    memory: int

    @property
    def name(self) -> str:
        return self.record.node

    def holds(self, group: GroupPolicy) -> int:
        """Returns how many allocs of the group fit on the node when it is empty."""
        cpu, memory = sum(t.cpu for t in group.tasks), sum(t.memory for t in group.tasks)
        return min(self.cpu // max(cpu, 1), self.memory // max(memory, 1))


def layout_on(cluster: ClusterShape, subject: DrilledJob) -> Layout:
    """Returns a layout that hits one node at a time, since the cluster may have no spare."""
    nodes = [_node(client, cluster) for client in cluster.described]
    kept: set[str] = set()
    victim_sets: list[tuple[Victim, ...]] = []
    system_nodes, remarks = {}, []
    for group in subject.groups:
        lacks = {node.name: _what_it_lacks(node, subject, group) for node in nodes}
        suited = _best_first([node for node in nodes if not lacks[node.name]], group)
        chosen, is_ample = _enough(suited, subject, group)
        kept.update(node.name for node in chosen)
        system_nodes[group.name] = 1
        if subject.per_node or is_ample or group.count == 1 or not chosen:
            node = chosen[0].name if subject.per_node and chosen else None
            victim_sets.append((Victim(group, node=node),))
        else:  # It may matter which copy is lost.
            copies = range(min(group.count, _MOST_COPIES_HIT))
            victim_sets += [(Victim(group, copy=copy),) for copy in copies]
        if len(suited) < len(nodes) and len(suited) <= 1:
            remarks.append(f"group {group.name}: {_why_so_few(suited, lacks)}")
    # With nowhere to go, the job still needs its node pool to exist.
    pool = subject.policy.pool
    stand_by = max(cluster.described, key=lambda client: client.pool == pool)
    clients = tuple(client for client in cluster.described if client.name in kept) or (stand_by,)
    shape = replace(cluster, clients=len(clients), described=clients)
    return Layout(
        shape=shape,
        system_nodes=system_nodes,
        victim_sets=tuple(victim_sets),
        remarks=tuple(remarks),
    )


def _node(client: ClientShape, cluster: ClusterShape) -> _Node:
    cpu = (client.cpu or cluster.cpu) - client.reserved.cpu
    memory = (client.memory or cluster.memory) - client.reserved.memory
    offer = NodeOffer(
        cpu=cpu, memory=memory, attributes=attributes_of(client), host_volumes=client.host_volumes
    )
    record = NodeChanged(
        at=0.0, index=0, id=client.name, node=client.name, status="ready", offer=offer
    )
    return _Node(record, cpu, memory)


def _what_it_lacks(node: _Node, subject: DrilledJob, group: GroupPolicy) -> str | None:
    policy = subject.policy
    job = JobChanged(
        at=0.0,
        index=0,
        id=subject.entry.id,
        created=0,
        version=0,
        kind=policy.kind,
        status="pending",
        datacenters=policy.datacenters,
        pool=policy.pool or "default",
    )
    lacks = why_unsuited(node.record, job, group)
    return lacks or (None if node.holds(group) else "CPU or memory")


def _why_so_few(suited: list[_Node], lacks: dict[str, str | None]) -> str:
    reasons = Counter(filter(None, lacks.values())).most_common()
    why = "; ".join(f"{count} ruled out by its {reason}" for reason, count in reasons)
    who = f"only {suited[0].name} can run it" if suited else "no node can run it"
    return f"{who} ({why})"


def _best_first(nodes: list[_Node], group: GroupPolicy) -> list[_Node]:
    """Orders nodes by affinity and room, alternating between the values of the group's spreads."""

    def liking(node: _Node) -> tuple[int, int]:
        liked = sum(each.weight for each in group.affinities if meets(node.record, each.rule))
        return liked, node.holds(group)

    ranked = sorted(nodes, key=liking, reverse=True)
    places = _by_value(ranked, [spread.attribute for spread in group.spreads])
    return [node for node in chain.from_iterable(zip_longest(*places)) if node]


def _by_value(nodes: list[_Node], attributes: list[str]) -> list[list[_Node]]:
    alike: dict[tuple[str | None, ...], list[_Node]] = {}
    for node in nodes:
        alike.setdefault(tuple(resolve(node.record, each) for each in attributes), []).append(node)
    return list(alike.values())


def _enough(
    nodes: list[_Node], subject: DrilledJob, group: GroupPolicy
) -> tuple[list[_Node], bool]:
    """Returns the nodes to keep, and whether they surely hold the job after any one loss."""
    if subject.per_node:
        return nodes[:_NODES_OF_A_SYSTEM_JOB], True
    groups = subject.groups
    copies = sum(each.count + (each.update.canary if each.update else 0) for each in groups)
    if rules := [rule for rule in group.constraints if rule.operator == "distinct_property"]:
        return list(_with_distinct_values(nodes, copies, rules)), False
    is_alone = group.static_ports or any(rule.operator in DISTINCT for rule in group.constraints)
    room: list[int] = []
    for node in nodes:
        # The job's largest group is the measure, since the others may get there first.
        room.append(1 if is_alone else max(1, min(map(node.holds, groups))))
        if len(room) > min(group.count, ENOUGH_TO_SPREAD_OVER) and sum(room) - max(room) >= copies:
            return nodes[: len(room)], True
    return nodes, False


def _with_distinct_values(
    nodes: list[_Node], copies: int, rules: list[Constraint]
) -> Iterator[_Node]:
    """Yields enough nodes to leave a spare value, and a spare node with each value."""
    places = _by_value(nodes, [rule.attribute for rule in rules])
    for place in places[: copies + 1] if len(rules) == 1 else places:
        yield from place[: min(copies, *map(most_alike, rules)) + 1]
