"""An operator's restart ends one process of each task that it names, and no more."""

from simoom.checks.facts.faults import WRITE_SECONDS
from simoom.checks.graces import GRACE, Graces
from simoom.checks.permits.permit import Cause, Permit
from simoom.checks.wanted.stopping import stop_seconds
from simoom.checks.wanted.writes import Writes
from simoom.history.history import History
from simoom.history.objects import Alloc
from simoom.history.runs import Run


def asked_restart(history: History, alloc: Alloc, run: Run) -> Permit | None:
    unspent = history.view(Writes).restarts(alloc.id, run.task)
    graces = history.view(Graces)
    for each in alloc.task_runs[run.task] if unspent else ():
        # A restart asks first. A kill with no signal before it is another's, or is a fault.
        if (kill := each.signalled) is None:
            continue
        for write in unspent:
            by = graces.due(alloc.node, write.end, GRACE + stop_seconds(alloc))
            was_there = each.started.earliest <= write.end + WRITE_SECONDS
            if was_there and write.start <= kill.at and kill.earliest <= by:
                if each is run:
                    told = f"the operator asked to restart {alloc}"
                    return Permit(Cause.RESTART, write.start, told)
                unspent.remove(write)
                break
    return None
