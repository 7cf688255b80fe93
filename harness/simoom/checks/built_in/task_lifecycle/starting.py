"""The order of the first starts, and the lifecycle tasks that are owed."""

from collections.abc import Iterator
from math import inf

from simoom.checks import stories
from simoom.checks.breaches import breach
from simoom.checks.built_in.task_lifecycle import rules
from simoom.checks.facts.disks import may_have_failed_a_launch
from simoom.checks.facts.faults import Faults
from simoom.checks.facts.tasks import all_alive, cannot_start, main_tasks, out_of_time_from
from simoom.checks.findings import Finding
from simoom.checks.graces import GRACE
from simoom.checks.obligations import demand
from simoom.checks.permits.kills import Kills
from simoom.checks.wanted.stopping import is_wanted, stop_seconds
from simoom.checks.wanted.writes import Writes
from simoom.history.history import History
from simoom.history.objects import Alloc
from simoom.history.policy import GroupPolicy, TaskPolicy
from simoom.history.runs import Run
from simoom.history.spans import Spans

_LAUNCH_SECONDS = 5.0


def judge_starts(history: History, alloc: Alloc, group: GroupPolicy) -> Iterator[Finding | None]:
    if not any(task.hook for task in group.tasks):
        return
    for task in group.tasks:
        if runs := alloc.task_runs.get(task.name):
            yield from _out_of_turn(history, alloc, group, task, runs[0])
        if cannot_start(alloc, task):
            continue
        if task.hook == "poststart" and not task.sidecar:  # `converges` asks for sidecars.
            yield _poststart(history, alloc, task, runs[0].started.earliest if runs else inf)
        elif task.hook == "poststop":
            yield _poststop(history, alloc, group, task, runs[0].started.earliest if runs else inf)


def _was_launched_before(run: Run, other: Run) -> bool:
    """Compares two launches. Records of near starts can change places, so PIDs decide those."""
    near = run.start - other.start < _LAUNCH_SECONDS
    return run.start_position < other.start_position or (
        near and run.started.pid < other.started.pid
    )


def _out_of_turn(
    history: History, alloc: Alloc, group: GroupPolicy, task: TaskPolicy, run: Run
) -> Iterator[Finding]:
    faults = history.view(Faults)
    for other in group.tasks:
        theirs = alloc.task_runs.get(other.name, [])
        if other is task or other.hook == "poststop" or task.hook == "prestart":
            continue
        if task.hook == "poststop":
            # An agent that has lost track of a process is for `no-leaks` to find.
            lost_track = faults.may_have_lost_track(alloc, alloc.first.earliest) <= run.start
            wrong = not lost_track and any(
                each.end_position > run.start_position for each in theirs
            )
            verb = "ended"
        elif other.hook == "prestart" and not other.sidecar:
            wrong = not any(
                each.succeeded and each.end_position < run.start_position for each in theirs
            )
            verb = "succeeded"
        elif other.hook == "prestart" or (other.hook is None and task.hook == "poststart"):
            # One that is stopped as it comes up leaves no record.
            cut_short = not theirs and _may_be_stopping(history, alloc, run)
            wrong = not cut_short and not any(
                _was_launched_before(each, run) for each in theirs[:1]
            )
            verb = "started"
        else:
            continue
        if wrong:
            claim = f"task {task.name} of {alloc.name} started before task {other.name} had {verb}"
            lines = (
                stories.started(run),
                *map(stories.started, theirs[:1]),
                *map(stories.ended, theirs[-1:]),
            )
            yield breach(history, rules.STARTS_IN_ORDER, claim, run.started, *lines, of=alloc)


def _may_be_stopping(history: History, alloc: Alloc, run: Run) -> bool:
    soon = run.start + _LAUNCH_SECONDS
    stopped = alloc.stopped is not None and alloc.stopped.earliest <= soon
    return stopped or history.view(Faults).lost_power(run.node, run.started.earliest, soon)


def _failed_on_a_full_disk(history: History, alloc: Alloc, task: TaskPolicy) -> bool:
    report = alloc.when(lambda state: (own := state.tasks.get(task.name)) and own.failed)
    return report is not None and may_have_failed_a_launch(history, alloc.node, report)


def _poststart(history: History, alloc: Alloc, task: TaskPolicy, ran_at: float) -> Finding | None:
    mains = main_tasks(alloc)
    owed = Spans(all_alive(alloc, mains).between(-inf, ran_at)) if mains else Spans()
    if not owed or _failed_on_a_full_disk(history, alloc, task):
        return None
    owed &= alloc.surely(is_wanted) & history.machine(alloc.node).tenure(alloc.node_id)
    owed -= history.machine(alloc.node).full
    claim = f"the poststart task {task.name} of {alloc.name} does not run"
    told = "its main tasks ran", f"task {task.name} had not started"
    seconds = GRACE + stop_seconds(alloc)
    return demand(
        history, rules.HOOKS_RUN, claim, owed, told, of=alloc, node=alloc.node, seconds=seconds
    )


def _poststop(
    history: History, alloc: Alloc, group: GroupPolicy, task: TaskPolicy, ran_at: float
) -> Finding | None:
    end = alloc.when(lambda state: state.desired != "run" or state.status in ("complete", "failed"))
    others = [run for run in alloc.runs if (own := alloc.task(run.task)) and own.hook != "poststop"]
    if alloc.job is None or not any(each.name in alloc.task_runs for each in main_tasks(alloc)):
        return None
    over_at = max(run.gone_by for run in others)
    if end is None and all(run.finished or run.signalled for run in others):
        end_at = over_at if alloc.job.is_batch else inf
    else:
        end_at = end.at if end else inf
    since, writes, faults = max(over_at, end_at), history.view(Writes), history.view(Faults)
    if ran_at - since <= GRACE or since == inf:
        return None
    born, purge = alloc.first.earliest, writes.purge_of(alloc.job)
    if history.view(Kills).no_contact(alloc, born, since + GRACE):
        return None
    if out_of_time_from(alloc) <= since + GRACE or _failed_on_a_full_disk(history, alloc, task):
        return None
    powered = (
        history.machine(alloc.node).power.surely(lambda power: power.on).around(alloc.first.at)
    )
    until = min(
        faults.may_have_lost_track(alloc, born),
        powered[1] if powered else born,
        ran_at,
        purge.start if purge else inf,
        alloc.removed.earliest if alloc.removed else inf,
        *writes.collections(alloc.node, min(over_at, end_at)),
    )
    claim = f"the poststop task {task.name} of {alloc.name} does not run"
    told = "its other tasks had ended", f"task {task.name} had not started"
    seconds = GRACE + stop_seconds(alloc)
    return demand(
        history,
        rules.HOOKS_RUN,
        claim,
        Spans([(since, until)]) - history.machine(alloc.node).full,
        told,
        of=alloc,
        node=alloc.node,
        seconds=seconds,
    )
