"""Where each version of a job came from: a write, a failed deployment, or its parent."""

from collections.abc import Iterator

from msgspec.structs import asdict, replace

from simoom.checks.graces import Graces
from simoom.checks.wanted.writes import JOB_VERBS, Writes
from simoom.history.history import History
from simoom.history.objects import Job
from simoom.history.policy import GroupPolicy, JobPolicy, JobType
from simoom.history.records import DeploymentChanged, JobChanged
from simoom.history.writes import Write

Origin = Write | DeploymentChanged | Job | None


def origins(history: History) -> dict[Job, list[tuple[JobChanged, Origin]]]:
    """Returns each job's versions and stops, with the cause of each. A write causes only one."""
    writes = history.view(Writes)
    unspent: dict[str, list[Write]] = {}
    found: dict[Job, list[tuple[JobChanged, Origin]]] = {}
    for job in history.jobs:
        left = unspent.setdefault(job.id, writes.about(job.id, *JOB_VERBS))
        for change in job.milestones:
            near = [
                w for w in left if w.start <= change.at and change.earliest <= writes.shown_by(w)
            ]
            near.sort(key=lambda write: write.verb == "submit")  # It may have changed nothing.
            alike = (write for write in near if is_its_outcome(write, job, change))
            verbs = ("stop", "purge") if change.stopped else ("submit",)
            origin: Origin = (
                _failure_before(history, job, change, at_once=True)
                or next(alike, None)
                or _failure_before(history, job, change, at_once=False)
                or next((write for write in near if write.verb in verbs), None)
                or (None if change.stopped else job.parent)
            )
            if isinstance(origin, Write):
                left.remove(origin)
            found.setdefault(job, []).append((change, origin))
    return found


def is_its_outcome(write: Write, job: Job, change: JobChanged) -> bool:
    """Whether the version is just what a submission, a `scale` or a `revert` asked for."""
    if write.verb == "submit":
        return not change.stopped and write.job is not None and not difference(write.job, change)
    terms = write.terms
    if write.verb == "revert" and terms.version is not None:
        source = job.submissions.get(terms.version)
    elif write.verb == "scale":
        source = job.as_of(change.index - 1)
    else:
        return False
    if source is None or source.version >= change.version:
        return False
    groups = tuple(
        replace(group, count=terms.count) if group.name == terms.group else group
        for group in source.groups
    )
    asked = replace(as_asked(source), groups=groups)
    # In some releases a stop makes no version of its own, so the one reverted to may have both.
    stops = {each.stopped for each in job.milestones if each.version == source.version}
    return change.stopped in stops and not difference(asked, change)


def as_asked(stored: JobChanged) -> JobPolicy:
    return JobPolicy(**{name: getattr(stored, name) for name in JobPolicy.__struct_fields__})


def _failure_before(
    history: History, job: Job, change: JobChanged, *, at_once: bool
) -> DeploymentChanged | None:
    """Returns the failed deployment that this version reverts, if any.

    The two are one write, but after a gap they only share a time.
    """
    for deployment in job.deployments:
        failure = deployment.when(lambda state: state.status == "failed")
        if failure and failure.version == change.version - 1:
            in_gap = change.slack > history.view(Graces).longest_ttl and failure.at == change.at
            if failure.index == change.index or (in_gap and not at_once):
                return failure
    return None


def difference(asked: JobPolicy, stored: JobChanged) -> str | None:
    """The first setting that the server holds otherwise than it was sent."""
    return next((name for name, sent, held in _settings(asked, stored) if sent != held), None)


def _settings(asked: JobPolicy, stored: JobChanged) -> Iterator[tuple[str, object, object]]:
    yield "type", asked.kind, stored.kind
    yield "priority", asked.priority, stored.priority
    yield "datacenters", asked.datacenters, stored.datacenters
    yield "node pool", asked.pool or "default", stored.pool or "default"
    yield "periodic block", asked.periodic, stored.periodic
    yield "parameterized block", asked.parameterized, stored.parameterized
    groups = {group.name: group for group in stored.groups}
    yield "groups", {group.name for group in asked.groups}, set(groups)
    for sent in asked.groups:
        if sent != (held := groups[sent.name]):
            # A server adds constraints of its own.
            yield (
                f"constraints of {sent.name}",
                set(sent.constraints) - set(held.constraints),
                set(),
            )
            both = [asdict(_as_obeyed(each, asked.kind, held)) for each in (sent, held)]
            yield from (
                (f"{key} of {sent.name}", value, both[1][key]) for key, value in both[0].items()
            )


def _as_obeyed(group: GroupPolicy, kind: JobType, held: GroupPolicy) -> GroupPolicy:
    """Removes the blocks that this type of job ignores, for which releases differ in defaults."""
    rolls = kind == "service" or (kind == "system" and held.update is not None)
    return replace(
        group,
        constraints=(),
        tasks=tuple(sorted(group.tasks, key=lambda task: task.name)),
        update=replace(group.update, stagger=None) if group.update and rolls else None,
        migrate=group.migrate if kind == "service" else None,
        reschedule=group.reschedule if kind in ("service", "batch") else held.reschedule,
    )
