"""What a group's affinities and spreads add to the score of a node."""

from collections import Counter
from collections.abc import Callable, Mapping

from simoom_system.model.constraints import holds, resolve
from simoom_system.model.job import Job, Spread, TaskGroup
from simoom_system.model.node import Node

_WORST = -1.0
_THE_REST = "*"  # As a target, every value that no other names.

Boosts = Callable[[str | None], float]  # For a node, by its value of a spread's attribute.


def has_preferences(job: Job, group: TaskGroup) -> bool:
    of_tasks = any(task.affinities for task in group.tasks)
    return bool(job.affinities or job.spreads or group.affinities or group.spreads or of_tasks)


class Preferences:
    def __init__(self, nodes: Mapping[str, Node], job: Job, group: TaskGroup) -> None:
        self._nodes = nodes
        self._count = group.count
        of_tasks = (each for task in group.tasks for each in task.affinities)
        self._affinities = (*job.affinities, *group.affinities, *of_tasks)
        self._spreads = (*job.spreads, *group.spreads)
        self._values: dict[str, tuple[str | None, ...]] = {}

    def affinity_terms(self, node_id: str) -> list[float]:
        """Returns the node's term. If none matches it is 0: no term would beat a weak match.

        https://github.com/hashicorp/nomad/issues/25621
        """
        if not self._affinities:
            return []
        matched = sum(each.weight for each in self._affinities if holds(each, self._nodes[node_id]))
        return [matched / sum(abs(each.weight) for each in self._affinities)]

    def spread_term(self, siblings: Mapping[str, int]) -> Callable[[str], float]:
        """Returns a function from a node's ID to its spread term, in which 0 means none."""
        boosts = [self._boosts(position, siblings) for position in range(len(self._spreads))]
        terms: dict[tuple[str | None, ...], float] = {}

        def term(node_id: str) -> float:
            if (values := self._values_of(node_id)) not in terms:
                terms[values] = sum(of(value) for of, value in zip(boosts, values, strict=True))
            return terms[values]

        return term

    def _values_of(self, node_id: str) -> tuple[str | None, ...]:
        if node_id not in self._values:
            node = self._nodes[node_id]
            self._values[node_id] = tuple(resolve(each.attribute, node) for each in self._spreads)
        return self._values[node_id]

    def _boosts(self, position: int, siblings: Mapping[str, int]) -> Boosts:
        used: Counter[str] = Counter()
        for node_id, number in siblings.items():
            is_there = number and node_id in self._nodes
            if is_there and (value := self._values_of(node_id)[position]) is not None:
                used[value] += number
        spread = self._spreads[position]
        return self._towards_targets(spread, used) if spread.spread_target else _evenly(used)

    def _towards_targets(self, spread: Spread, used: Counter[str]) -> Boosts:
        """The share of its target that a value would still lack, by the spread's weight."""
        percents = {target.value: target.percent for target in spread.spread_target}
        rest = 100 - sum(percents.values()) or percents.get(_THE_REST, 0)
        weight = spread.weight / sum(each.weight for each in self._spreads)

        def boost(value: str | None) -> float:
            if value is None or not (wanted := percents.get(value, rest) * self._count / 100):
                return _WORST
            return (wanted - used[value] - 1) / wanted * weight

        return boost


def _evenly(used: Counter[str]) -> Boosts:
    """Returns a value's spread term, against the least used value that has an alloc."""
    least, most = min(used.values(), default=0), max(used.values(), default=0)

    def boost(value: str | None) -> float:
        if value is None:
            return _WORST
        if not used:
            return 0.0
        if used[value] != least:
            return (least - used[value]) / least
        return (most - least) / least if most > least else _WORST

    return boost
