"""Which gaps in the record matter to a finding.

What changed in a short break of the server's stream follows with the break as its slack, and the
checks reckon with that. Such a gap matters only to a violation that would rest on it. A long one,
or a lost run record, could hide a whole violation, and so rules out a pass. So does a stalled host,
which is a fault that nobody asked for. An overload hides nothing, and only excuses lateness.
"""

from collections.abc import Collection, Iterator
from math import inf

from simoom.checks.findings import Undecided
from simoom.history.history import History
from simoom.history.records import Gap

# The shortest grace: a fault that must outlast it cannot come and go in a shorter gap.
_LONG_SECONDS = 15.0
# For so long after an overload, a machine may still be behind.
CATCHING_UP_SECONDS = 15.0


def doubt(gap: Gap, question: str, at: float | None = None, *allocs: str) -> Undecided:
    return Undecided(
        f"cannot tell whether {question}: the record has a gap from {gap.earliest:.1f}s "
        f"to {gap.at:.1f}s ({gap.reason})",
        suspected_at=at,
        suspects=allocs,
    )


def doubt_until(gap: Gap) -> float:
    """Returns until when a gap leaves doubt. A run whose end was lost stays in doubt for ever."""
    return inf if gap.of == "runs" else gap.at


def _slows(gap: Gap, start: float, end: float, machines: Collection[str]) -> bool:
    """Whether the gap is an overload of one of the machines in that time."""
    is_within = gap.of == "processor" and gap.earliest <= end and start <= gap.at
    return is_within and any(machine in gap.nodes for machine in machines)


class Gaps:
    def __init__(self, history: History) -> None:
        self._history = history
        self._gaps = history.of(Gap)
        self._servers = frozenset(history.header.cluster.server_names)

    def over(
        self,
        start: float,
        end: float,
        job: str | None = None,
        nodes: Collection[str] = (),
        *,
        or_overload: bool = True,
    ) -> Gap | None:
        """Returns a gap in that time that may have hidden something of the job or the machines."""
        for gap in self._gaps:
            if gap.of == "processor":
                # Every client waits for the servers.
                if or_overload and nodes and _slows(gap, start, end, (*nodes, *self._servers)):
                    return gap
            elif gap.earliest <= end and start <= doubt_until(gap):
                is_of_them = job in gap.jobs or any(node in gap.nodes for node in nodes)
                if is_of_them or gap.of == "clock":
                    return gap
        return None

    def overload(self, start: float, end: float, machines: Collection[str] = ()) -> Gap | None:
        """Returns the last overload that may have left these machines, or any, behind in that time.

        This is for a deadline that has no grace of its own, and so it allows for catching up.
        """
        since = start - CATCHING_UP_SECONDS
        found = (gap for gap in self._gaps if _slows(gap, since, end, machines or gap.nodes))
        return max(found, key=lambda gap: gap.at, default=None)

    def lost_runs(self, node: str, by: float) -> Gap | None:
        lost = (gap for gap in self._gaps if gap.of == "runs" and node in gap.nodes)
        return next((gap for gap in lost if gap.earliest <= by), None)

    def in_runs(self) -> Iterator[Undecided]:
        for gap in self._gaps:
            if gap.of == "runs":
                yield doubt(gap, f"more happened on {', '.join(gap.nodes) or 'a machine'}")

    def in_server(self) -> Iterator[Undecided]:
        for gap in self._gaps:
            if gap.of == "server" and (gap.jobs or gap.nodes):
                asleep = self._history.servers.without_quorum | self._history.servers.leader.surely(
                    lambda change: change.leader is None
                )
                if gap.slack - asleep.seconds(gap.earliest, gap.at) >= _LONG_SECONDS:
                    yield doubt(gap, f"more happened to {', '.join((*gap.jobs, *gap.nodes))}")

    def in_clock(self, since: float) -> Iterator[Undecided]:
        for gap in self._gaps:
            if gap.of == "clock" and gap.at > since:
                yield doubt(gap, "the scenario ran as written")

    def in_either(self) -> Iterator[Undecided]:
        yield from self.in_runs()
        yield from self.in_server()
