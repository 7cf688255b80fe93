"""Each placement is compared with the node as the server had it at that write."""

from collections.abc import Iterator
from itertools import pairwise

from simoom.checks.breaches import breach, verdict_on
from simoom.checks.built_in.placement import rules
from simoom.checks.built_in.placement.evictions import wrong_eviction
from simoom.checks.facts.constraints import DISTINCT, most_alike, why_unsuited
from simoom.checks.facts.faults import WRITE_SECONDS
from simoom.checks.facts.room import (
    alike_nodes,
    allocs_by_node,
    is_open,
    why_overfull,
)
from simoom.checks.findings import Finding
from simoom.checks.rules import BrokenRule
from simoom.checks.wanted.stopping import is_wanted
from simoom.history.history import History
from simoom.history.objects import Alloc, Job
from simoom.history.policy import GroupPolicy
from simoom.history.records import AllocChanged, NodeChanged


def misplacements(history: History) -> Iterator[Finding]:
    for node_id, allocs in history.view(allocs_by_node).items():
        residents: list[Alloc] = []
        for alloc in allocs:
            residents = [other for other in residents if not _has_left(other, alloc.first)]
            residents.append(alloc)
            if alloc.job and node_id in history.nodes:
                yield from verdict_on(alloc, _judge(history, alloc.job, alloc, residents))


def _has_left(alloc: Alloc, write: AllocChanged) -> bool:
    state = alloc.as_of(write.index) or alloc.first
    return (
        state.desired != "run"
        or state.status in ("complete", "failed")
        or bool(alloc.removed and alloc.removed.earliest <= write.at)
    )


def _judge(history: History, job: Job, alloc: Alloc, residents: list[Alloc]) -> Iterator[Finding]:
    in_place = [
        new
        for old, new in pairwise(alloc.changes)
        if old.version != new.version and is_wanted(new) and new.status != "unknown"
    ]
    for write in (alloc.first, *in_place):
        node = _as_verified(history, write)
        group = job.policy(alloc.group, write.version)
        if node is None or group is None:
            continue
        broken = _unsuited(job, node, group, write)
        if write is alloc.first:
            broken = (
                _closed(node)
                or broken
                or _not_distinct(history, job, alloc, node, group)
                or _full(history, node, residents, write)
            )
        if broken:
            rule, what = broken
            verb = "placed" if write is alloc.first else "updated in place"
            claim = f"{alloc.name} was {verb} on {alloc.node}, which {what}"
            line = write.at, f"{alloc} was {verb} on {alloc.node}"
            yield breach(history, rule, claim, write, line, of=alloc)
    yield from wrong_eviction(history, alloc)


def _as_verified(history: History, write: AllocChanged) -> NodeChanged | None:
    """Returns the node as the plan applier saw it. On Nomad a change can overtake the plan."""
    node = history.nodes[write.node_id]
    now, evaluation = node.as_of(write.index), history.evals.get(write.eval or "")
    if now is None or is_open(now) or evaluation is None or not history.header.nomad_version:
        return now
    since_the_eval = node.between(evaluation.first.index, write.index)
    lately = node.during(write.earliest - WRITE_SECONDS, write.at)
    return next((state for state in since_the_eval if is_open(state) and state in lately), now)


def _closed(node: NodeChanged) -> BrokenRule | None:
    if node.status != "ready":
        return rules.NODE_IS_OPEN, f"was {node.status}"
    return None if node.eligible else (rules.NODE_IS_OPEN, "was ineligible")


def _unsuited(
    job: Job, node: NodeChanged, group: GroupPolicy, write: AllocChanged
) -> BrokenRule | None:
    why = why_unsuited(node, job.submissions[write.version], group)
    return (rules.NODE_SUITS, f"fails its {why}") if why else None


def _not_distinct(
    history: History, job: Job, alloc: Alloc, node: NodeChanged, group: GroupPolicy
) -> BrokenRule | None:
    for rule in group.constraints:
        if rule.operator in DISTINCT:
            beside = sum(
                other.job is job
                and (other.group == alloc.group or bool(rule.whole_job))
                and (state := other.as_of(alloc.first.index)) is not None
                and is_wanted(state)
                for id in alike_nodes(history, node, rule, alloc.first.index)
                for other in history.view(allocs_by_node).get(id, ())
            )
            if beside > most_alike(rule):
                return rules.NODE_SUITS, f"fails its constraint {rule.operator}"
    return None


def _full(
    history: History, node: NodeChanged, residents: list[Alloc], write: AllocChanged
) -> BrokenRule | None:
    groups = [
        group
        for other in residents
        if other.job
        and is_wanted(state := other.as_of(write.index) or other.first)
        and (group := other.job.policy(other.group, state.version))
    ]
    why = why_overfull(history, node, groups)
    return (rules.NODE_HAS_ROOM, f"then had {why}") if why else None
