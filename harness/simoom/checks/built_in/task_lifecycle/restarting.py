"""A task's `restart` block, both ways: no restart too many or too soon, and none too few."""

from collections.abc import Iterator
from math import inf

from simoom.checks import stories
from simoom.checks.breaches import breach
from simoom.checks.built_in.task_lifecycle import rules
from simoom.checks.facts.disks import may_have_failed_a_launch
from simoom.checks.facts.faults import WRITE_SECONDS, Faults
from simoom.checks.facts.restarts import Exit, Restarts
from simoom.checks.findings import Finding
from simoom.checks.obligations import demand
from simoom.checks.permits.kills import Kills
from simoom.checks.wanted.stopping import is_wanted
from simoom.history.history import History
from simoom.history.objects import Alloc
from simoom.history.policy import GroupPolicy, TaskPolicy
from simoom.history.records import AllocChanged
from simoom.history.timing import RESTART_JITTER

_MOST_TOLD = 4


def judge_restarts(history: History, alloc: Alloc, group: GroupPolicy) -> Iterator[Finding | None]:
    restarts = history.view(Restarts)
    for task in group.tasks:
        exits = restarts.exits(alloc, task)
        for turn, each in enumerate(exits, 1):
            if len(group.tasks) == 1 and not each.may_be_last:
                yield _owed_out_of_touch(history, alloc, each)
            if each.restart and each.restarted_early:
                waited = each.restart.start - each.run.end
                how = f"after {waited:.1f}s, which is too soon"
                how = "although its attempts were spent" if each.restart_from == inf else how
                yield breach(
                    history,
                    rules.RESTART_IS_ALLOWED,
                    f"task {task.name} of {alloc.name} was restarted {how}",
                    each.restart.started,
                    *(stories.ended(earlier.run) for earlier in exits[:turn][-_MOST_TOLD:]),
                    stories.started(each.restart),
                    of=alloc,
                    since=alloc.first.earliest,
                    lateness_excuses=each.restart_from
                    == inf,  # An exit seen late opens an interval.
                )
    if "failed" in alloc.statuses:
        report = alloc.first_called("failed") or alloc.last
        named = [
            task for task in group.tasks if (own := report.tasks.get(task.name)) and own.failed
        ]
        early = [
            task
            for task in named or group.tasks
            if _had_attempts_left(history, alloc, task, report)
        ]
        if early and (named or len(early) == len(group.tasks)):
            ends = [stories.ended(each.run) for each in restarts.exits(alloc, early[0])]
            yield breach(
                history,
                rules.RESTARTS_ARE_USED,
                f"task {early[0].name} of {alloc.name} was given up with restart attempts left",
                report,
                *ends[-_MOST_TOLD:],
                (report.at, f"{alloc} was called failed"),
                of=alloc,
                since=alloc.first.earliest,
                lateness_excuses=True,  # A launch can time out, which spends an attempt unseen.
            )


def _owed_out_of_touch(history: History, alloc: Alloc, exit: Exit) -> Finding | None:
    """An agent that is cut off must still restart a task. `converges` judges the others."""
    run, machine = exit.run, history.machine(alloc.node)
    watching = machine.working.around(run.end - WRITE_SECONDS) if machine.cut_off else None
    if watching is None or any(g.disconnect.stop_on_client_after for g in alloc.policies()):
        return None
    policies = [task.restart for task in alloc.task_policies(run.task)]
    delay = RESTART_JITTER * max(p.interval if p.mode == "delay" else p.delay for p in policies)
    lost_track = history.view(Faults).may_have_lost_track(alloc, alloc.first.earliest)
    until = min(watching[1], lost_track, exit.restart.started.earliest if exit.restart else inf)
    owed = (alloc.surely(is_wanted) & machine.cut_off) - machine.full
    unmet = owed.between(run.gone_by + delay, until)
    claim = f"task {run.task} of {alloc.name} is not restarted while {run.node} is cut off"
    told = "its restart delay had passed", "it had no process, under a running agent"
    return demand(
        history,
        rules.RESTART_NEEDS_NO_SERVER,
        claim,
        unmet,
        told,
        of=alloc,
        node=run.node,
        clock=machine.working,
    )


def _had_attempts_left(
    history: History, alloc: Alloc, task: TaskPolicy, report: AllocChanged
) -> bool:
    if task.name not in alloc.task_runs and report.desired != "run":
        return False  # A launch that is cut short by a stop may count as failed.
    has_run = any(run.start <= report.at for run in alloc.task_runs.get(task.name, ()))
    if not has_run and may_have_failed_a_launch(history, alloc.node, report):
        return False
    if history.view(Kills).restart_without_a_volume(alloc, report):
        return False
    restarts = history.view(Restarts)
    # A start after the report, by an agent that has forgotten the failure, changes nothing.
    was_spent = any(
        each.may_be_last and each.restart and each.run.end <= report.at < each.restart.start
        for each in restarts.exits(alloc, task)
    )
    return not was_spent and restarts.may_fail_at(alloc, task) > report.at
