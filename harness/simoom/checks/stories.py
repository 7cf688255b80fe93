"""The lines that tell how a violation came about."""

from operator import itemgetter

from simoom.history.objects import Alloc
from simoom.history.runs import Run

Line = tuple[float, str]


def story(*lines: Line | None) -> tuple[Line, ...]:
    return tuple(sorted(dict.fromkeys(filter(None, lines)), key=itemgetter(0)))


def started(run: Run, who: str | None = None) -> Line:
    return run.start, f"{who or _process(run)} started on {run.node} (pid {run.started.pid})"


def ended(run: Run, who: str | None = None) -> Line | None:
    if run.ended is None:
        return None
    how = {
        "exited": f"exited with code {run.ended.exit_code}",
        "stopped": "was stopped",
        "killed": "was killed",
        "power": f"died with {run.node}",
    }
    return run.ended.at, f"{who or _process(run)} {how[run.ended.cause]}"


def stopped(alloc: Alloc, who: str | None = None) -> Line | None:
    if alloc.stopped is None:
        return None
    why = f' ("{alloc.stopped.description}")' if alloc.stopped.description else ""
    return alloc.stopped.at, f"the server stopped {who or alloc}{why}"


def _process(run: Run) -> str:
    return f"task {run.task} of {run.name} ({run.alloc[:8]})"
