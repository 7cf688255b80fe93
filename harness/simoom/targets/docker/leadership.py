"""Who leads several servers, worked out from what each says of itself and what became of it."""

import asyncio
from collections.abc import Callable
from typing import NamedTuple

from simoom.history.records import AgentChanged, AnyRecord, LeaderChanged
from simoom.targets.nomad.raft_log import Standing

# Twice Raft's lease: a leader that has woken and still has no majority has stepped down by then.
STEPS_DOWN_WITHIN_SECONDS = 1.0


class When(NamedTuple):
    earliest: float
    at: float


class Election(NamedTuple):
    term: int
    when: When


class Leadership:
    def __init__(self, record: Callable[[AnyRecord], None], now: Callable[[], float]) -> None:
        self._record = record
        self._now = now
        self._agents: dict[str, AgentChanged] = {}
        self._candidacies: dict[str, Election] = {}
        self._last_won = Election(0, When(0.0, 0.0))
        self._winner: str | None = None  # Of the last election, until it steps down or ends.
        self._named = LeaderChanged(at=0.0, leader=None)

    @property
    def leader(self) -> str | None:
        return self._named.leader

    def agent_changed(self, change: AgentChanged) -> None:
        self._agents[change.node] = change
        if change.node != self._winner:
            return
        if change.state == "down":
            self._ended(When(change.earliest, change.at))
        elif change.state == "up" and self.leader is None:
            loop = asyncio.get_running_loop()
            loop.call_later(STEPS_DOWN_WITHIN_SECONDS, self._carried_on, change)

    def said(self, server: str, standing: Standing, term: int | None, when: When) -> None:
        if standing == "leader":
            self._won(server, when)
            return
        if server == self._winner:
            self._ended(when)
        if standing == "candidate":
            self._candidacies[server] = Election(term or 0, when)
            self._doubt_a_frozen_leader(when.at)

    def _won(self, server: str, when: When) -> None:
        term, stood = self._candidacies.get(server, Election(0, when))
        # A lower term from a later candidacy is true: the servers have lost their data.
        if term <= self._last_won.term and stood.earliest <= self._last_won.when.at:
            return
        self._last_won, self._winner = Election(term, when), server
        self._name(server, when, max(term, self._named.term + 1))
        if (agent := self._agents.get(server)) and agent.state == "down":
            self._ended(When(agent.earliest, when.at))  # These were its last words.

    def _ended(self, when: When) -> None:
        self._winner = None
        if self.leader is not None:
            self._name(None, when, self._named.term)

    def _doubt_a_frozen_leader(self, at: float) -> None:
        """It cannot step down, so it has ceased to lead when a peer gives it up."""
        if self.leader and (agent := self._agents[self.leader]).state == "paused":
            self._name(None, When(agent.earliest, at), self._named.term)

    def _carried_on(self, waking: AgentChanged) -> None:
        """Peers that could elect nobody else may take it back, with no election."""
        if self._agents[waking.node] is waking and self._winner == waking.node and not self.leader:
            self._name(waking.node, When(waking.earliest, self._now()), self._named.term)

    def _name(self, leader: str | None, when: When, term: int) -> None:
        at = max(when.at, self._named.at)  # Two machines' records may overtake each other.
        slack = max(0.0, at - when.earliest)
        self._named = LeaderChanged(at=at, slack=slack, leader=leader, term=term)
        self._record(self._named)
