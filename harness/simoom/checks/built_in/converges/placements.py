"""The server places what a job lacks, as soon as its policy says and there is room."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from math import inf

from simoom.checks import stories
from simoom.checks.breaches import verdict_on
from simoom.checks.built_in.converges import rules
from simoom.checks.facts.contact import Contact
from simoom.checks.facts.releases import is_the_reference
from simoom.checks.facts.room import Room
from simoom.checks.findings import Finding, Undecided, Violated
from simoom.checks.graces import GRACE, Graces, Overdue
from simoom.checks.obligations import demand
from simoom.checks.permits.permit import Cause
from simoom.checks.permits.stops import Stops
from simoom.checks.wanted.occupancy import Occupancy, stop_on_client_wait
from simoom.checks.wanted.rollouts import on_hold, without_canaries
from simoom.checks.wanted.stopping import is_wanted
from simoom.history.history import History
from simoom.history.objects import Alloc, Job
from simoom.history.policy import GroupPolicy
from simoom.history.records import JobChanged
from simoom.history.spans import INSTANT, Span, Spans, crowded

_MOST_TOLD = 3
_HORIZON_SECONDS = 60.0  # As far as `settle` looks ahead.

Era = tuple[JobChanged, GroupPolicy, Span]


def judge_placements(history: History, job: Job) -> Iterator[Finding]:
    occupancy, held = Occupancy(history, job), on_hold(job)
    for name, allocs in job.groups.items():
        eras = [
            (change, group, era)
            for change, era in job.eras
            if (group := job.policy(name, change.version)) and group.count
        ]
        if job.per_node:
            found = _on_each_node(history, job, allocs, eras, occupancy, held)
        else:
            waiting = held - without_canaries(job, name) if held else held
            found = _up_to_count(history, job, allocs, eras, occupancy, waiting)
            if held:
                found = chain(found, _vacated_on_hold(history, job, allocs, eras, occupancy))
        if eras:
            yield from verdict_on(f"{job.id}.{name}", found)


def _up_to_count(
    history: History,
    job: Job,
    allocs: list[Alloc],
    eras: list[Era],
    occupancy: Occupancy,
    held: Spans,
) -> Iterator[Finding | None]:
    counted = [span for alloc in allocs for span in occupancy.of(alloc)]
    awaiting_stop = [span for alloc in allocs for span in stop_on_client_wait(history, alloc)]
    if is_the_reference(history):
        counted, excused = counted + awaiting_stop, held
    else:  # Nomad places nothing for the whole group while it waits out a stop_on_client_after.
        excused = held | Spans(awaiting_stop) | history.view(Contact).blocked_eval_held_up(job.id)
    enough: dict[int, Spans] = {}
    for version, group, era in eras:
        if group.count not in enough:
            enough[group.count] = crowded(counted, group.count - 1)
        short = Spans([era]) - enough[group.count] - excused
        if history.view(Graces).lasting(short) or _falls_due(history, short):
            short &= history.view(Room).anywhere(job, version, group)
            claim = f"{job.id}.{group.name} stays short of its count of {group.count}"
            yield from _overdue(history, job, allocs, short, claim)
            yield from _overlooked(history, job, short, claim)


def _vacated_on_hold(
    history: History, job: Job, allocs: list[Alloc], eras: list[Era], occupancy: Occupancy
) -> Iterator[Finding | None]:
    """While a rollout is on hold, a lost or moved alloc must be replaced if there is room."""
    for alloc in allocs:
        stop, old = alloc.stopped, alloc.policy()
        if stop is None or old is None or stop.canary or old.disconnect.stop_on_client_after:
            continue
        moved = history.view(Stops).causes(alloc) & {Cause.LOST, Cause.DRAIN, Cause.OPERATOR}
        before = alloc.as_of(stop.index - 1) or stop
        if not moved or before.status != "running":
            continue
        counted = [
            span for other in allocs if not other.first.canary for span in occupancy.of(other)
        ]
        counted += (
            span
            for other in allocs
            if other.first.canary
            for span in other.possibly(lambda s: not s.canary)
        )
        later = (new for new in alloc.slot[alloc.turn + 1 :] if not new.first.canary)
        refilled_at = next((new.first.earliest for new in later), inf)
        awaiting_stop = Spans(
            span for other in allocs for span in stop_on_client_wait(history, other)
        )
        for version, group, era in eras:
            short = Spans([era]) - crowded(counted, group.count - 1) - awaiting_stop
            short &= history.view(Room).anywhere(job, version, group)
            short &= history.view(Room).anywhere(
                job, job.submissions.get(stop.version, version), old
            )
            since_the_stop = Spans(filter(None, [short.around(stop.at + INSTANT)]))
            claim = f"{job.id}.{group.name} stays short of its count of {group.count}"
            yield from _overdue(
                history, job, [alloc], since_the_stop & Spans([(stop.at, refilled_at)]), claim
            )


def _falls_due(history: History, short: Spans) -> float | None:
    """When a placement comes due soon after the end of the record, if one does."""
    now = history.ends_at
    return next((start for start, _ in short if now < start <= now + _HORIZON_SECONDS), None)


def _overlooked(history: History, job: Job, short: Spans, claim: str) -> Iterator[Undecided]:
    """Asks for a longer record if a placement is soon due and the server has no eval for it."""
    if (
        due := _falls_due(history, short)
    ) is None or job.kind in history.header.settings.unscheduled:
        return
    evals = (each.last for each in history.evals.values() if not each.removed)
    if not any(
        each.job == job.id and each.status == "pending" and (each.wait_until or 0.0) <= due + GRACE
        for each in evals
    ):
        yield Undecided(f"the record ends too soon to tell whether {claim}", due + GRACE)


def _on_each_node(
    history: History,
    job: Job,
    allocs: list[Alloc],
    eras: list[Era],
    occupancy: Occupancy,
    held: Spans,
) -> Iterator[Finding | None]:
    by_node: dict[str, list[Alloc]] = {node_id: [] for node_id in history.nodes}
    for alloc in allocs:
        by_node.get(alloc.node_id, []).append(alloc)
    for node_id, there in by_node.items():
        counted = Spans(span for alloc in there for span in occupancy.of(alloc))
        for version, group, era in eras:
            short = Spans([era]) - counted - held
            if not history.view(Graces).lasting(short):
                continue
            room = history.view(Room).on(node_id, job, version, group)
            if job.is_batch:  # It is owed only to the nodes that could take it when it came.
                room = Spans(filter(None, [room.around(era[0])]))
            claim = f"{job.id}.{group.name} is not placed on {history.nodes[node_id].first.node}"
            yield from _overdue(history, job, there, short & room, claim)


def _overdue(
    history: History, job: Job, allocs: list[Alloc], short: Spans, claim: str
) -> Iterator[Finding | None]:
    """Judges each shortage by itself, since each may have a cause of its own."""
    for shortage in history.view(Graces).lasting(short):
        yield _unplaced(history, job, allocs, shortage, claim)


def _unplaced(
    history: History, job: Job, allocs: list[Alloc], shortage: Span, claim: str
) -> Finding | None:
    told: list[Alloc] = []

    def tell(overdue: Overdue) -> Iterator[stories.Line]:
        states = ((state, alloc) for alloc in allocs if (state := alloc.at(overdue.due)))
        missed = (pair for pair in states if _may_be_missed(history, pair[1], overdue.due))
        for state, alloc in sorted(missed, key=lambda pair: pair[0].at)[-_MOST_TOLD:]:
            told.append(alloc)
            yield state.at, f"{alloc} on {alloc.node} was {state.status}, desired {state.desired}"
        yield overdue.since, "another alloc was due, and there was room for it"
        yield overdue.due, "none had been placed"

    finding = demand(history, rules.WORK_IS_PLACED, claim, [shortage], tell, of=job)
    return (
        replace(finding, allocs=tuple(a.id for a in told))
        if isinstance(finding, Violated)
        else finding
    )


def _may_be_missed(history: History, alloc: Alloc, moment: float) -> bool:
    """Whether the alloc belongs in the story, since it did not count or run within reach."""
    if (state := alloc.at(moment)) and not is_wanted(state):
        return True
    alive = any(run.start <= moment < run.end for run in alloc.runs)
    return not (alive and moment in history.machine(alloc.node).reachable)
