"""Bugs in the order in which an agent stops and restarts an alloc's tasks."""

from math import inf

from msgspec.structs import replace

from simoom.bugs.bug import Bug, Report, Risk
from simoom.bugs.evidence import Evidence
from simoom.checks.built_in.task_lifecycle import rules as task_lifecycle
from simoom.checks.built_in.task_lifecycle.restarting import judge_restarts
from simoom.checks.facts.faults import WRITE_SECONDS
from simoom.checks.findings import Violated
from simoom.history.history import History
from simoom.history.objects import Alloc
from simoom.history.policy import GroupPolicy
from simoom.history.records import AnyRecord, JobChanged


def _restart_breaks_the_stop_order(seen: Evidence) -> bool:
    return _restart_skips_the_groups_delay(seen) or any(
        alloc.stopped and seen.agent_started(alloc.node, alloc.stopped.earliest, seen.at)
        for alloc in seen.allocs_if_it_breaks(task_lifecycle.STOPS_IN_ORDER)
    )


def _restart_skips_the_groups_delay(seen: Evidence) -> bool:
    """An agent that started during the stop has waited out the task's own delay, and no other."""
    for alloc in seen.allocs_if_it_breaks(task_lifecycle.SHUTDOWN_DELAY_IS_KEPT):
        start = seen.history.machine(alloc.node).start_before(seen.at)
        if alloc.stopped and start and alloc.stopped.earliest <= start.at:
            return any(
                start.earliest + task.shutdown_delay <= seen.at
                for run in seen.runs
                if run.signalled and run.signalled.at == seen.at
                for task in alloc.task_policies(run.task)
            )
    return False


def _restart_skips_poststop(seen: Evidence) -> bool:
    for alloc in seen.allocs_if_it_breaks(task_lifecycle.HOOKS_RUN):
        if alloc.stopped and seen.runs and not any(seen.live_runs):
            last = max(seen.runs, key=lambda run: run.end)
            until = last.gone_by + WRITE_SECONDS
            states = seen.history.machine(alloc.node).agent.during(
                min(alloc.stopped.at, last.end), until
            )
            return any(state.state == "down" for state in states)
    return False


def _lost_alloc_skips_poststop(seen: Evidence) -> bool:
    """It was called lost while its other tasks ran, and one agent saw them to their end."""
    for alloc in seen.allocs_if_it_breaks(task_lifecycle.HOOKS_RUN):
        if (lost := alloc.first_called("lost")) and seen.runs and not any(seen.live_runs):
            ended = max(run.end for run in seen.runs)
            saw_the_end = seen.faults.left_time_to_write(alloc.node, ended)
            was_restarted = seen.agent_started(alloc.node, lost.at, ended)
            return lost.at < ended and saw_the_end and not was_restarted
    return False


def _shutdown_hangs_on_a_poststop_task(seen: Evidence) -> bool:
    """The agent was told to stop while it was stopping the alloc, and has not exited since."""
    return any(
        all(state.state == "up" for state in agent.during(hit.start, seen.at))
        for alloc in seen.allocs_if_it_breaks(task_lifecycle.HOOKS_RUN)
        if alloc.stopped and seen.runs and (agent := seen.history.machine(alloc.node).agent)
        for hit in seen.faults.on(
            alloc.node, "stops-agent", alloc.stopped.earliest, max(run.gone_by for run in seen.runs)
        )
    )


def _keeps_the_old_restart_block(seen: Evidence) -> bool:
    """The block has changed since the agent took the alloc up, and the old one was obeyed."""
    for alloc in seen.allocs_if_it_breaks(
        task_lifecycle.RESTART_IS_ALLOWED, task_lifecycle.RESTARTS_ARE_USED
    ):
        start = seen.history.machine(alloc.node).start_before(seen.at)
        since = start.at if start else -inf
        old, new = alloc.policy(since), alloc.policy(seen.at)
        if old and new and [t.restart for t in old.tasks] != [t.restart for t in new.tasks]:
            records = (_with_tasks_of(old, alloc, record) for record in seen.history.records)
            unchanged = History(seen.history.header, records)
            findings = judge_restarts(unchanged, unchanged.allocs[alloc.id], old)
            return not any(isinstance(f, Violated) and since <= f.at <= seen.at for f in findings)
    return False


def _with_tasks_of(old: GroupPolicy, alloc: Alloc, record: AnyRecord) -> AnyRecord:
    if not isinstance(record, JobChanged) or record.id != alloc.first.job:
        return record
    groups = (replace(g, tasks=old.tasks) if g.name == old.name else g for g in record.groups)
    return replace(record, groups=tuple(groups))


BUGS = (
    Bug(
        "restarted-agent-keeps-stop-order",
        "An agent that restarts in the middle of a stop signals each task by itself: a sidecar "
        "while its main task still runs, and all without the group's `shutdown_delay`",
        None,
        _restart_breaks_the_stop_order,
        Risk(
            "goes down",
            "sidecar first, if its agent restarts in the middle of a stop",
            "lifecycle",
            needs=lambda group: any(task.sidecar for task in group.tasks),
        ),
    ),
    Bug(
        "restarted-agent-runs-poststop",
        "The poststop task never runs if the agent was down when a stopped alloc's last task ended",
        None,
        _restart_skips_poststop,
        Risk(
            "is left undone",
            "in its poststop task, if the agent is down when the last main task ends",
            "lifecycle",
            needs=lambda group: any(task.hook == "poststop" for task in group.tasks),
        ),
    ),
    Bug(
        "lost-alloc-runs-poststop",
        "The poststop task of a `lost` alloc never runs when its node returns and stops it",
        None,
        _lost_alloc_skips_poststop,
        Risk(
            "is left undone",
            "in its poststop task, if its node is called down and then returns",
            "lifecycle",
            needs=lambda group: any(task.hook == "poststop" for task in group.tasks),
        ),
    ),
    Bug(
        "agent-stops-beside-a-poststop-task",
        "An agent that gets SIGTERM while it replaces an alloc with a poststop task never exits, "
        "and does not run that task",
        Report(18129, is_only_alike=True),
        _shutdown_hangs_on_a_poststop_task,
    ),
    Bug(
        "restart-policy-update-takes-effect",
        "A new `restart` block is shown but not obeyed: the update is made in place, and the task "
        "goes on restarting by the old one",
        Report(20011),
        _keeps_the_old_restart_block,
        Risk(
            "is out of date",
            "in its restart block, if an update changes nothing else",
            kinds=("service", "system"),
        ),
    ),
)
