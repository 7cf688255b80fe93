"""Turning requests into allocs on nodes."""

from msgspec.structs import replace

from simoom_system.model.alloc import Allocation, DeploymentStatus, Metrics, NodeScore
from simoom_system.scheduler.draft import Draft, Request
from simoom_system.scheduler.ranking import Occupancy, Ranking
from simoom_system.scheduler.reschedule import tracker_after


def place(draft: Draft) -> None:
    if not draft.requests:
        return
    occupancy = Occupancy()
    for alloc in draft.snapshot.allocs:
        if alloc.terminal:
            continue
        if draft.latest(alloc).terminal:
            occupancy.reserve(alloc, -1)
        else:
            occupancy.count(alloc, 1)

    batches: dict[tuple[str, int], list[Request]] = {}
    for request in draft.requests:
        batches.setdefault((request.group.name, request.job.version), []).append(request)
    for requests in batches.values():
        job, group = requests[0].job, requests[0].group
        ranking = Ranking(draft.snapshot.fleet, occupancy, job, group)
        if unplaced := sum(not _place_one(draft, occupancy, ranking, each) for each in requests):
            failure = replace(ranking.failure(), coalesced_failures=unplaced - 1)
            draft.plan.unplaced[group.name] = failure


def _place_one(draft: Draft, occupancy: Occupancy, ranking: Ranking, request: Request) -> bool:
    def occupy(alloc: Allocation, times: int) -> None:
        occupancy.count(alloc, times)
        occupancy.reserve(alloc, times)

    previous = request.previous
    leaving = previous if previous and request.stops_previous and not previous.terminal else None
    if leaving:
        occupy(leaving, -1)
    choice = _choose(ranking, request)
    if choice:
        alloc = _new_alloc(draft, request, *choice)
        draft.plan.on(alloc.node_id).placements.append(alloc)
        occupy(alloc, 1)
        ranking.rescore(alloc.node_id)
        if previous and request.stops_previous:
            draft.stop(previous, request.stops_previous)
    elif leaving:
        occupy(leaving, 1)
    if previous:
        ranking.rescore(previous.node_id)
    return choice is not None


def _choose(ranking: Ranking, request: Request) -> tuple[float, str] | None:
    """The predecessor's node is scored apart: it may bear a penalty, or have gained room."""
    own_node = request.node_id or (request.previous.node_id if request.previous else "")
    best = None if request.node_id else ranking.best(but_not=own_node)
    score = ranking.score(own_node, penalised=request.reschedules) if own_node else None
    if score is not None and (best is None or score >= best[0]):
        return score, own_node
    return best


def _new_alloc(draft: Draft, request: Request, score: float, node_id: str) -> Allocation:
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
        reschedule_tracker=tracker,
        metrics=Metrics(score_meta_data=(NodeScore(node_id=node_id, norm_score=score),)),
    )
