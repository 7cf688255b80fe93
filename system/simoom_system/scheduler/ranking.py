"""Finding the best node for an alloc without scoring them all.

A node's score is at most its fit, and nodes with the same room have the same fit. So a heap holds
one entry for each kind of room, and a node is taken out of it and scored only when that kind
comes to the top. Affinities and spreads can raise a score above the fit, so a group that has any
is ranked by `PreferringRanking`, which looks at every node.
"""

import heapq
from collections import Counter
from collections.abc import Iterator
from itertools import count
from operator import itemgetter

from simoom_system.model.constraints import group_constraints, resolve, suits
from simoom_system.model.evaluation import PlacementFailure
from simoom_system.model.job import Job, TaskGroup
from simoom_system.scheduler.fleet import Fleet, size_of
from simoom_system.scheduler.occupancy import Occupancy
from simoom_system.scheduler.preferences import Preferences, has_preferences


def ranking_for(fleet: Fleet, occupancy: Occupancy, job: Job, group: TaskGroup) -> "Ranking":
    kind = PreferringRanking if has_preferences(job, group) else Ranking
    return kind(fleet, occupancy, job, group)


class Ranking:
    """The nodes in the order of their scores for one group."""

    def __init__(self, fleet: Fleet, occupancy: Occupancy, job: Job, group: TaskGroup) -> None:
        self._fleet = fleet
        self._occupancy = occupancy
        self._job = job
        self._group = group
        self._size = size_of(group)
        self._ports = group.static_ports
        self._siblings = occupancy.of_group[group.name]
        self._distinct = [
            (constraint, neighbours)
            for constraints, neighbours in (
                (job.constraints, occupancy.of_job),
                (group_constraints(group), self._siblings),
            )
            for constraint in constraints
            if constraint.operand.startswith("distinct_") and constraint.r_target != "false"
        ]
        self._suits: dict[str, bool] = {}
        self._ties = count()
        # Minus the score; whether it is a kind of room, which a node of equal score precedes.
        self._heap: list[tuple[float, bool, int, str | Iterator[str]]] = []
        self._line_up()

    def _line_up(self) -> None:
        for room, node_ids in self._fleet.open_by_room.items():
            if (fit := room.fit(self._size)) is not None:
                heapq.heappush(self._heap, (-fit, True, next(self._ties), iter(node_ids)))
        for node_id in self._occupancy.extra:
            self.rescore(node_id)

    def score(self, node_id: str, *, penalised: bool = False) -> float | None:
        """Returns the node's score, or None if it cannot take the alloc."""
        terms = self._terms(node_id, penalised) if self.allows(node_id) else None
        return _mean(terms) if terms else None

    def _terms(self, node_id: str, penalised: bool) -> list[float] | None:
        if (fit := self._occupancy.fit(self._fleet, node_id, self._size, self._ports)) is None:
            return None
        terms = [fit]
        if siblings := self._siblings[node_id]:
            terms.append(-(siblings + 1) / max(self._group.count, 1))
        if penalised:
            terms.append(-1)
        return terms

    def rescore(self, node_id: str) -> None:
        """Call this when the plan has changed what is on a node."""
        if (score := self.score(node_id)) is not None:
            heapq.heappush(self._heap, (-score, False, next(self._ties), node_id))

    def best(self, *, but_not: str = "") -> tuple[float, str] | None:
        """Returns the best score and node. `but_not` drops out until it is rescored."""
        while self._heap:
            minus_score, _, _, entry = self._heap[0]
            if not isinstance(entry, str):
                if (node_id := next(entry, None)) is None:
                    heapq.heappop(self._heap)
                elif node_id not in self._occupancy.extra:
                    self.rescore(node_id)
            elif entry != but_not and self.score(entry) == -minus_score:
                return -minus_score, entry
            else:
                heapq.heappop(self._heap)
        return None

    def failure(self) -> PlacementFailure:
        node_ids = [node_id for nodes in self._fleet.open_by_room.values() for node_id in nodes]
        allowed = sum(map(self.allows, node_ids))
        return PlacementFailure(
            nodes_evaluated=len(node_ids),
            nodes_filtered=len(node_ids) - allowed,
            nodes_exhausted=allowed,
        )

    def _is_suited(self, node_id: str) -> bool:
        if node_id not in self._suits:
            node = self._fleet.nodes.get(node_id)
            self._suits[node_id] = (
                node is not None and node.takes_allocs and suits(node, self._job, self._group)
            )
        return self._suits[node_id]

    def allows(self, node_id: str) -> bool:
        """Whether nothing but a lack of room could keep the alloc off the node."""
        return self._is_suited(node_id) and all(
            not neighbours[node_id]
            if constraint.operand == "distinct_hosts"
            else self._sharing(node_id, constraint.l_target, neighbours)
            < int(constraint.r_target or 1)
            for constraint, neighbours in self._distinct
        )

    def _sharing(self, node_id: str, target: str, neighbours: Counter[str]) -> int:
        """How many allocs are on nodes with this node's value of a property."""
        nodes = self._fleet.nodes
        value = resolve(target, nodes[node_id])
        return sum(
            number
            for other, number in neighbours.items()
            if other in nodes and resolve(target, nodes[other]) == value
        )


class PreferringRanking(Ranking):
    """For affinities and spreads. Each placement changes every node's spread term."""

    def _line_up(self) -> None:
        self._preferences = Preferences(self._fleet.nodes, self._job, self._group)
        self._kept: dict[str, list[float] | None] = {}
        for node_id in self._fleet.nodes:
            self.rescore(node_id)

    def _terms(self, node_id: str, penalised: bool) -> list[float] | None:
        terms = super()._terms(node_id, penalised)
        return terms and terms + self._preferences.affinity_terms(node_id)

    def score(self, node_id: str, *, penalised: bool = False) -> float | None:
        terms = self._terms(node_id, penalised) if self.allows(node_id) else None
        return (
            _mean(terms, self._preferences.spread_term(self._siblings)(node_id)) if terms else None
        )

    def rescore(self, node_id: str) -> None:
        if self._is_suited(node_id):
            self._kept[node_id] = self._terms(node_id, penalised=False)

    def best(self, *, but_not: str = "") -> tuple[float, str] | None:
        spread = self._preferences.spread_term(self._siblings)
        scored = [
            (_mean(terms, spread(node_id)), node_id)
            for node_id, terms in self._kept.items()
            if terms and node_id != but_not
        ]
        scored.sort(key=itemgetter(0), reverse=True)
        return next((each for each in scored if self.allows(each[1])), None)


def _mean(terms: list[float], unless_zero: float = 0.0) -> float:
    return round((sum(terms) + unless_zero) / (len(terms) + bool(unless_zero)), 6)
