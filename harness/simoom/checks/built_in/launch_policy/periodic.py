"""Each launch needs a cause: a due time, a forced launch, or a new leader that catches up."""

from math import inf

from simoom.checks.breaches import breach
from simoom.checks.built_in.launch_policy import rules
from simoom.checks.built_in.launch_policy.children import Launch, surely_going, versions_at
from simoom.checks.facts.clocks import Clocks
from simoom.checks.facts.contact import LEADER
from simoom.checks.facts.faults import WRITE_SECONDS
from simoom.checks.facts.schedules import due_times
from simoom.checks.findings import Finding
from simoom.checks.graces import Graces
from simoom.checks.wanted.writes import Writes
from simoom.history.history import History
from simoom.history.objects import Job
from simoom.history.policy import Periodic
from simoom.history.records import JobChanged
from simoom.history.spans import Spans


class LaunchPermits:
    """Judges the launches of one periodic job, which must be given in order."""

    def __init__(self, history: History, parent: Job, epoch: float) -> None:
        self._history, self._parent, self._epoch = history, parent, epoch
        self._forced = history.view(Writes).about(parent.id, "launch")
        self._takeovers = _takeovers(history)
        self._named: set[int] = set()  # The due times that have had their launch.
        self._last: JobChanged | None = None
        self._going: list[tuple[Job, Spans]] = []

    def judge(self, launch: Launch) -> Finding | None:
        change, beside = launch.change, self._overlapped(launch)
        is_due = self._is_due(change)
        finding = None
        if is_due and not beside:
            self._named.add(change.launch_time or 0)
        elif not (
            self._spend_forced(launch, answered=True)
            or (not beside and self._makes_up(launch))
            or self._spend_forced(launch, answered=False)
        ):
            finding = self._overlap(launch, beside) if beside else self._undue(change)
        self._last = change
        self._going.append((launch.child, surely_going(self._history, launch.child)))
        return finding

    def _offsets(self, until: float) -> list[float]:
        """Returns each offset of a leader's clock so far.

        A timer set before a jump keeps the old.
        """
        return self._history.view(Clocks).of_leaders(self._parent.first.earliest, until)

    def _is_due(self, change: JobChanged) -> bool:
        if (named := change.launch_time) is None:
            return False
        offsets = self._offsets(change.at)
        # A clock that goes back comes by twice.
        if named in self._named and len(set(offsets)) == 1:
            return False
        first, last = (named - self._epoch - each for each in (max(offsets), min(offsets)))
        if first > change.at + WRITE_SECONDS:
            return False
        schedules = self._schedules(min(first, change.earliest), min(last, change.at))
        return any(named in due_times(each, named - 1, named) for each in schedules)

    def _schedules(self, start: float, end: float) -> set[Periodic]:
        parent, start, end = self._parent, start - WRITE_SECONDS, end + WRITE_SECONDS
        if parent.removed and parent.removed.at < start:
            return set()
        running = (state.periodic for state in parent.during(start, end) if not state.stopped)
        return {periodic for periodic in running if periodic and periodic.enabled}

    def _spend_forced(self, launch: Launch, *, answered: bool) -> bool:
        writes, change = self._history.view(Writes), launch.change
        for write in self._forced:
            if (
                write.accepted == answered
                and write.child in (None, change.id)
                and write.start <= change.at
                and change.earliest <= writes.shown_by(write)
            ):
                self._forced.remove(write)
                return True
        return False

    def _makes_up(self, launch: Launch) -> bool:
        """Whether it makes up for a missed due time: a little late, or under a new leader."""
        change, graces = launch.change, self._history.view(Graces)
        offsets = self._offsets(change.at)
        since = self._epoch + (self._last or self._parent.first).earliest + min(offsets) - 1
        if self._last and self._last.launch_time and len(set(offsets)) == 1:
            since = self._last.launch_time
        now = self._epoch + change.at + max(offsets)
        schedules = self._schedules(change.earliest, change.at)
        if not (missed := [due for each in schedules for due in due_times(each, since, now)]):
            return False
        was_due_at = max(missed) - self._epoch - min(offsets)
        if len(set(offsets)) == 1 and change.earliest <= graces.due(LEADER, was_due_at):
            return True
        for takeover in self._takeovers:
            start, end = takeover
            if start - WRITE_SECONDS <= change.at and change.earliest <= graces.due(LEADER, end):
                self._takeovers.remove(takeover)
                return True
        return False

    def _overlapped(self, launch: Launch) -> Job | None:
        """Returns an earlier child that the launch had to wait for, under `prohibit_overlap`."""
        change = launch.change
        since = change.earliest - WRITE_SECONDS
        self._going = [pair for pair in self._going if pair[1].touches(since, inf)]
        blocks = [version.periodic for version in versions_at(self._parent, launch)]
        if not (blocks and all(block and block.prohibit_overlap for block in blocks)):
            return None
        others = (pair for pair in self._going if pair[0] is not launch.child)
        return next((child for child, going in others if going.covers(since, change.at)), None)

    def _overlap(self, launch: Launch, earlier: Job) -> Finding:
        change = launch.change
        return breach(
            self._history,
            rules.NO_OVERLAP,
            f"{self._parent.id} was launched beside an earlier launch, under prohibit_overlap",
            change,
            (earlier.first.at, f"{earlier.id} was launched"),
            (change.at, f"{change.id} was launched, with {earlier.id} unfinished"),
            of=self._parent,
        )

    def _undue(self, change: JobChanged) -> Finding:
        is_again = change.launch_time in self._named
        how = "twice for one due time" if is_again else "although it was neither due nor forced"
        claim, line = f"{self._parent.id} was launched {how}", f"{change.id} was launched"
        rule = rules.LAUNCH_IS_DUE
        return breach(self._history, rule, claim, change, (change.at, line), of=self._parent)


def _takeovers(history: History) -> list[tuple[float, float]]:
    """Returns when a leader may have found launches missed: it was new, resumed, or shifted."""
    servers = history.servers
    begun = [(term.begun.earliest, term.begun.at) for term in servers.terms[1:]]
    for server in servers.machines:
        begun += server.full | server.agent.possibly(lambda agent: agent.state == "paused")
        begun += ((shift.earliest, shift.at) for shift in server.clock.changes)
    return sorted(begun)
