"""`failed` and `complete` are final, so a report that comes late is judged like any other."""

from collections.abc import Iterator
from math import inf

from simoom.checks import stories
from simoom.checks.breaches import breach
from simoom.checks.built_in.true_status import rules
from simoom.checks.facts.faults import WRITE_SECONDS, Faults
from simoom.checks.facts.restarts import Restarts
from simoom.checks.facts.tasks import done_at, is_one_shot, out_of_time_from
from simoom.checks.findings import Finding
from simoom.checks.graces import GRACE, Graces
from simoom.checks.permits.kills import Kills
from simoom.checks.wanted.stopping import stop_seconds
from simoom.checks.wanted.writes import Writes
from simoom.history.history import History
from simoom.history.objects import Alloc, Job
from simoom.history.policy import GroupPolicy, TaskPolicy
from simoom.history.records import AllocChanged
from simoom.history.runs import Run


def untrue_endings(history: History, job: Job, alloc: Alloc) -> Iterator[Finding]:
    group = alloc.policy()
    for status, rule in (("failed", rules.FAILED_IS_TRUE), ("complete", rules.COMPLETE_IS_TRUE)):
        report = alloc.when(lambda state: _calls_it(state, status))  # noqa: B023
        if group is None or report is None:
            continue
        judge = _why_not_failed if status == "failed" else _why_not_complete
        if untruth := judge(history, job, alloc, group, report):
            last = [runs[-1] for runs in alloc.task_runs.values()]
            yield breach(
                history,
                rule,
                f"{alloc.name} was called {status}, but {untruth}",
                report,
                *map(stories.started, last),
                *map(stories.ended, last),
                (report.at, f"{alloc} was called {status}"),
                of=alloc,
                since=alloc.first.earliest,
            )


def _calls_it(state: AllocChanged, status: str) -> bool:
    return state.status == status or (
        status == "failed" and any(task.failed for task in state.tasks.values())
    )


def _was_damaged(history: History, alloc: Alloc, report: AllocChanged) -> bool:
    """Whether damage may have cost the agent its record of the processes, at its next start."""
    hits = history.view(Faults).on(alloc.node, "destroys-records", alloc.first.earliest, report.at)
    last_start = max((run.start for run in alloc.runs if run.start <= report.at), default=-inf)
    last_end = max((run.end for run in alloc.runs if run.end <= report.at), default=-inf)
    dues = (
        history.view(Graces).due(alloc.node, hit.end, GRACE + stop_seconds(alloc)) for hit in hits
    )
    return any(max(last_start, last_end) <= due for due in dues)


def _last_run(alloc: Alloc, task: TaskPolicy, report: AllocChanged) -> Run | None:
    runs = reversed(alloc.task_runs.get(task.name, []))
    return next((run for run in runs if run.started.earliest <= report.at), None)


def _lives(run: Run | None, report: AllocChanged) -> bool:
    return run is not None and run.start < report.earliest and run.end > report.at + WRITE_SECONDS


def _why_not_failed(
    history: History, job: Job, alloc: Alloc, group: GroupPolicy, report: AllocChanged
) -> str | None:
    named = [task for task in group.tasks if (own := report.tasks.get(task.name)) and own.failed]
    untruths = [
        _why_task_has_not_failed(history, alloc, task, report) for task in named or group.tasks
    ]
    found = any(untruths) if named else all(untruths)
    return next(filter(None, untruths)) if found else None


def _why_task_has_not_failed(
    history: History, alloc: Alloc, task: TaskPolicy, report: AllocChanged
) -> str | None:
    run = _last_run(alloc, task, report)
    if _lives(run, report):
        return f"its task {task.name} was alive"
    faults = history.view(Faults)
    if (
        run is None  # A launch that fails leaves no run.
        or faults.on(alloc.node, "removes-directories", alloc.first.earliest, report.at)
        or _was_damaged(history, alloc, report)
        or faults.on_task(run, "ends-executors", run.started.earliest, report.at)
        or history.view(Kills).restart_without_a_volume(alloc, report)
    ):
        return None
    if run.signalled or (run.ended and run.ended.cause == "stopped"):
        return f"its task {task.name} ran until it was told to stop"
    lost_power = faults.lost_power(alloc.node, run.end, report.at)
    if run.succeeded and is_one_shot(alloc, task) and not lost_power:
        return f"its task {task.name} had succeeded"
    return None


def _failed_for_good(
    history: History, alloc: Alloc, task: TaskPolicy, report: AllocChanged
) -> bool:
    """Whether the task used up its restarts before anything else could have ended the alloc."""
    exits = [e for e in history.view(Restarts).exits(alloc, task) if e.run.start <= report.at]
    if not exits or exits[-1].restart or exits[-1].restart_from < inf or alloc.job is None:
        return False
    born, known_by = alloc.first.earliest, exits[-1].run.gone_by + WRITE_SECONDS
    return not (
        any(s.desired != "run" or s.status == "lost" for s in alloc.during(born, known_by))
        or any(
            run.signal_or_kill and run.signal_or_kill.earliest <= known_by and run.signalled
            for run in alloc.runs
        )
        or any(run.finished and run.end <= known_by for run in alloc.runs if run.task != task.name)
        or history.view(Writes).ending(alloc.job, born, known_by)
        or history.view(Kills).no_contact(alloc, born, known_by)
        or _was_damaged(history, alloc, report)
    )


def _why_not_complete(
    history: History, job: Job, alloc: Alloc, group: GroupPolicy, report: AllocChanged
) -> str | None:
    for task in group.tasks:
        if _lives(_last_run(alloc, task, report), report):
            return f"its task {task.name} was alive"
    if out_of_time_from(alloc) <= report.at:
        return None
    for task in group.tasks:
        if _failed_for_good(history, alloc, task, report):
            return f"its task {task.name} had failed, with no restart left"
    since = alloc.first.earliest
    if (
        any(s.desired != "run" or s.status == "lost" for s in alloc.between(0, report.index))
        or history.view(Writes).ending(job, since, report.at)
        or history.view(Kills).no_contact(alloc, since, report.at)
        or _was_damaged(history, alloc, report)
    ):
        return None
    done = {task.name for task in group.tasks if done_at(alloc, task) <= report.at}
    if any(task.leader and task.name in done for task in group.tasks):
        return None
    undone = (
        t for t in group.tasks if t.name not in done and not t.sidecar and t.hook != "poststop"
    )
    return next((f"its task {task.name} had not succeeded" for task in undone), None)
