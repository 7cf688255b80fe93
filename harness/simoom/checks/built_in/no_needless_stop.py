"""Every end of a process that something brought about needs a permit.

A process is ended by a fault, by its agent, or by its agent on the server's order. The order is
no permit in itself: it needs one too.
"""

from collections.abc import Iterator

from simoom.checks import stories
from simoom.checks.breaches import breach
from simoom.checks.findings import Finding, Held
from simoom.checks.gaps import Gaps
from simoom.checks.graces import GRACE
from simoom.checks.permits.kills import Kills
from simoom.checks.permits.stops import Stops
from simoom.checks.rules import permit
from simoom.checks.wanted.stopping import is_wanted
from simoom.history.history import History
from simoom.history.objects import Alloc
from simoom.history.records import AllocChanged, Record
from simoom.history.runs import Run

KILL_HAS_A_PERMIT = permit(
    "A healthy process that its job wants is left alone.",
    "Every stop of a live alloc, and every signal and kill, needs one of the [permits](#permits)",
)


def no_needless_stop(history: History) -> Iterator[Finding]:
    """No healthy, wanted process is stopped without a cause."""
    kills = history.view(Kills)
    for run in history.runs:
        alloc = history.allocs.get(run.alloc)
        if alloc and alloc.job:
            if (kill := run.signal_or_kill) is None or kills.permits(alloc, run):
                yield Held(run.id)
            else:
                yield _needless(history, alloc, run, kill)
    for alloc in history.allocs.values():
        stop, kills_of_runs = alloc.stopped, (run.signal_or_kill for run in alloc.runs)
        if (
            alloc.job
            and stop
            and not any(each and each.at >= stop.earliest for each in kills_of_runs)
        ):
            yield from _with_no_process(history, alloc, stop)
    yield from history.view(Gaps).in_either()


def _with_no_process(history: History, alloc: Alloc, stop: AllocChanged) -> Iterator[Finding]:
    """Finds a needless stop of an alloc that had not started yet."""
    before = alloc.as_of(stop.index - 1)
    if (
        before
        and before.status == "pending"
        and is_wanted(before)
        and not history.view(Stops).permits(alloc)
    ):
        yield breach(
            history,
            KILL_HAS_A_PERMIT,
            f"the server stopped {alloc.name} for no cause",
            stop,
            (alloc.first.at, f"{alloc} was placed on {alloc.node}"),
            stories.stopped(alloc),
            of=alloc,
            since=stop.earliest - GRACE,
            lateness_excuses=stop.status == "lost",
        )


def _needless(history: History, alloc: Alloc, run: Run, kill: Record) -> Finding:
    stop = alloc.stopped if alloc.stopped and alloc.stopped.earliest <= kill.at else None
    who = "the server" if stop else f"the agent on {run.node}"
    restart = history.machine(run.node).agent.at(kill.at)
    mark = alloc.when(
        lambda state: state.status in ("lost", "failed") and state.earliest <= kill.at
    )
    return breach(
        history,
        KILL_HAS_A_PERMIT,
        f"{who} stopped {run.name} for no cause",
        kill,
        stories.started(run),
        (restart.at, f"the agent on {run.node} started")
        if restart and restart.state == "up" and restart.at > run.start
        else None,
        (mark.at, f"the alloc was called {mark.status}, with nothing to permit that")
        if mark
        else None,
        stories.stopped(alloc) if stop else None,
        (kill.at, "the process was told to stop" if run.signalled else "the process was ended"),
        of=alloc,
        since=(stop or kill).earliest - GRACE,
        # Only a late heartbeat, or a launch that timed out, can lead to a stop.
        lateness_excuses=stop is None or "lost" in alloc.statuses or "unknown" in alloc.statuses,
    )
