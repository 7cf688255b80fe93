"""An orderly stop: the delays, the order, the signal and the kill."""

from collections.abc import Iterator
from math import inf

from simoom.checks import stories
from simoom.checks.breaches import breach
from simoom.checks.built_in.task_lifecycle import rules
from simoom.checks.facts.faults import WRITE_SECONDS
from simoom.checks.facts.tasks import is_one_shot
from simoom.checks.facts.versions import policies_from
from simoom.checks.findings import Finding
from simoom.checks.graces import GRACE, ROUNDING_SECONDS, Graces
from simoom.checks.obligations import demand
from simoom.checks.permits.kills import ORDERLY, Kills
from simoom.checks.permits.permit import Cause, Permit
from simoom.checks.wanted.stopping import policies_in_force, stop_seconds
from simoom.durations import format_duration
from simoom.history.history import History
from simoom.history.objects import Alloc
from simoom.history.policy import GroupPolicy, TaskPolicy
from simoom.history.records import RunSignalled
from simoom.history.runs import Run
from simoom.history.timing import stop_phase

Versions = list[tuple[GroupPolicy, TaskPolicy]]


def judge_stops(history: History, alloc: Alloc, group: GroupPolicy) -> Iterator[Finding | None]:
    for run in alloc.runs:
        if not (permits := history.view(Kills).permits(alloc, run)):
            continue
        groups = policies_from(history, alloc, min(permit.at for permit in permits))
        groups += policies_in_force(alloc, alloc.stopped) if alloc.stopped else []
        versions = [(g, t) for g in groups for t in g.tasks if t.name == run.task]
        if not versions or any(permit.cause is Cause.FAULT for permit in permits):
            continue
        yield from _kill_timeout(history, alloc, run, versions)
        if run.signalled and all(permit.cause in ORDERLY for permit in permits):
            # The agent may hear of a stop before the recorder does, but not before its cause.
            first = min(permits, key=lambda permit: permit.at)
            yield _shutdown_delay(history, alloc, run, run.signalled, first, versions)
            yield _out_of_order(history, alloc, run, run.signalled, versions)
    if len(group.tasks) > 1:
        yield from _left_running(history, alloc, group)


def _shutdown_delay(
    history: History,
    alloc: Alloc,
    run: Run,
    signal: RunSignalled,
    permit: Permit,
    versions: Versions,
) -> Finding | None:
    delay = min(group.shutdown_delay + task.shutdown_delay for group, task in versions)
    if not delay or signal.at + ROUNDING_SECONDS >= permit.at + delay:
        return None
    waited = f"{signal.at - permit.at:.1f}s of its shutdown_delay of {format_duration(delay)}"
    return breach(
        history,
        rules.SHUTDOWN_DELAY_IS_KEPT,
        f"task {run.task} of {run.name} was signalled after {waited}",
        signal,
        *permit.lines(),
        (signal.at, "the process was told to stop"),
        of=alloc,
        since=permit.at,
    )


def _out_of_order(
    history: History, alloc: Alloc, run: Run, signal: RunSignalled, versions: Versions
) -> Finding | None:
    own = min(stop_phase(task) for _, task in versions)
    for other in alloc.runs if own else ():
        theirs = [task for task in alloc.task_policies(other.task) if task.hook != "poststop"]
        # One that its agent has lost track of is never signalled, and is for `no-leaks` to find.
        if (
            theirs
            and max(map(stop_phase, theirs)) < own
            and other.signal_or_kill
            and other.start < signal.earliest
            and signal.at + ROUNDING_SECONDS < other.end
        ):
            claim = (
                f"task {run.task} of {run.name} was signalled before task {other.task} had ended"
            )
            lines = (signal.at, f"task {run.task} was told to stop"), stories.ended(other)
            return breach(history, rules.STOPS_IN_ORDER, claim, signal, *lines, of=alloc)
    return None


def _kill_timeout(
    history: History, alloc: Alloc, run: Run, versions: Versions
) -> Iterator[Finding | None]:
    cap = history.header.settings.max_kill_timeout
    timeouts = [min(task.kill_timeout, cap) for _, task in versions]
    signal, end, who = run.signalled, run.ended, f"task {run.task} of {run.name}"
    if end and end.cause == "killed" and not any(history.view(Kills).by_faults(alloc, run, end)):
        # A process tells of a signal itself, and so a little late.
        waited = end.at - signal.earliest if signal else 0.0
        if waited + WRITE_SECONDS < min(timeouts):
            how = f"{waited:.1f}s into its kill_timeout of {format_duration(min(timeouts))}"
            yield breach(
                history,
                rules.KILL_TIMEOUT_IS_KEPT,
                f"{who} was killed {how if signal else 'without a signal first'}",
                end,
                (signal.at, "the process was told to stop") if signal else None,
                stories.ended(run),
                of=alloc,
                since=end.earliest - min(timeouts),
                lateness_excuses=True,
            )
    if signal and run.end - signal.at > GRACE:
        claim, told = f"{who} outlives its kill_timeout", ("it was told to stop", "it still ran")
        unmet, seconds = [(signal.at, run.end)], GRACE + max(timeouts)
        yield demand(
            history, rules.TASKS_END, claim, unmet, told, of=alloc, node=run.node, seconds=seconds
        )


def _left_running(history: History, alloc: Alloc, group: GroupPolicy) -> Iterator[Finding | None]:
    def finished_by(task: TaskPolicy) -> float:
        runs = alloc.task_runs.get(task.name, []) if is_one_shot(alloc, task) else []
        return runs[-1].gone_by if runs and runs[-1].finished else inf

    workers = [task for task in group.tasks if task.hook != "poststop"]
    leader = min((finished_by(task) for task in workers if task.leader), default=inf)
    last = max((finished_by(task) for task in workers if not task.sidecar), default=inf)
    for run in alloc.runs if min(leader, last) < inf else ():
        unmet = [(max(run.start, min(leader, last)), run.end)]
        if history.view(Graces).lasting(unmet) and any(task.name == run.task for task in workers):
            what = "its leader" if leader <= last else "every task that is no sidecar"
            claim = f"task {run.task} of {run.name} outlives {what}"
            told = f"{what} had succeeded", f"task {run.task} still ran"
            seconds = GRACE + stop_seconds(alloc, run.task)
            yield demand(
                history,
                rules.TASKS_END,
                claim,
                unmet,
                told,
                of=alloc,
                node=run.node,
                seconds=seconds,
            )
