"""A full disk may delay what needs a write, and may cost an agent the records of that time.

It excuses nothing else: no stop, heartbeat or report needs a write.
"""

from math import inf

from simoom.checks.facts.faults import WRITE_SECONDS
from simoom.checks.facts.releases import is_the_reference
from simoom.checks.graces import Graces
from simoom.history.history import History
from simoom.history.machines import Machine
from simoom.history.records import AllocChanged
from simoom.history.spans import INSTANT


def writable_from(machine: Machine, moment: float) -> float:
    """Returns the first moment from then on at which the machine's disk surely took writes."""
    full = machine.full.around(moment)
    return full[1] if full else moment


def lost_unwritten(machine: Machine, moment: float, by: float) -> bool:
    """Whether a full disk and a dead agent may have lost the record of what happened then."""
    seen_at, _ = next(machine.working.between(moment, inf), (inf, inf))
    full = next(machine.full.between(seen_at, seen_at + WRITE_SECONDS), None)
    if full is None:
        return False
    written_by = min(by, writable_from(machine, full[0]) + WRITE_SECONDS)
    return any(agent.state == "down" for agent in machine.agent.during(seen_at, written_by)[1:])


def may_have_failed_a_launch(history: History, node: str, report: AllocChanged) -> bool:
    """Whether a full disk can be behind a report of failure.

    Nomad's agent gives up an alloc or a task that it cannot set up, without a restart, so that it
    can be rescheduled: https://github.com/hashicorp/nomad/pull/5905. The API's docs call that a
    `Setup Failure`, and promise no restart after it. The reference system's agent waits for room.
    """
    if is_the_reference(history):
        return False
    placed_at = history.allocs[report.id].first.earliest
    full = history.machine(node).full.between(placed_at, report.at + INSTANT)
    return any(report.earliest <= history.view(Graces).due(node, freed) for _, freed in full)
