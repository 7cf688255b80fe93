"""Turning requests into allocs on nodes."""

from msgspec.structs import replace

from simoom_system.model.alloc import Allocation, DeploymentStatus, Metrics, NodeScore
from simoom_system.scheduler.draft import Draft, Request
from simoom_system.scheduler.occupancy import Occupancy
from simoom_system.scheduler.preemption import harm, victims_on
from simoom_system.scheduler.ranking import Ranking, ranking_for
from simoom_system.scheduler.reschedule import tracker_after


def place(draft: Draft) -> None:
    if not draft.requests:
        return
    occupancy = _occupancy(draft)
    batches: dict[tuple[str, int], list[Request]] = {}
    for request in draft.requests:
        batches.setdefault((request.group.name, request.job.version), []).append(request)
    for requests in batches.values():
        job, group = requests[0].job, requests[0].group
        ranking = ranking_for(draft.snapshot.fleet, occupancy, job, group)
        if unplaced := sum(not _place_one(draft, occupancy, ranking, each) for each in requests):
            failure = replace(ranking.failure(), coalesced_failures=unplaced - 1)
            draft.plan.unplaced[group.name] = failure


class NodePlacer:
    """Places requests that name their node, for a caller that must first know what fits."""

    def __init__(self, draft: Draft) -> None:
        self._draft = draft
        self._occupancy = _occupancy(draft)
        self._rankings: dict[tuple[str, int], Ranking] = {}
        self._refusals: dict[str, set[str]] = {}

    def fits(self, request: Request) -> bool:
        """Whether the request fits on its node. If not, the eval is left blocked."""
        ranking, leaving = self._ranking(request), _leaving(request)
        if leaving:
            self._occupancy.occupy(leaving, -1)
        fits = ranking.score(request.node_id) is not None or bool(
            _victims(self._draft, self._occupancy, ranking, request)
        )
        if leaving:
            self._occupancy.occupy(leaving, 1)
        if not fits:
            name, unplaced = request.group.name, self._draft.plan.unplaced
            refusals = self._refusals.setdefault(name, set())
            refusals.add(request.node_id)
            failure = unplaced.get(name) or ranking.failure()
            unplaced[name] = replace(failure, coalesced_failures=len(refusals) - 1)
        return fits

    def place(self, request: Request) -> None:
        placed = _place_one(self._draft, self._occupancy, self._ranking(request), request)
        assert placed, "the caller has asked whether it fits"

    def _ranking(self, request: Request) -> Ranking:
        key = request.group.name, request.job.version
        if key not in self._rankings:
            fleet = self._draft.snapshot.fleet
            self._rankings[key] = ranking_for(fleet, self._occupancy, request.job, request.group)
        return self._rankings[key]


def _occupancy(draft: Draft) -> Occupancy:
    occupancy = Occupancy()
    for alloc in draft.snapshot.allocs:
        if alloc.terminal:
            continue
        if draft.latest(alloc).terminal:
            occupancy.reserve(alloc, -1)
        else:
            occupancy.count(alloc, 1)
    return occupancy


def _leaving(request: Request) -> Allocation | None:
    """Returns the live alloc that stops if the request is placed."""
    previous = request.previous
    return previous if previous and request.stops_previous and not previous.terminal else None


def _place_one(draft: Draft, occupancy: Occupancy, ranking: Ranking, request: Request) -> bool:
    previous, leaving = request.previous, _leaving(request)
    if leaving:
        occupancy.occupy(leaving, -1)
    choice = _choose(ranking, request)
    victims = [] if choice else _victims(draft, occupancy, ranking, request)
    for victim in victims:
        occupancy.reserve(victim, -1)
    if victims and (score := ranking.score(victims[0].node_id)) is not None:
        choice = score, victims[0].node_id
    if choice:
        alloc = _new_alloc(draft, request, *choice, victims)
        part = draft.plan.on(alloc.node_id)
        part.placements.append(alloc)
        part.evictions += (replace(each, preempted_by_allocation=alloc.id) for each in victims)
        occupancy.occupy(alloc, 1)
        ranking.rescore(alloc.node_id)
        if previous and request.stops_previous:
            draft.stop(previous, request.stops_previous)
    elif leaving:
        occupancy.occupy(leaving, 1)
    if previous:
        ranking.rescore(previous.node_id)
    return choice is not None


def _choose(ranking: Ranking, request: Request) -> tuple[float, str] | None:
    """Returns the best score and node. The predecessor's node is scored by itself."""
    own_node = request.node_id or (request.previous.node_id if request.previous else "")
    best = None if request.node_id else ranking.best(but_not=own_node)
    score = ranking.score(own_node, penalised=request.reschedules) if own_node else None
    if score is not None and (best is None or score >= best[0]):
        return score, own_node
    return best


def _victims(
    draft: Draft, occupancy: Occupancy, ranking: Ranking, request: Request
) -> list[Allocation]:
    """Returns the allocs, all on one node, whose eviction makes room with the least harm."""
    if not draft.snapshot.preempts:
        return []
    node_ids = [request.node_id] if request.node_id else draft.snapshot.fleet.nodes
    options = (
        victims_on(draft, occupancy, node_id, request.job, request.group)
        for node_id in filter(ranking.allows, node_ids)
    )
    return min(filter(None, options), key=harm, default=[])


def _new_alloc(
    draft: Draft, request: Request, score: float, node_id: str, victims: list[Allocation]
) -> Allocation:
    previous = draft.latest(request.previous) if request.previous else None
    tracker = tracker_after(previous, draft.now) if previous and request.reschedules else None
    return Allocation(
        id=draft.snapshot.new_id(),
        name=request.name,
        node_id=node_id,
        node_name=draft.snapshot.fleet.nodes[node_id].name,
        job_id=request.job.id,
        job=request.job,
        job_version=request.job.version,
        job_create_index=request.job.create_index,
        task_group=request.group.name,
        eval_id=draft.snapshot.evaluation.id,
        deployment_id=request.deployment_id,
        deployment_status=DeploymentStatus(canary=True) if request.canary else None,
        previous_allocation=previous.id if previous else "",
        waits_for=previous.id if previous and previous.holds_up_successor else "",
        preempted_allocations=tuple(victim.id for victim in victims),
        reschedule_tracker=tracker,
        metrics=Metrics(score_meta_data=(NodeScore(node_id=node_id, norm_score=score),)),
    )
