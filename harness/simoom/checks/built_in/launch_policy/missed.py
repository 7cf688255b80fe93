"""The launches that are owed: each due time, and each that was forced."""

from bisect import bisect_left
from collections.abc import Iterator
from itertools import pairwise
from math import floor, inf

from simoom.checks.built_in.launch_policy import rules
from simoom.checks.built_in.launch_policy.children import Launch, launches_of, possibly_going
from simoom.checks.facts.clocks import Clocks
from simoom.checks.facts.contact import LEADER
from simoom.checks.facts.releases import is_the_reference
from simoom.checks.facts.schedules import due_times
from simoom.checks.findings import Finding, Held, Violated
from simoom.checks.graces import Graces
from simoom.checks.obligations import demand
from simoom.checks.wanted.writes import Writes
from simoom.history.history import History
from simoom.history.objects import Job
from simoom.history.policy import Periodic
from simoom.history.records import Restored
from simoom.history.spans import Span, any_of
from simoom.history.writes import Write

# What comes this near to a due time may have come before or after the leader looked.
_NEAR_SECONDS = 2.0


def missed_launches(history: History, parent: Job, epoch: float) -> Iterator[Finding]:
    launches, graces = launches_of(history, parent), history.view(Graces)
    named = {launch.change.launch_time for launch in launches}
    times = sorted((launch.change.at, launch.change.earliest) for launch in launches)
    namesakes = (job for job in history.jobs if job.first.parent == parent.id)
    going = any_of(possibly_going(history, child) for child in namesakes)
    # What fell due between a save and its restore has had its launch.
    restored = max((marker.at for marker in history.of(Restored)), default=-inf)
    for version, (start, end) in parent.eras:
        if (periodic := version.periodic) is None or not periodic.enabled:
            continue
        judged = max(start, restored) + _NEAR_SECONDS, min(end, history.ends_at - _NEAR_SECONDS)
        for name, due in _owed(history, periodic, epoch, parent.first.at, judged):
            if name in named:
                continue
            since, decided_by = due - _NEAR_SECONDS, due + _NEAR_SECONDS
            until = min(end, _made_late(launches, periodic, due))
            if not history.servers.working.covers(since, decided_by):
                # A leader that takes over goes by the last launch, and makes one for all it missed.
                later = bisect_left(times, (due - _NEAR_SECONDS,))
                if not later and not is_the_reference(history):
                    continue
                until = min(end, times[later][1] if later < len(times) else inf)
                decided_by = graces.due(LEADER, due)
                if epoch + due + min(history.view(Clocks).of_leaders(due, decided_by)) < name - 1:
                    continue  # By that leader's clock it is not due yet.
            if periodic.prohibit_overlap and going.touches(since, decided_by):
                yield Held(f"{parent.id} at {name}")
                continue
            claim = f"{parent.id} is not launched although it is due"
            told = f"{parent.id} was due, at Unix time {name}", "it had not been launched"
            rule, servers = rules.DUE_IS_LAUNCHED, history.servers.names
            found = demand(history, rule, claim, [(due, until)], told, of=parent, nodes=servers)
            yield from filter(None, [found])
            if isinstance(found, Violated):
                return


def _made_late(launches: list[Launch], periodic: Periodic, due: float) -> float:
    """Returns when the next launch came, if it is named for no due time and so made up for one."""
    changes = (launch.change for launch in launches if launch.change.at >= due)
    first = next(changes, None)
    if first is None or (name := first.launch_time) is None:
        return inf
    return inf if any(due_times(periodic, name - 1, name)) else first.earliest


def _owed(
    history: History, periodic: Periodic, epoch: float, born: float, during: Span
) -> Iterator[tuple[int, float]]:
    """Yields each due time that no clock jump puts in doubt, in Unix time and in the run's."""
    clocks, (start, end) = history.view(Clocks), during
    jumps = [jump for jump in clocks.jumps_of_leaders if born < jump < end]
    reached = -inf  # The latest that any clock has shown, or set its timer for.
    timer = -inf  # When a timer that was set before a jump runs out.
    for opens, closes in pairwise([born, *jumps, end]) if start < end else ():
        offsets = set(clocks.of_leaders(opens + 1e-6, closes - 1e-6))
        ahead = epoch + max(offsets)
        first = max(ahead + max(start, opens + _NEAR_SECONDS, timer), reached)
        for name in due_times(periodic, first, ahead + closes) if len(offsets) == 1 else ():
            yield name, name - ahead
        for wall in (epoch + offset for offset in offsets) if closes < end else ():
            following = next(due_times(periodic, wall + closes, wall + end), wall + end)
            reached = max(reached, following)
            timer = max(timer, following - wall + _NEAR_SECONDS)


def missing_forced_launch(history: History, write: Write) -> Finding | None:
    """A forced launch must have a child. One made earlier in the same second will do."""
    offsets = history.view(Clocks).of_leaders(write.start, write.end)
    second = floor(history.epoch + write.start + min(offsets)) - 1 if history.epoch else inf
    shown_by = history.view(Writes).shown_by(write)
    children = (job for job in history.jobs if job.first.parent == write.subject)
    shown = (
        change.earliest
        for child in children
        for change in child.milestones
        if write.child in (None, child.id)
        and change.earliest <= shown_by
        and (write.child or change.at >= write.start or (change.launch_time or -inf) >= second)
    )
    claim = f"{write.subject} is not launched although that was forced"
    told = f"the server accepted the launch of {write.subject}", "it had no child for it"
    unmet = [(write.end, min(shown, default=inf))]
    parent = next((job for job in reversed(history.jobs) if job.id == write.subject), None)
    return demand(history, rules.CHILD_SHOWS, claim, unmet, told, of=parent)
