"""Each machine's power, agent, links, clock and disk, and from those, when it was reachable."""

from bisect import bisect_right
from collections.abc import Sequence
from functools import cached_property
from math import inf
from typing import Protocol

from msgspec.structs import replace

from simoom.history.records import (
    AgentChanged,
    Channel,
    ClockShifted,
    DiskChanged,
    LinkChanged,
    NodeChanged,
    PowerChanged,
)
from simoom.history.series import Series, time_of
from simoom.history.spans import ALWAYS, Spans

_UNTOUCHED: Series[LinkChanged] = Series([])


class ServerSide(Protocol):
    """What the servers together say of a machine's way to them."""

    @property
    def names(self) -> Sequence[str]: ...

    def within_reach_of(self, client: "Machine") -> Spans: ...

    def unable_to_answer(self, client: "Machine") -> Spans: ...

    def unable_to_hear(self, client: "Machine") -> Spans: ...


class Machine:
    def __init__(self, name: str, servers: ServerSide) -> None:
        self.name = name
        self._servers = servers
        self.power: Series[PowerChanged] = Series([])
        self.agent: Series[AgentChanged] = Series([])
        self.clock: Series[ClockShifted] = Series([])
        self.disk: Series[DiskChanged] = Series([])
        # Those that it opens, by server and channel. One that no fault touched is not here.
        self.links: dict[tuple[str, Channel], Series[LinkChanged]] = {}
        self.nodes: list[Series[NodeChanged]] = []  # What the server knew it as, oldest first.

    def __repr__(self) -> str:
        return f"<Machine {self.name}>"

    def link_to(self, server: str) -> Series[LinkChanged]:
        """Returns the changes of its RPC link to that server."""
        return self.links.get((server, "rpc"), _UNTOUCHED)

    @cached_property
    def link(self) -> Series[LinkChanged]:
        """Its way to the servers: at each time, the best of its links to them."""
        ways = {name: self.link_to(name) for name in self._servers.names if name != self.name}
        if len(ways) < 2:
            return next(iter(ways.values()), _UNTOUCHED)
        standing = {name: LinkChanged(at=0.0, node=self.name, server=name) for name in ways}
        best, summary = min(standing.values(), key=_severity), []
        for change in sorted((c for way in ways.values() for c in way.changes), key=time_of):
            standing[change.server] = change
            if _severity(now := min(standing.values(), key=_severity)) != _severity(best):
                summary.append(best := replace(now, at=change.at, slack=change.slack))
        return Series(summary)

    @cached_property
    def working(self) -> Spans:
        """When it was surely on, with its agent (or the server) running unpaused."""
        up = self.agent.throughout(lambda agent: agent.state == "up")
        return up - self.power.possibly(lambda power: not power.on)

    @cached_property
    def not_running(self) -> Spans:
        """When its agent was surely down or paused."""
        return self.agent.throughout(lambda agent: agent.state != "up")

    @cached_property
    def full(self) -> Spans:
        """When its agent may have been unable to write."""
        return self.disk.possibly(lambda disk: disk.full)

    @cached_property
    def starts(self) -> list[AgentChanged]:
        """The beginning of each life of its agent."""
        return [start for start, _ in self.agent.stretches(lambda agent: agent.state != "down")]

    def start_before(self, moment: float) -> AgentChanged | None:
        later = bisect_right(self.starts, moment, key=lambda start: start.earliest)
        return self.starts[later - 1] if later else None

    @cached_property
    def reachable(self) -> Spans:
        """When it was surely working, with an uncut way to a leader that had a majority."""
        return self.working & self._servers.within_reach_of(self)

    @cached_property
    def cut_off(self) -> Spans:
        """When surely none of its heartbeats could be answered."""
        return self._servers.unable_to_answer(self)

    @cached_property
    def silent(self) -> Spans:
        """When surely none of its heartbeats could reach the leader."""
        return self._servers.unable_to_hear(self)

    def tenure(self, node_id: str) -> Spans:
        """Returns when the node ID was the machine's own: until it joined under the next."""
        return self._tenures.get(node_id, ALWAYS)

    @cached_property
    def _tenures(self) -> dict[str, Spans]:
        ends = [*(node.first.earliest for node in self.nodes[1:]), inf]
        return {n.first.id: Spans([(-inf, end)]) for n, end in zip(self.nodes, ends, strict=False)}


def _severity(link: LinkChanged) -> tuple[object, ...]:
    """Returns a sort key, the best link first. Under an inbound cut, heartbeats still get out."""
    cut = (link.direction != "in", link.direction, link.cut) if link.cut else ()
    return cut, link.delay, link.jitter, -(link.rate_kb_per_s or inf)
