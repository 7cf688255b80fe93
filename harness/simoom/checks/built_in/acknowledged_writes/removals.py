"""What the server may forget: what was purged, and what has ended and is old or is collected."""

from collections.abc import Iterator

from simoom.checks.breaches import breach
from simoom.checks.built_in.acknowledged_writes import rules
from simoom.checks.findings import Finding
from simoom.checks.wanted.stopping import is_wanted
from simoom.checks.wanted.writes import Writes
from simoom.history.history import History
from simoom.history.objects import DEPLOYMENT_ENDED, Job
from simoom.history.records import Record


def unasked_removals(history: History) -> Iterator[Finding]:
    for job in history.jobs:
        yield from _of_job(history, job)
    yield from _of_nodes(history)


def _of_job(history: History, job: Job) -> Iterator[Finding]:
    settings, purge = history.header.settings, history.view(Writes).purge_of(job)
    if job.removed and not purge:
        ended = job.last.status == "dead"
        if not (ended and _is_due(history, job.first, job.removed, settings.job_gc_threshold)):
            yield _vanished(history, job.id, job.last, job.last.status, job.removed, job)
    for alloc in job.allocs:
        gone = alloc.removed
        if gone is None or (purge and purge.start <= gone.at):
            continue
        with_job = job.removed is not None and job.removed.earliest <= gone.at
        age = min(settings.eval_gc_threshold, settings.batch_eval_gc_threshold)
        if is_wanted(alloc.last) or not (with_job or _is_due(history, alloc.first, gone, age)):
            yield _vanished(history, alloc.name, alloc.last, alloc.last.status, gone, job)
    for deployment in job.deployments:
        last, gone = deployment.last, deployment.removed
        if gone is None or (job.removed and job.removed.earliest <= gone.at):
            continue
        ended = last.status in DEPLOYMENT_ENDED
        if not (ended and _is_due(history, last, gone, settings.deployment_gc_threshold)):
            yield _vanished(history, f"a deployment of {job.id}", last, last.status, gone, job)


def _of_nodes(history: History) -> Iterator[Finding]:
    settings = history.header.settings
    for node in history.nodes.values():
        state, gone = node.last, node.removed
        if gone is None:
            continue
        since = next(iter(node.stretches(lambda each: each.status == "down")[-1:]), (state, None))[
            0
        ]
        if not (
            state.status == "down" and _is_due(history, since, gone, settings.node_gc_threshold)
        ):
            yield _vanished(history, state.node, state, state.status, gone, None)


def _is_due(history: History, since: Record, removal: Record, threshold: float) -> bool:
    """Whether the object was old enough to be collected, or a `gc` waived its age."""
    writes = history.view(Writes)
    asked = writes.about("", "collect", end=removal.at)
    is_old = removal.at - since.earliest >= threshold
    return is_old or any(
        max(since.earliest, removal.earliest) <= writes.shown_by(each) for each in asked
    )


def _vanished(
    history: History, name: str, last: Record, status: str, removal: Record, job: Job | None
) -> Finding:
    return breach(
        history,
        rules.REMOVAL_IS_ASKED,
        f"{name} vanished, although it was not purged or due for collection",
        removal,
        (last.at, f"{name} was {status}"),
        (removal.at, "the server no longer had it"),
        of=job,
        nodes=() if job else [name],
        since=last.earliest,
    )
