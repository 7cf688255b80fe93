"""An alloc that has ended, or was told to stop, starts nothing."""

from bisect import bisect_left

from simoom.checks import stories
from simoom.checks.built_in.no_reruns import rules
from simoom.checks.facts.faults import Faults
from simoom.checks.facts.tasks import is_poststop
from simoom.checks.findings import Finding, Held, Violated
from simoom.checks.gaps import Gaps, doubt
from simoom.checks.graces import Graces
from simoom.history.history import History
from simoom.history.objects import Alloc
from simoom.history.records import AllocChanged
from simoom.history.runs import Run
from simoom.history.series import time_of


def start_after_the_end(history: History, alloc: Alloc) -> Finding | None:
    report = alloc.first_called("complete", "failed")
    order = alloc.stopped or alloc.first_called("lost")
    if report is None and order is None:
        return None
    earlier: dict[str, Run] = {}
    for run in alloc.runs:
        last, earlier[run.task] = earlier.get(run.task), run
        start = run.started.earliest
        if report and start > report.at and _knew_its_own_report(history, alloc, report, run):
            ending, word = report, str(report.status)
        elif order and start > order.at and _could_know_of(history, alloc, order, run, last):
            ending, word = order, "lost" if order.status == "lost" else "stopped"
        else:
            continue
        if is_poststop(alloc, run) or _is_system_start_up(history, alloc, run):
            continue
        claim = f"{alloc.name} started a process after its alloc was {word}"
        gaps = history.view(Gaps)
        heard_late = gaps.overload(run.start, run.start, [run.node]) if ending is order else None
        if gap := gaps.over(start, run.start) or heard_late:
            return doubt(gap, claim, run.start, alloc.id)
        story = stories.story(
            stories.ended(last) if last else None,
            (ending.at, f"the alloc was {word}"),
            stories.started(run),
        )
        return Violated(run.start, claim, story, rules.TERMINAL_STARTS_NOTHING.promise, (alloc.id,))
    return Held(str(alloc))


def _knew_its_own_report(history: History, alloc: Alloc, report: AllocChanged, run: Run) -> bool:
    """Whether the agent knew that the alloc had ended. A sibling may have been launching."""
    group = alloc.policy()
    if report.status == "complete" or (group and len(group.tasks) == 1):
        return True
    return run.started.earliest > history.view(Graces).due(alloc.node, report.at)


def _could_know_of(
    history: History, alloc: Alloc, order: AllocChanged, run: Run, last: Run | None
) -> bool:
    if run.started.earliest > history.view(Graces).due(alloc.node, order.at):
        return True
    # An agent that finds a task gone with its machine asks the server before it starts it again.
    if last is None or last.ended is None or last.ended.cause != "power":
        return False
    machine = history.machine(alloc.node)
    since = bisect_left(machine.starts, last.gone_by, key=time_of)
    starts = [s for s in machine.starts[since : since + 2] if s.earliest <= run.start]
    return (
        alloc.job is not None
        and not alloc.job.per_node
        and len(starts) == 1
        and order.at < starts[0].earliest
        and history.view(Faults).left_time_to_write(last.node, last.start)
        and not history.view(Faults).damaged(alloc.node, last.start, run.start)
    )


def _is_system_start_up(history: History, alloc: Alloc, run: Run) -> bool:
    """Whether it is a system alloc started after a reboot or damage, before the first pull."""
    if alloc.job is None or alloc.job.kind != "system":
        return False
    machine = history.machine(alloc.node)
    start = machine.start_before(run.start)
    if start is None or start is machine.starts[0]:
        return False
    if not history.view(Faults).may_have_lost_state(run.node, alloc.first.earliest, run.start):
        return False
    return run.started.earliest <= history.view(Graces).due(run.node, start.at)
