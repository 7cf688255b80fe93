"""An accepted restart gives each task that it names a new process."""

from collections.abc import Iterator
from math import inf

from simoom.checks.built_in.acknowledged_writes import rules
from simoom.checks.facts.faults import WRITE_SECONDS, Faults
from simoom.checks.facts.tasks import is_poststop
from simoom.checks.findings import Finding
from simoom.checks.graces import GRACE
from simoom.checks.obligations import demand
from simoom.checks.wanted.stopping import is_wanted, stop_seconds
from simoom.history.history import History
from simoom.history.writes import Write


def missing_restarts(history: History, write: Write) -> Iterator[Finding | None]:
    if (alloc := history.allocs.get(write.subject)) is None:
        return
    machine = history.machine(alloc.node)
    # An agent keeps no record of a restart that it has yet to carry out.
    _, agent_lives = machine.working.around(write.start) or (0.0, -inf)
    lost_track = history.view(Faults).may_have_lost_track(alloc, alloc.first.earliest)
    owed = alloc.surely(is_wanted) - machine.full
    for run in alloc.runs:
        killed_at = run.signal_or_kill.earliest if run.signal_or_kill else run.end
        was_running = run.start + WRITE_SECONDS < write.start <= killed_at
        if not was_running or write.terms.task not in (None, run.task) or is_poststop(alloc, run):
            continue
        later = (
            new for new in alloc.task_runs[run.task] if new.start_position > run.start_position
        )
        until = min(
            next((new.started.earliest for new in later), inf),
            inf if run.signalled else run.end,  # It ended before the request got to it.
            agent_lives,
            lost_track,
        )
        yield demand(
            history,
            rules.RESTART_SHOWS,
            f"task {run.task} of {alloc.name} is not restarted although the operator asked",
            owed.between(write.end, until),
            (f"the restart of {alloc} was accepted", "the task had no new process"),
            of=alloc,
            node=alloc.node,
            seconds=GRACE + stop_seconds(alloc),
        )
