"""What an alloc's processes show about its tasks."""

from math import inf

from simoom.history.objects import Alloc
from simoom.history.policy import TaskPolicy
from simoom.history.runs import Run
from simoom.history.spans import ALWAYS, Spans


def is_one_shot(alloc: Alloc, task: TaskPolicy) -> bool:
    """Whether the task is done once it exits 0. Any other is restarted after any exit."""
    if task.hook is None:
        return alloc.job is not None and alloc.job.is_batch
    return task.hook == "poststop" or not task.sidecar


def is_poststop(alloc: Alloc | None, run: Run) -> bool:
    task = alloc.task(run.task) if alloc else None
    return task is not None and task.hook == "poststop"


def done_at(alloc: Alloc, task: TaskPolicy) -> float:
    """The earliest that a one-shot task may have succeeded."""
    runs = alloc.task_runs.get(task.name, ()) if is_one_shot(alloc, task) else ()
    return next((run.end for run in runs if run.succeeded), inf)


def alive(alloc: Alloc, task: TaskPolicy) -> Spans:
    """Returns when the task surely had a process."""
    return Spans((run.start, run.end) for run in alloc.task_runs.get(task.name, ()))


def all_alive(alloc: Alloc, tasks: list[TaskPolicy]) -> Spans:
    spans = ALWAYS
    for task in tasks:
        spans &= alive(alloc, task)
    return spans


def main_tasks(alloc: Alloc) -> list[TaskPolicy]:
    group = alloc.policy()
    return [task for task in group.tasks if task.hook is None] if group else []


def cannot_start(alloc: Alloc, task: TaskPolicy) -> bool:
    return task.script.on(alloc.node).fails_to_start


def out_of_time_from(alloc: Alloc) -> float:
    """The earliest that its `max_run_duration` may have passed."""
    limits = (group.max_run_duration or inf for group in alloc.policies())
    return alloc.first.earliest + min(limits, default=inf)
