"""A process that nobody wants holds its ports, locks and data, and no scheduler will find it."""

from collections.abc import Iterator

from simoom.checks import stories
from simoom.checks.facts.tasks import is_poststop
from simoom.checks.findings import Finding, Held, Violated
from simoom.checks.gaps import Gaps
from simoom.checks.graces import GRACE, Overdue
from simoom.checks.obligations import demand
from simoom.checks.rules import obligation
from simoom.checks.wanted.stopping import Stopping, stop_seconds
from simoom.durations import format_duration
from simoom.history.history import History
from simoom.history.objects import CLIENT_TERMINAL, Alloc
from simoom.history.records import Restored
from simoom.history.runs import Run

UNWANTED_IS_ENDED = obligation(
    "A reachable node ends every process that the server does not want.",
    "Its alloc is stopped, terminal, purged or was never known. After the time of an orderly "
    "stop. Not poststop tasks",
    format=1,
)
CUT_OFF_TASK_IS_STOPPED = obligation(
    "A running agent stops a task once stop_on_client_after has passed without contact.",
    "Counted afresh from each start of the agent",
    format=1,
)


def no_leaks(history: History) -> Iterator[Finding]:
    """No process outlives its alloc, or its stop_on_client_after."""
    stopping = history.view(Stopping)
    for run in history.runs:
        alloc = history.allocs.get(run.alloc)
        finding = _outlives_stop_on_client_after(history, alloc, run) if alloc else None
        if stopping.unwanted(run.alloc) and not isinstance(finding, Violated):
            lingering = stopping.lingering(run)
            if isinstance(lingering, Overdue):
                finding = _leak(history, alloc, run, lingering)
            else:
                finding = lingering or finding or Held(run.id)
        if finding:
            yield finding
    yield from history.view(Gaps).in_either()


def _leak(history: History, alloc: Alloc | None, run: Run, overdue: Overdue) -> Violated:
    state = alloc.at(overdue.since) if alloc else None
    restores = [marker.at for marker in history.of(Restored) if run.start < marker.at]
    if alloc is None and restores:
        why, overdue = "gone with a restored snapshot", overdue._replace(since=restores[-1])
    elif alloc is None or state is None:
        why = "unknown to the server"
    elif state.status in CLIENT_TERMINAL:
        why = state.status
    elif state.desired != "run":
        why = "stopped"
    else:
        why = "gone from the server" if alloc.removed else "part of a stopped job"
    return Violated(
        overdue.due,
        f"a process of {run.name} runs on {run.node} although its alloc is {why}",
        stories.story(
            stories.started(run),
            (overdue.since, f"its alloc was {why}"),
            (overdue.due, f"the process still ran, with {run.node} reachable"),
            stories.ended(run),
        ),
        UNWANTED_IS_ENDED.promise,
        (run.alloc,),
    )


def _outlives_stop_on_client_after(history: History, alloc: Alloc, run: Run) -> Finding | None:
    machine = history.machine(run.node)
    if not machine.cut_off:
        return None
    # An agent that is cut off may not have heard of a later version, so all must agree.
    limits = [group.disconnect.stop_on_client_after or 0.0 for group in alloc.policies()]
    alone = list(machine.cut_off.between(run.start, run.end))
    if not (alone and limits and all(limits)) or is_poststop(alloc, run):
        return None

    def tell(overdue: Overdue) -> list[stories.Line | None]:
        return [
            stories.started(run),
            (overdue.since, f"{run.node} was out of contact with the server"),
            (overdue.due, "the process still ran, under a running agent"),
            stories.ended(run),
        ]

    claim = f"{run.name} outlived its stop_on_client_after of {format_duration(max(limits))}"
    seconds = max(limits) + GRACE + stop_seconds(alloc, run.task)
    return demand(
        history,
        CUT_OFF_TASK_IS_STOPPED,
        claim,
        alone,
        tell,
        of=alloc,
        node=run.node,
        seconds=seconds,
        clock=machine.working,
    ) or Held(run.id)
