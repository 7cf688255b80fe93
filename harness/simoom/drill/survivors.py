"""Which alloc was running at the end, for each that the fault hit."""

from typing import Literal

from simoom.drill.subject import main_task
from simoom.history.history import History
from simoom.history.objects import Alloc
from simoom.history.records import StepStarted
from simoom.history.runs import Run

# `restarted` is the original alloc with a new process.
Survivor = Literal["original", "restarted", "replacement", "both", "neither"]

_FAULT_KEYWORDS = (
    "partition",
    "stop_agent",
    "kill_agent",
    "pause",
    "power_off",
    "remove_client",
    "kill_task",
    "drain",
)


def survivors(history: History) -> dict[str, list[Survivor]]:
    """Returns the kinds of survivor by group. Empty if no fault landed or the record has no end."""
    faults = [step for step in history.of(StepStarted) if step.keyword in _FAULT_KEYWORDS]
    found: dict[str, list[Survivor]] = {}
    if not faults or history.end is None:
        return found
    servers = history.header.cluster.server_names
    for alloc in history.allocs.values():
        hit = [run for run in _main_runs(alloc) if run.start <= faults[0].at <= run.gone_by]
        if hit and any(_hits(fault, alloc, servers) for fault in faults):
            kinds = found.setdefault(alloc.group, [])
            if (survivor := _survivor(alloc, hit[0])) not in kinds:
                kinds.append(survivor)
    return found


def was_never_placed(history: History) -> bool:
    """Whether no fault was tried, because the scheduler found no node for some alloc."""
    if any(step.keyword in _FAULT_KEYWORDS for step in history.of(StepStarted)):
        return False
    no_room = any(each.last.unplaced_groups for each in history.evals.values())
    return no_room or any(not allocs for job in history.jobs for allocs in job.groups.values())


def _hits(fault: StepStarted, alloc: Alloc, servers: list[str]) -> bool:
    options = fault.options
    return options.get("alloc") == alloc.id or options.get("node") in (alloc.node, *servers)


def _main_runs(alloc: Alloc) -> list[Run]:
    group = alloc.policy()
    return [run for run in alloc.runs if group and run.task == main_task(group).name]


def _survivor(original: Alloc, hit: Run) -> Survivor:
    alive = [run for alloc in original.slot for run in _main_runs(alloc) if run.ended is None]
    if len(alive) != 1:
        return "both" if alive else "neither"
    if alive[0] is hit:
        return "original"
    return "restarted" if alive[0].alloc == original.id else "replacement"
