"""A cluster with enough room that a lack of it never decides a drill."""

from dataclasses import dataclass

from simoom.drill.pace import Pace
from simoom.drill.subject import DrilledJob
from simoom.errors import BadInput
from simoom.history.policy import GroupPolicy
from simoom.history.records import ClusterShape
from simoom.scenario.limits import MAX_WHOLE_NUMBER

ENOUGH_TO_SPREAD_OVER = 3


@dataclass(frozen=True)
class Victim:
    """The alloc of a group that a fault hits: any, unless its number or its node is given."""

    group: GroupPolicy
    copy: int | None = None
    node: str | None = None


@dataclass(frozen=True, kw_only=True)
class Layout:
    shape: ClusterShape
    victim_sets: tuple[tuple[Victim, ...], ...]  # A run for each, which hits all of its victims.
    system_nodes: dict[str, int]  # On how many nodes each group of a system job surely runs.
    # Closed until the job is up. The fault hits a node of each group, and these stay clear.
    spares: tuple[str, ...] = ()
    remarks: tuple[str, ...] = ()


def layout_for(subject: DrilledJob, pace: Pace) -> Layout:
    groups = subject.groups
    working = 1 if subject.per_node else max(_working_clients(subject), subject.pinned_nodes)
    clients = working + min(len(groups), working)
    # Any one node can take all that may land on it, so no placement can strand another.
    copies = [1 if subject.per_node or _keeps_apart(group) else group.count for group in groups]
    tasks = [(n, task) for n, group in zip(copies, groups, strict=True) for task in group.tasks]
    usual = ClusterShape()
    shape = ClusterShape(
        clients=clients,
        cpu=max(usual.cpu, sum(n * task.cpu for n, task in tasks)),
        memory=max(usual.memory, sum(n * task.memory for n, task in tasks)),
        heartbeat=pace.heartbeat,
        heartbeat_grace=pace.heartbeat_grace,
    )
    if max(shape.cpu, shape.memory) > MAX_WHOLE_NUMBER:
        raise BadInput(
            f"the job asks for more than a client can have, {MAX_WHOLE_NUMBER} MHz or MB"
        )
    one_victim = subject.per_node or len(groups) == 1
    node = shape.client_names[0] if subject.per_node else None
    return Layout(
        shape=shape,
        victim_sets=(tuple(Victim(group, node=node) for group in groups),),
        system_nodes={group.name: clients for group in groups},
        spares=() if one_victim else tuple(shape.client_names[working:]),
    )


def _keeps_apart(group: GroupPolicy) -> bool:
    return any(rule.operator == "distinct_hosts" for rule in group.constraints)


def _working_clients(subject: DrilledJob) -> int:
    rules = subject.entry.job.get("Constraints", ())
    if any(rule["Operand"] == "distinct_hosts" for rule in rules):
        return sum(group.count for group in subject.groups)
    return max(
        group.count if _keeps_apart(group) else min(group.count, ENOUGH_TO_SPREAD_OVER)
        for group in subject.groups
    )
