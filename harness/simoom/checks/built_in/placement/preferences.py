"""Affinities and spreads are soft, so a placement is wrong only if no order of events explains it.

Of the allocs that one plan put on some set of nodes, one came last, and saw all the others there.
If whichever it was passed over a better node, the plan is wrong. The sets that are tried are each
node alone, and the nodes that a spread does not tell apart.
"""

from collections.abc import Iterator
from typing import NamedTuple

from simoom.checks.breaches import breach
from simoom.checks.built_in.placement import rules, scores
from simoom.checks.built_in.placement.plans import NodeLoad, Plan, placed_together, plan_of
from simoom.checks.built_in.placement.scores import Range, Term, mean_of
from simoom.checks.facts.constraints import resolve
from simoom.checks.facts.releases import server_is_before
from simoom.checks.facts.room import capacity, on_node, size_of, total
from simoom.checks.findings import Finding
from simoom.checks.rules import Rule
from simoom.history.history import History
from simoom.history.objects import Job
from simoom.history.policy import GroupPolicy

_MOST_NODES_SCORED = 100  # Of a larger cluster, Nomad scores a random part.
_MARGIN = 0.005


class _Terms(NamedTuple):
    fit: Term
    against: list[Term]  # For siblings on the node, and for a predecessor that failed there.
    affinity: list[Term]
    spread: list[Term]

    def score(self, *, packs: bool, drops_zero: bool) -> Range:
        fit = self.fit if packs else Term(1 - self.fit.high, 1 - self.fit.low)
        affinity = [
            each._replace(is_sure=not (drops_zero and each.low <= 0 <= each.high))
            for each in self.affinity
        ]
        return mean_of([fit, *self.against, *affinity, *self.spread])


def ignored_preferences(history: History, job: Job) -> Iterator[Finding]:
    groups = (group for version in job.versions.values() for group in version.values())
    if job.per_node or not any(map(_can_be_judged, groups)):
        return
    for placed in placed_together(job):
        group = job.policy(placed[0].group, placed[0].first.version)
        if group and group.ephemeral_disk and any(alloc.turn for alloc in placed):
            continue  # It goes where its data is.
        plan = plan_of(history, job, placed) if group and _can_be_judged(group) else None
        if plan and len(plan.loads) <= _MOST_NODES_SCORED and (found := _judge(history, plan)):
            yield found
            return


def _can_be_judged(group: GroupPolicy) -> bool:
    attributes = {spread.attribute for spread in group.spreads}
    values = (value for spread in group.spreads for value, _ in spread.targets)
    is_plain = len(attributes) == len(group.spreads) and "*" not in values
    return is_plain and bool(group.affinities or group.spreads)


def _judge(history: History, plan: Plan) -> Finding | None:
    for chosen in _sets(plan) if plan.rivals else ():
        passed_over = []
        for last in chosen:
            if (found := _better(history, plan, chosen, last)) is None:
                break
            passed_over.append(found)
        else:
            (rule, rival), alloc = passed_over[-1], chosen[-1].placed[-1]
            kind = "affinities" if rule is rules.AFFINITY_COUNTS else "spreads"
            claim = f"{alloc.name} was placed on {alloc.node}, against its {kind}"
            lines = (
                (alloc.first.at, f"{rival.node.node} was open, had room, and scored higher"),
                (alloc.first.at, f"{alloc} was placed on {alloc.node}"),
            )
            return breach(history, rule, claim, alloc.first, *lines, of=alloc)
    return None


def _sets(plan: Plan) -> Iterator[list[NodeLoad]]:
    chosen = [load for load in plan.loads.values() if load.placed]
    yield from ([load] for load in chosen)
    for spread in plan.group.spreads:
        alike: dict[str | None, list[NodeLoad]] = {}
        for load in chosen:
            alike.setdefault(resolve(load.node, spread.attribute), []).append(load)
        yield from (loads for loads in alike.values() if len(loads) > 1)


def _better(
    history: History, plan: Plan, chosen: list[NodeLoad], last: NodeLoad
) -> tuple[Rule, NodeLoad] | None:
    """Returns a node that surely scored higher than `last`, if that got the set's last alloc."""
    new = {id: Range(0, len(load.placed)) for id, load in plan.loads.items()}
    for load in chosen:
        done = len(load.placed) - (load is last)
        new[load.node.id] = Range(done, done)
    used = [_used(plan, spread.attribute, new) for spread in plan.group.spreads]
    own = _terms(history, plan, last, new[last.node.id], used)
    for rival in plan.rivals:
        other = _terms(history, plan, rival, new[rival.node.id], used)
        if (rule := _preferred_by(other, own)) and _outscores(history, other, own):
            return rule, rival
    return None


def _used(plan: Plan, attribute: str, new: dict[str, Range]) -> dict[str, Range]:
    used: dict[str, Range] = {}
    for id, load in plan.loads.items():
        if (value := resolve(load.node, attribute)) is not None:
            low, high = used.get(value, Range(0, 0))
            used[value] = Range(
                low + load.fewest_siblings + new[id].low - load.recounted,
                high + load.most_siblings + new[id].high + load.recounted,
            )
    return {value: Range(max(0, low), high) for value, (low, high) in used.items()}


def _terms(
    history: History, plan: Plan, load: NodeLoad, new: Range, used: list[dict[str, Range]]
) -> _Terms:
    group, node = plan.group, load.node
    least = total(map(size_of, [*load.surely, *[group] * int(new.low + 1)]))
    most = total(map(size_of, [*load.possibly, *[group] * int(new.high + 1)]))
    siblings = Range(load.fewest_siblings + new.low, load.most_siblings + new.high)
    against = scores.crowding(siblings, group.count)
    if any(old.node_id == node.id for each in plan.placed for old in each.slot[: each.turn]):
        against.append(Term(-1.0, -1.0, is_sure=False))
    boosts = [
        scores.boost(group, spread, resolve(node, spread.attribute), of_spread)
        for spread, of_spread in zip(group.spreads, used, strict=True)
    ]
    return _Terms(
        scores.fit(capacity(history, node), on_node(node, least), on_node(node, most)),
        against,
        scores.affinity(node, group),
        scores.spreading(boosts) if boosts else [],
    )


def _preferred_by(rival: _Terms, own: _Terms) -> Rule | None:
    if own.affinity and rival.affinity[0].low > own.affinity[0].high:
        return rules.AFFINITY_COUNTS
    if own.spread and rival.spread[0].low > own.spread[0].high:
        return rules.SPREAD_COUNTS
    return None


def _outscores(history: History, rival: _Terms, own: _Terms) -> bool:
    """Whether the rival surely scores higher, under either scheduler algorithm.

    https://github.com/hashicorp/nomad/issues/25621
    """
    is_tie = rival._replace(affinity=[]) == own._replace(affinity=[])
    drops_zero = not is_tie and server_is_before(history, 1, 11)
    return all(
        rival.score(packs=packs, drops_zero=drops_zero).low
        > own.score(packs=packs, drops_zero=drops_zero).high + _MARGIN
        for packs in (True, False)
    )
