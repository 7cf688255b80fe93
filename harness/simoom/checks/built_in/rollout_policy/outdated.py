"""An update goes on until no alloc of an old version is left."""

from collections.abc import Iterator
from math import inf

from simoom.checks import stories
from simoom.checks.built_in.rollout_policy import rules
from simoom.checks.facts.constraints import why_unsuited
from simoom.checks.facts.releases import goes_by_stagger
from simoom.checks.facts.room import Room, is_open
from simoom.checks.findings import Finding
from simoom.checks.graces import Graces, Overdue
from simoom.checks.obligations import demand
from simoom.checks.permits.updates import may_replace
from simoom.checks.wanted.occupancy import stop_on_client_wait
from simoom.checks.wanted.rollouts import on_hold, under_way, update_block, without_canaries
from simoom.checks.wanted.stopping import is_wanted
from simoom.history.history import History
from simoom.history.objects import Alloc, Job
from simoom.history.policy import GroupPolicy
from simoom.history.records import AllocChanged, JobChanged, Record
from simoom.history.spans import NEVER, Spans, crowded


def outdated_processes(history: History) -> dict[Job, list[Finding]]:
    updated = (job for job in history.jobs if len(job.versions) > 1)
    return {job: list(filter(None, _outdated(history, job))) for job in updated}


def _outdated(history: History, job: Job) -> Iterator[Finding | None]:
    graces = history.view(Graces)
    for name, allocs in job.groups.items():
        excused = None
        for version, era in job.eras:
            for alloc in allocs if graces.lasting([era]) else ():
                if (
                    alloc.runs
                    and alloc.first.at < era[1]
                    and _must_go(history, job, version, alloc)
                ):
                    old = Spans((run.start, run.end) for run in alloc.runs) & Spans([era])
                    if graces.lasting(old):
                        excused = _waiting(history, job, name) if excused is None else excused
                        old = (old & alloc.surely(is_wanted)) - excused
                        yield _judge(history, job, version, alloc, old)


def _must_go(history: History, job: Job, version: JobChanged, alloc: Alloc) -> bool:
    """Whether the version needs the alloc replaced, going by the version that started it."""
    born, group = (
        job.policy(alloc.group, alloc.first.version),
        job.policy(alloc.group, version.version),
    )
    if born is None or group is None or born is group:
        return False
    return born.fingerprint != group.fingerprint or _is_ruled_out(history, version, group, alloc)


def _is_ruled_out(history: History, version: JobChanged, group: GroupPolicy, alloc: Alloc) -> bool:
    """Whether the version, and not a later change of the node, rules out the alloc's node."""
    node = history.nodes.get(alloc.node_id)
    since = node.between(version.index, node.last.index) if node else []
    return (
        version.version > alloc.first.version
        and bool(since)
        and all(why_unsuited(state, version, group) for state in since)
    )


def _waiting(history: History, job: Job, group: str) -> Spans:
    """When the rollout had a reason to stand still."""
    eras = {change.version: era for change, era in job.eras}

    def ends(off: Record | None) -> float:
        """An alloc that is collected has not become healthy by that."""
        return off.at if isinstance(off, AllocChanged) else inf

    unproven = Spans(
        (max(on.earliest, eras[on.version][0]), min(ends(off), eras[on.version][1]))
        for alloc in job.groups[group]
        for version in dict.fromkeys(state.version for state in alloc.changes)
        if version in eras
        for on, off in alloc.stretches(lambda s: s.version == version and not s.healthy)  # noqa: B023
    )
    awaiting_stop = Spans(
        span for alloc in job.groups[group] for span in stop_on_client_wait(history, alloc)
    )
    canaries_owed = without_canaries(job, group) - awaiting_stop
    return (on_hold(job) | (unproven & under_way(job))) - canaries_owed


def _judge(
    history: History, job: Job, version: JobChanged, alloc: Alloc, old: Spans
) -> Finding | None:
    group, room = job.policy(alloc.group, version.version), history.view(Room)
    if group is None or alloc.node_id not in history.nodes or not history.view(Graces).lasting(old):
        return None
    update = update_block(job, alloc.group, version.version)
    if not job.per_node:
        old &= room.anywhere(job, version, group) | _all_fit_in_place(history, job, version, group)
    elif not _is_ruled_out(history, version, group, alloc):
        old &= room.on(alloc.node_id, job, version, group, in_place_of=alloc)
    if update and goes_by_stagger(history, job, version.version):
        turns = inf if update.stagger is None else len(history.nodes) * update.stagger
        old &= Spans([(version.at + turns, inf)])

    def tell(overdue: Overdue) -> list[stories.Line]:
        return [
            stories.started(alloc.runs[0]),
            (version.at, f"{job.id} was updated to version {version.version}"),
            (overdue.since, "the update had nothing left to wait for"),
            (overdue.due, "the old process still ran, and was still wanted"),
        ]

    claim = f"{alloc.name} still runs version {alloc.first.version}, not {version.version}"
    return demand(history, rules.UPDATE_REACHES_ALL, claim, old, tell, of=alloc, node=alloc.node)


def _all_fit_in_place(history: History, job: Job, version: JobChanged, group: GroupPolicy) -> Spans:
    """Returns when every outdated alloc's successor fitted on its node, with none missing."""
    if group.update and group.update.canary:
        return NEVER
    allocs, room = job.groups[group.name], history.view(Room)
    spans = crowded(
        [span for alloc in allocs for span in alloc.surely(_is_running)], group.count - 1
    )
    for alloc in allocs:
        if spans and _must_go(history, job, version, alloc):
            fits = room.on(alloc.node_id, job, version, group, in_place_of=alloc)
            spans -= alloc.possibly(lambda state: state.desired == "run") - fits
    return spans


def _is_running(state: AllocChanged) -> bool:
    return (state.desired, state.status, state.canary) == ("run", "running", False)


def stale_allocs(history: History, job: Job) -> Iterator[Finding | None]:
    """Finds allocs that an in-place update does not reach, and that keep the old policies."""
    graces = history.view(Graces)
    for version, era in job.eras[1:]:
        for alloc in job.allocs if graces.lasting([era]) else ():
            node = history.nodes.get(alloc.node_id)
            if node is None or alloc.first.version >= version.version:
                continue
            stale = Spans([era]) & alloc.surely(
                lambda s: (
                    s.version < version.version  # noqa: B023
                    and s.desired == "run"
                    and s.status in ("pending", "running")
                )
            )
            if graces.lasting(stale) and not may_replace(
                history, job, version, alloc, alloc.as_of(version.index) or alloc.first
            ):
                there = node.as_of(version.index) or node.first
                group, offer = job.policy(alloc.group, version.version), there.offer
                if group and why_unsuited(there, version, group):
                    continue  # The node has changed since the alloc last did.
                stale &= node.surely(lambda state: is_open(state) and state.offer == offer)  # noqa: B023
                stale -= on_hold(job)
                claim = f"{alloc.name} is not updated in place to version {version.version}"
                told = f"{job.id} had version {version.version}", f"{alloc} still had an older one"
                yield demand(history, rules.IN_PLACE_REACHES_ALL, claim, stale, told, of=alloc)
