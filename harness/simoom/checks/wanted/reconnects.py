"""When an original that is back and its replacement may both stay, for every check that asks."""

from simoom.history.objects import Alloc
from simoom.history.policy import GroupPolicy
from simoom.history.runs import Run
from simoom.history.spans import ALWAYS, NEVER, Spans


def main_runs(alloc: Alloc, group: GroupPolicy) -> list[Run]:
    mains = {task.name for task in group.tasks if task.hook is None}
    return [run for run in alloc.runs if run.task in mains]


def choice_deferred(original: Alloc, group: GroupPolicy) -> Spans:
    """Under `keep_original`, both stay while none of the original's main tasks runs."""
    if group.disconnect.reconcile != "keep_original":
        return NEVER
    return ALWAYS - Spans((run.start, run.end) for run in main_runs(original, group))


def first_restarts(original: Alloc, since: float) -> list[float]:
    """Returns when each task first started after that moment, which may end a deferred choice."""
    firsts = {run.task: run.start for run in reversed(original.runs) if run.start > since}
    return list(firsts.values())
