"""A shifted clock may move a deadline that is kept in wall-clock time, by at most the shift.

Such a deadline is dated by one clock and later read by another, or by the same one after a jump.
It comes early if the reader is ahead of the dater, and late if it is behind. On Nomad either may
be any server, since each runs a scheduler, or an agent whose report holds a time.

The reference system moves its deadlines along with its clock. It can be misled only by an agent
whose clock is behind the leader's, since it believes no report of a time that is yet to come.
"""

from collections.abc import Collection
from math import inf

from simoom.checks.facts.releases import is_the_reference
from simoom.checks.graces import GRACE
from simoom.history.history import History
from simoom.history.records import ClockShifted, LeaderChanged
from simoom.history.series import Series, time_of
from simoom.history.spans import Span

Nodes = Collection[str]


class Clocks:
    def __init__(self, history: History) -> None:
        self._servers = history.header.cluster.server_names
        self._is_nomad = not is_the_reference(history)
        self._leaders = Series(sorted(history.of(LeaderChanged), key=time_of))
        self._clocks = {
            name: Series([ClockShifted(at=-inf, node=name, offset=0.0), *machine.clock.changes])
            for name, machine in history.machines.items()
            if machine.clock.changes
        }
        changes = (*history.of(ClockShifted), *self._leaders.changes)
        self._jumps = [change.earliest for change in changes]

    def offsets(self, node: str, start: float, end: float) -> list[float]:
        """Returns each offset that the node's clock may have had between the two moments."""
        clock = self._clocks.get(node)
        return [shift.offset for shift in clock.during(start, end)] if clock else [0.0]

    def of_leaders(self, start: float, end: float) -> list[float]:
        """Returns each offset that a leader's clock may have had between the two moments."""
        if not self._clocks:
            return [0.0]
        leaders = [each.leader for each in self._leaders.during(start, end) if each.leader]
        return [o for name in leaders or self._servers for o in self.offsets(name, start, end)]

    @property
    def jumps_of_leaders(self) -> list[float]:
        """Each moment around which `of_leaders` may change."""
        shifts = [
            c for name in self._servers if name in self._clocks for c in self._clocks[name].changes
        ]
        changes = (*shifts, *self._leaders.changes) if shifts else ()
        return sorted({moment for change in changes for moment in (change.earliest, change.at)})

    def earliest(
        self, dated: Span, due: float, *, dated_by: Nodes = (), read_by: Nodes = ()
    ) -> float:
        """The first moment at which a deadline may seem to have come."""
        if not self._clocks:
            return due
        if not self._is_nomad:
            return due - self._lag(dated_by, *dated)
        base = min(self._with_servers(dated_by, *dated))
        moments = [dated[0], *(jump for jump in self._jumps if dated[0] < jump < due)]
        seeming = (
            max(moment, due + base - max(self._with_servers(read_by, dated[0], moment)))
            for moment in moments
        )
        return min(due, *seeming)

    def latest(
        self, dated: Span, due: float, *, dated_by: Nodes = (), read_by: Nodes = ()
    ) -> float:
        """The moment by which a deadline surely seems to have come, after any jump in its grace."""
        if not self._clocks:
            return due
        if not self._is_nomad:
            return due + self._lag(read_by, dated[0], inf)
        base, moved = max(self._with_servers(dated_by, *dated)), due
        while True:
            seeming = due + base - min(self._with_servers(read_by, dated[0], moved + GRACE))
            if seeming <= moved:
                return moved
            moved = seeming

    def _lag(self, agents: Nodes, start: float, end: float) -> float:
        """Returns how far the clock of one of these agents may have been behind the leader's."""
        ahead = max(self.of_leaders(start, end))
        lags = (ahead - offset for node in agents for offset in self.offsets(node, start, end))
        return max([0.0, *lags])

    def _with_servers(self, nodes: Nodes, start: float, end: float) -> list[float]:
        everyone = (*nodes, *self._servers)
        return [offset for node in everyone for offset in self.offsets(node, start, end)]
