"""The servers as one: who led when, and which machines had a way to the leader.

Who was elected is the servers' own word, which `servers-agree` judges. Whether that server had a
majority comes from the machines' records.
"""

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import pairwise
from math import inf
from typing import NamedTuple

from simoom.history.machines import Machine
from simoom.history.records import ClusterShape, LeaderChanged, LinkChanged, Record
from simoom.history.series import Series
from simoom.history.spans import ALWAYS, INSTANT, NEVER, Span, Spans, all_of, any_of, at_least

# A follower holds a request for 5s while it knows no leader, and a deposed leader may answer for
# a few seconds before it finds out.
_LINGERING_SECONDS = 10.0
# A leader that has no answer from a majority within this steps down.
_LEASE_SECONDS = 0.5


class Term(NamedTuple):
    leader: str
    begun: Record
    ended: Record | None


class Servers:
    def __init__(self, shape: ClusterShape, elections: Iterable[LeaderChanged]) -> None:
        self.names = shape.server_names
        self.majority = shape.majority
        self.machines = [Machine(name, self) for name in self.names]
        self.leader = Series(list(elections))  # Empty for a lone server.
        self._lone = self.machines[0] if shape.servers == 1 else None

    @cached_property
    def terms(self) -> list[Term]:
        """The terms, oldest first. In each, the leader rebuilds its timers and queues."""
        if self._lone:
            lives = self._lone.agent.stretches(lambda agent: agent.state != "down")
            return [Term(self._lone.name, *life) for life in lives]
        changes: list[LeaderChanged | None] = [*self.leader.changes, None]
        return [Term(old.leader, old, new) for old, new in pairwise(changes) if old and old.leader]

    def term_before(self, moment: float) -> Term | None:
        """Returns the last term that may have begun by then."""
        later = bisect_right(self.terms, moment, key=lambda term: term.begun.earliest)
        return self.terms[later - 1] if later else None

    @cached_property
    def working(self) -> Spans:
        """When there surely was a leader that could commit a write."""
        return any_of(self.led_by.values())

    @cached_property
    def led_by(self) -> dict[str, Spans]:
        """When each surely led, and could commit a write."""
        if self._lone:
            return {self._lone.name: self.can_write(self._lone)}
        return {
            server.name: self._elected[server.name]
            & self.can_write(server)
            & self._has_followers(server)
            for server in self.machines
        }

    @cached_property
    def without_quorum(self) -> Spans:
        """When surely nothing was committed, since too few servers ran."""
        return at_least(self.majority, (server.not_running for server in self.machines))

    @staticmethod
    def can_write(server: Machine) -> Spans:
        return server.working - server.full

    @staticmethod
    def fit_for_replication(opener: Machine, server: Machine) -> Spans:
        """When the link from one server to another was surely fit for replication."""
        return ALWAYS - opener.link_to(server.name).possibly(_hinders_replication)

    def routes(self, client: Machine) -> Iterator[tuple[Machine, Spans]]:
        """Yields each server, with when the client surely reached a working leader through it."""
        for server in self.machines:
            cut = client.link_to(server.name).possibly(lambda link: link.cut)
            yield server, self.forwarding[server.name] - cut

    def within_reach_of(self, client: Machine) -> Spans:
        return any_of(spans for _, spans in self.routes(client))

    def unable_to_answer(self, client: Machine) -> Spans:
        apart = all_of(
            server.not_running | client.link_to(server.name).throughout(lambda link: link.cut)
            for server in self.machines
        )
        if self._lone:
            return apart
        leaderless = self.leader.throughout(lambda change: change.leader is None)
        return apart | (_after_lingering(leaderless) - self._late_arrivals)

    def unable_to_hear(self, client: Machine) -> Spans:
        if self._lone:
            return client.not_running | client.link.throughout(_blocks_sending)
        silent = client.not_running | all_of(
            client.link_to(server.name).throughout(_blocks_sending)
            | self._cut_off_from_leader(server)
            for server in self.machines
        )
        # What it sent before may still be on its way, unless a leader took it at once.
        passed_on = all_of(self.forwarding[s.name] | self._down(s) for s in self.machines)
        late = (start for start, _ in silent if not passed_on.covers(start - 1, start + 0.25))
        return silent - Spans((at, at + _LINGERING_SECONDS) for at in late) - self._late_arrivals

    @cached_property
    def _elected(self) -> dict[str, Spans]:
        spans: dict[str, list[Span]] = {name: [] for name in self.names}
        for leader, begun, ended in self.terms:
            spans[leader].append((begun.at, ended.earliest - INSTANT if ended else inf))
        return {name: Spans(own) for name, own in spans.items()}

    def _peers(self, server: Machine) -> Iterator[Machine]:
        return (peer for peer in self.machines if peer is not server)

    def _has_followers(self, leader: Machine) -> Spans:
        heard = (
            self.can_write(peer) & self.fit_for_replication(leader, peer)
            for peer in self._peers(leader)
        )
        return at_least(self.majority - 1, heard)

    @cached_property
    def forwarding(self) -> dict[str, Spans]:
        """When each surely led, or knew the leader and could pass a request on to it."""
        return {
            server.name: self.led_by[server.name]
            | any_of(
                self.led_by[peer.name]
                & self.can_write(server)
                & self.fit_for_replication(server, peer)
                & self.fit_for_replication(peer, server)
                for peer in self._peers(server)
            )
            for server in self.machines
        }

    @staticmethod
    def _down(server: Machine) -> Spans:
        return server.agent.throughout(lambda agent: agent.state == "down")

    def _cut_off_from_leader(self, server: Machine) -> Spans:
        """When surely nothing that it was sent could get to the leader."""
        return self._down(server) | any_of(
            self._elected[peer.name] & server.link_to(peer.name).throughout(_blocks_sending)
            for peer in self._peers(server)
        )

    @cached_property
    def _late_arrivals(self) -> Spans:
        """When held-up messages may arrive: just after a server resumed or a link was healed."""
        holds = NEVER
        for server in self.machines:
            holds_of_one = [server.agent.possibly(lambda agent: agent.state == "paused")]
            holds_of_one += [
                server.link_to(peer.name).possibly(_hinders_replication)
                for peer in self._peers(server)
            ]
            ends = (end for spans in holds_of_one for _, end in spans if end < inf)
            holds |= Spans((end - 1, end + _LINGERING_SECONDS) for end in ends)
        return holds


def _blocks_sending(link: LinkChanged) -> bool:
    return link.cut is not None and link.direction != "in"


def _hinders_replication(link: LinkChanged) -> bool:
    is_slow = 2 * (link.delay + link.jitter) >= _LEASE_SECONDS or link.rate_kb_per_s is not None
    return link.cut is not None or is_slow


def _after_lingering(spans: Spans) -> Spans:
    return Spans((start + _LINGERING_SECONDS, end) for start, end in spans)
