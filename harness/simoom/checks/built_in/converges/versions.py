"""An update goes on until no process of an old version is left."""

from collections.abc import Iterator
from math import inf

from simoom.checks import stories
from simoom.checks.built_in.converges.rollouts import on_hold, under_way, without_canaries
from simoom.checks.built_in.converges.room import Room
from simoom.checks.built_in.converges.standing import fence_wait
from simoom.checks.findings import Finding, Undecided, Violated
from simoom.checks.graces import GRACE, Graces
from simoom.checks.stopping import is_wanted
from simoom.history.history import History
from simoom.history.objects import Alloc, Job
from simoom.history.spans import Span, Spans

_PROMISE = "An update replaces every alloc that it changes."


def judge_versions(history: History, job: Job) -> Iterator[Finding]:
    if len(job.versions) < 2:
        return
    graces = history.view(Graces)
    latest = Spans(era for _, era in job.eras)
    for name, allocs in job.groups.items():
        excused = None
        current: dict[str, list[Span]] = {}
        for change, era in job.eras:
            if group := job.policy(name, change.version):
                current.setdefault(group.fingerprint, []).append(era)
        up_to_date = {fingerprint: Spans(eras) for fingerprint, eras in current.items()}
        for alloc in allocs:
            # A process is of the version that started it, whatever the server says later.
            born = job.policy(name, alloc.first.version)
            if born is None or (len(current) == 1 and born.fingerprint in current):
                continue
            old = Spans((run.start, run.end) for run in alloc.runs) & alloc.surely(is_wanted)
            old = (old & latest) - up_to_date.get(born.fingerprint, Spans())
            if graces.lasting(old):
                excused = _waiting(job, name) if excused is None else excused
                yield from _judge(history, job, alloc, old - excused)


def _waiting(job: Job, group: str) -> Spans:
    """When the rollout had a reason to stand still."""
    eras = {change.version: era for change, era in job.eras}
    unproven = Spans(
        (max(on.earliest, eras[on.version][0]), min(off.at if off else inf, eras[on.version][1]))
        for alloc in job.allocs
        for version in dict.fromkeys(state.version for state in alloc.changes)
        if version in eras
        for on, off in alloc.stretches(lambda s: s.version == version and not s.healthy)  # noqa: B023
    )
    fenced = Spans(span for alloc in job.groups[group] for span in fence_wait(job, alloc))
    canaries_owed = without_canaries(job, group) - fenced
    return (on_hold(job) | (unproven & under_way(job))) - canaries_owed


def _judge(history: History, job: Job, alloc: Alloc, old: Spans) -> Iterator[Finding]:
    graces, room = history.view(Graces), history.view(Room)
    for start, end in graces.lasting(old):
        latest = job.at(start)
        group = job.policy(alloc.group, latest.version) if latest else None
        if latest is None or group is None:
            continue
        wrong = Spans([(start, end)])
        wrong &= room.on(alloc.node_id, job, group) if job.per_node else room.anywhere(job, group)
        if job.per_node and group.update and group.update.max_parallel:
            # Without a deployment it goes node by node, at a pace that the history does not give.
            ends = [
                d.last.at
                for d in job.deployments
                if (d.last.version, d.last.status) == (latest.version, "successful")
            ]
            wrong &= Spans([(min(ends, default=inf), inf)])
        claim = f"{alloc.name} still runs version {alloc.first.version}, not {latest.version}"
        overdue = graces.overdue(alloc.node, wrong, GRACE, claim, job=job.id)
        if isinstance(overdue, Undecided):
            yield overdue
        elif overdue:
            submitted = job.when(lambda state: state.version == latest.version) or latest  # noqa: B023
            story = stories.story(
                stories.started(alloc.runs[0]),
                (submitted.at, f"{job.id} was updated to version {latest.version}"),
                (overdue.since, "the update had nothing left to wait for"),
                (overdue.due, "the old process still ran, and was still wanted"),
            )
            yield Violated(overdue.due, claim, story, _PROMISE, (alloc.id,))
            return
