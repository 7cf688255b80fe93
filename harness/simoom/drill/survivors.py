"""Which copy was running at the end, for each copy that the fault struck."""

from typing import Literal

from simoom.drill.subject import main_task
from simoom.history.history import History
from simoom.history.objects import Alloc
from simoom.history.records import StepStarted
from simoom.history.runs import Run

# `restarted` is the original alloc with a new process.
Survivor = Literal["original", "restarted", "replacement", "both", "neither"]

_STRIKES = (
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
    """By group, each kind once. Empty if the fault never struck or the record has no end."""
    strikes = [step for step in history.of(StepStarted) if step.keyword in _STRIKES]
    found: dict[str, list[Survivor]] = {}
    if not strikes or history.end is None:
        return found
    servers = history.header.cluster.server_names
    for alloc in history.allocs.values():
        struck = [run for run in _main_runs(alloc) if run.start <= strikes[0].at <= run.gone_by]
        if struck and any(_hits(strike, alloc, servers) for strike in strikes):
            kinds = found.setdefault(alloc.group, [])
            if (survivor := _survivor(alloc, struck[0])) not in kinds:
                kinds.append(survivor)
    return found


def was_never_placed(history: History) -> bool:
    """Whether the fault never struck, because the scheduler found no node for some copy."""
    if any(step.keyword in _STRIKES for step in history.of(StepStarted)):
        return False
    no_room = any(each.last.unplaced_groups for each in history.evals.values())
    return no_room or any(not allocs for job in history.jobs for allocs in job.groups.values())


def _hits(strike: StepStarted, alloc: Alloc, servers: list[str]) -> bool:
    options = strike.options
    return options.get("alloc") == alloc.id or options.get("node") in (alloc.node, *servers)


def _main_runs(alloc: Alloc) -> list[Run]:
    group = alloc.policy()
    return [run for run in alloc.runs if group and run.task == main_task(group).name]


def _survivor(original: Alloc, struck: Run) -> Survivor:
    alive = [run for alloc in original.slot for run in _main_runs(alloc) if run.ended is None]
    if len(alive) != 1:
        return "both" if alive else "neither"
    if alive[0] is struck:
        return "original"
    return "restarted" if alive[0].alloc == original.id else "replacement"
