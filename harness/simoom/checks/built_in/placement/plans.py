"""What the scheduler must have seen when it chose nodes for a group.

It works on a snapshot from some time between its eval and its plan, and the history does not say
in which order it placed the allocs of one plan. So all that is known of a node is a range.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field

from simoom.checks.facts.constraints import DISTINCT, most_alike, surely_suits
from simoom.checks.facts.room import (
    alike_nodes,
    allocs_by_node,
    capacity,
    holds_resources,
    is_open,
    size_of,
    why_overfull,
)
from simoom.checks.wanted.stopping import is_wanted
from simoom.history.history import History
from simoom.history.objects import Alloc, Job
from simoom.history.policy import GroupPolicy
from simoom.history.records import EvalChanged, Gap, JobChanged, NodeChanged


@dataclass
class NodeLoad:
    """What one node held while a plan was made. `surely` and `possibly` leave out `placed`."""

    node: NodeChanged
    placed: list[Alloc] = field(default_factory=list)  # Of the group, by this plan.
    surely: list[GroupPolicy] = field(default_factory=list)  # What took room.
    possibly: list[GroupPolicy] = field(default_factory=list)
    fewest_siblings: int = 0  # Of the group.
    most_siblings: int = 0
    most_of_job: int = 0
    # Nomad's spreads may count an alloc that the plan changes once too often, or too seldom.
    recounted: int = 0


@dataclass(frozen=True)
class Plan:
    job: Job
    version: JobChanged
    group: GroupPolicy
    placed: list[Alloc]
    loads: dict[str, NodeLoad]  # By node ID.
    rivals: list[
        NodeLoad
    ]  # Those that surely could have taken one more, at every point of the plan.


def placed_together(job: Job) -> Iterator[list[Alloc]]:
    """The allocs of one group that one write placed."""
    together: dict[tuple[str, int], list[Alloc]] = {}
    for alloc in job.allocs:
        together.setdefault((alloc.group, alloc.first.index), []).append(alloc)
    return iter(together.values())


def plan_of(history: History, job: Job, placed: list[Alloc]) -> Plan | None:
    """Returns the plan behind the allocs, or None if what the scheduler saw is not certain."""
    write = placed[0].first
    evaluation = history.evals.get(write.eval or "")
    group = job.policy(write.group, write.version)
    if evaluation is None or group is None or history.header.settings.limits_disk:
        return None
    begun = evaluation.first
    versions = {state.version for state in job.between(begun.index, write.index)}
    versions |= {alloc.first.version for alloc in placed}
    if len(versions) > 1 or not _was_quiet(history, begun, placed[0]):
        return None
    loads = {}
    for node_id, node in history.nodes.items():
        if state := node.as_of(write.index):
            if (load := _load_of(history, state, begun, placed[0])) is None:
                return None
            loads[node_id] = load
    if not all(alloc.node_id in loads for alloc in placed):
        return None
    plan = Plan(job, job.submissions[write.version], group, placed, loads, [])
    plan.rivals.extend(load for load in loads.values() if _could_take_another(history, plan, load))
    return plan


def _was_quiet(history: History, begun: EvalChanged, placed: Alloc) -> bool:
    write = placed.first
    if begun.index > write.index:
        return False
    gaps = (gap for gap in history.of(Gap) if gap.of == "server")
    if any(gap.earliest <= write.at and begun.earliest <= gap.at for gap in gaps):
        return False
    if any(len(node.between(begun.index, write.index)) > 1 for node in history.nodes.values()):
        return False
    firsts = [each.first.index for each in history.allocs.values()]
    firsts += (each.first.index for each in history.nodes.values())
    return not any(begun.index < index < write.index for index in firsts)


def _load_of(
    history: History, node: NodeChanged, begun: EvalChanged, newcomer: Alloc
) -> NodeLoad | None:
    write, load = newcomer.first, NodeLoad(node)
    for alloc in history.view(allocs_by_node).get(node.id, ()):
        states = alloc.between(begun.index, write.index)
        if not states or (alloc.removed and alloc.removed.at < begun.earliest):
            continue
        is_sibling = alloc.first.job == write.job and alloc.group == write.group
        is_new = alloc.first.index == write.index
        if is_sibling and is_new:
            load.placed.append(alloc)
            continue
        load.recounted += is_sibling and states[-1].index == write.index
        if not any(map(holds_resources, states)):
            continue
        if (group := alloc.policy(write.at)) is None:
            return None
        load.possibly.append(group)
        load.most_siblings += is_sibling
        load.most_of_job += alloc.first.job == write.job
        if not is_new and all(map(is_wanted, states)) and not alloc.is_gone_by(write.at):
            load.surely.append(group)
            load.fewest_siblings += is_sibling and alloc.job is newcomer.job
    return load


def _could_take_another(history: History, plan: Plan, load: NodeLoad) -> bool:
    node, group, write = load.node, plan.group, plan.placed[0].first
    removed = history.nodes[node.id].removed
    if not is_open(node) or (removed and removed.earliest <= write.at):
        return False
    if not surely_suits(node, plan.version, group) or (
        size_of(group).cores and not capacity(history, node).cores
    ):
        return False
    if why_overfull(history, node, [*load.possibly, *[group] * (len(load.placed) + 1)]):
        return False
    return all(
        sum(
            len(other.placed)
            + (other.most_siblings if rule.whole_job is False else other.most_of_job)
            for id in alike_nodes(history, node, rule)
            if (other := plan.loads.get(id))
        )
        < most_alike(rule)
        for rule in group.constraints
        if rule.operator in DISTINCT
    )
