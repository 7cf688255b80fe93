"""Outage and overlap: how long fewer, or more, processes ran than the jobs want.

These are measurements, not promises, so they take each record's time as it stands.
"""

from collections.abc import Iterator
from itertools import pairwise
from math import inf
from typing import NamedTuple

from simoom.history.children import submitted_as
from simoom.history.history import History
from simoom.history.objects import Job
from simoom.history.runs import Run
from simoom.history.spans import NEVER, Span, Spans, crowded


class Availability(NamedTuple):
    outage_seconds: float
    overlap_seconds: float
    outage_ends: bool  # False if it still stood when the record ended.
    overlap_ends: bool


def outage_and_overlap(history: History) -> Availability:
    end, (outage, overlap) = history.ends_at, history.view(too_few_and_too_many)
    # A process that is still starting at the end will be up by then.
    up_by = end + history.header.requirements.start_time
    outage_seconds = outage.seconds(end=end if up_by in outage else up_by)
    return Availability(
        outage_seconds, overlap.seconds(end=end), up_by not in outage, end not in overlap
    )


def too_few_and_too_many(history: History) -> tuple[Spans, Spans]:
    of_jobs = history.view(too_few_and_too_many_by_job).values()
    return (
        Spans(span for too_few, _ in of_jobs for span in too_few),
        Spans(span for _, too_many in of_jobs for span in too_many),
    )


def too_few_and_too_many_by_job(history: History) -> dict[str, tuple[Spans, Spans]]:
    """By the ID of each submitted job. Its periodic and dispatched children count with it."""
    found: dict[str, tuple[list[Span], list[Span]]] = {}
    start_time = history.header.requirements.start_time
    for job in history.jobs:
        short, over = found.setdefault(submitted_as(job.id), ([], []))
        measured = _by_count(job, start_time) if job.kind == "service" else _by_slot(history, job)
        for too_few, too_many in measured:
            short += too_few
            over += too_many
    return {job: (Spans(short), Spans(over)) for job, (short, over) in found.items()}


def _after_start_time(lives: list[Span], came_up: float, start_time: float) -> list[Span]:
    """Delays each start by `start_time`, but for the processes that first brought the job up."""
    return [(start + start_time * (start > came_up), end) for start, end in lives]


def _by_count(job: Job, start_time: float) -> Iterator[tuple[Spans, Spans]]:
    """Yields when a service had too few and too many processes, for each task and count."""
    lives: dict[tuple[str, str], list[Span]] = {}
    for alloc in job.allocs:
        for run in alloc.runs:
            lives.setdefault((run.group, run.task), []).append((run.start, run.gone_by))
    eras = job.eras
    for (group_name, task_name), spans in lives.items():
        wanted: dict[int, list[Span]] = {}
        for change, era in eras:
            group = job.policy(group_name, change.version)
            if group and any(task.name == task_name and not task.hook for task in group.tasks):
                wanted.setdefault(group.count, []).append(era)
        enough = {count: crowded(spans, count - 1) for count in wanted if count}
        came_up = min(
            (start for count in enough for start, _ in enough[count] & Spans(wanted[count])),
            default=inf,
        )
        since = Spans([(came_up, inf)])
        if start_time:
            serving = _after_start_time(spans, came_up, start_time)
            enough = {count: crowded(serving, count - 1) for count in enough}
        for count, when in wanted.items():
            counted = Spans(when) & since
            yield counted - enough[count] if count else NEVER, counted & crowded(spans, count)


def _by_slot(history: History, job: Job) -> Iterator[tuple[Spans, Spans]]:
    """System and batch work wants one process for each slot, until that work is done."""
    wanted = Spans(era for _, era in job.eras)
    for (_, node_id), slot in job.slots.items():
        by_task: dict[str, list[Run]] = {}
        for alloc in slot:
            for run in alloc.runs:
                if (task := alloc.task(run.task)) and not task.hook:
                    by_task.setdefault(run.task, []).append(run)
        for runs in by_task.values():
            lives = [(run.start, run.gone_by) for run in runs]
            serving = _after_start_time(
                lives, min(lives)[0], history.header.requirements.start_time
            )
            starting = Spans(lives) - Spans(serving)
            idle = ((Spans(_owed(job, runs)) | starting) & wanted) - Spans(serving)
            if idle and (node := history.nodes.get(node_id)):
                idle &= node.possibly(lambda state: state.eligible)
            yield idle, crowded(lives, 1)


def _owed(job: Job, runs: list[Run]) -> Iterator[Span]:
    """Yields the stretches between one run and the next in which the work was still wanted."""
    ordered: list[Run | None] = [*sorted(runs, key=lambda run: run.start), None]
    for run, following in pairwise(ordered):
        if run is None or (job.is_batch and run.succeeded):
            continue
        # Batch work that was told to stop and never came back was no longer wanted.
        if following or not (job.is_batch and run.signalled):
            yield run.gone_by, following.start if following else inf
