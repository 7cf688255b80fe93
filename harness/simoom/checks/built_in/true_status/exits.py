"""Whoever reads exit code 0 takes the work for done."""

from collections.abc import Iterator

from simoom.checks import stories
from simoom.checks.breaches import breach
from simoom.checks.built_in.true_status import rules
from simoom.checks.facts.faults import WRITE_SECONDS
from simoom.checks.findings import Finding
from simoom.history.history import History
from simoom.history.objects import Alloc
from simoom.history.records import TaskEvent
from simoom.history.runs import Run


def untrue_exits(history: History, alloc: Alloc) -> Iterator[Finding]:
    """Finds more reported exits with code 0 than there were. A report may be of any run."""
    for task, runs in alloc.task_runs.items():
        for state in alloc.changes:
            report = state.tasks.get(task)
            if not (told := sum(map(_is_clean, report.events)) if report else 0):
                continue
            begun = [run for run in runs if run.started.earliest <= state.at]
            if begun and told > sum(_may_be_clean(run, state.at) for run in begun):
                yield breach(
                    history,
                    rules.EXIT_CODE_IS_TRUE,
                    f"task {task} of {alloc.name} was reported with an exit code 0 it never gave",
                    state,
                    stories.started(begun[-1]),
                    stories.ended(begun[-1]),
                    (state.at, "it was reported as terminated, with exit code 0"),
                    of=alloc,
                    since=begun[0].start,
                )
                break


def _is_clean(event: TaskEvent) -> bool:
    return event.exit_code == 0 and not event.signal


def _may_be_clean(run: Run, by: float) -> bool:
    """Whether the run may be reported with exit code 0: it gave that, or was asked to stop."""
    asked = run.signalled is not None and run.signalled.earliest <= by + WRITE_SECONDS
    return asked or (run.succeeded and run.end <= by + WRITE_SECONDS)
