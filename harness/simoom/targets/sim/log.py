"""The ideal log that several simulated servers share. It is not consensus, only its outcome.

It sees every server and link, so it sends no messages and does nothing while nothing changes.
What it keeps of Raft is the timing, and who can know what: a write commits after a round trip to a
majority, a server learns only what the leader can tell it, and a deposed leader finds out late.
"""

from collections.abc import Sequence
from functools import partial

from simoom.errors import Unsupported
from simoom.history.records import (
    AgentChanged,
    AnyRecord,
    DiskChanged,
    LeaderChanged,
    LinkChanged,
)
from simoom.targets.sim.countdown import Countdown
from simoom.targets.sim.host import COMMIT_SECONDS
from simoom.targets.sim.machine import SimMachine
from simoom.targets.sim.peers import Peer, Peers
from simoom.targets.sim.world import World
from simoom_system.host.log import FIRST_INDEX, Entry

# Near what Nomad's Raft takes. Each is drawn from its range.
FIRST_ELECTION_SECONDS = (0.02, 0.06)
ELECTION_SECONDS = (1.0, 2.5)
LEASE_SECONDS = (0.5, 1.0)  # For which a leader may be without a majority.
UNAWARE_SECONDS = (0.0, 2.0)  # For which a deposed leader still believes that it leads.
FORGETTING_SECONDS = (1.0, 2.0)  # For which a follower believes in a leader that it cannot hear.
# For which a follower is not told of a commit, so that several go together.
FOLLOWER_LAG_SECONDS = 0.05

_AFFECT_THE_SERVERS = (AgentChanged, LinkChanged, DiskChanged)


class IdealLog:
    def __init__(self, world: World, servers: Sequence[SimMachine]) -> None:
        self._world = world
        self._random = world.random("", "sim/log")
        self._entries: list[Entry] = []
        self._peers = Peers(
            [Peer(each, self._entries, self._append, self._joined) for each in servers]
        )
        self._term = 0
        self._leader: Peer | None = None
        self._reached: list[Peer] = []  # Those whom the leader reaches, if they are a majority.
        self._uncommitted: list[Entry] = []
        self._round_size = 0  # How many of those are on their way to the followers.
        self._round_trips: list[tuple[float, Peer]] = []
        self._election_seconds = self._random.uniform(*FIRST_ELECTION_SECONDS)
        self._election = Countdown(world, self._elect)
        self._lease = Countdown(world, self._depose)
        self._round = Countdown(world, self._commit)
        self._follower_updates = {
            peer: Countdown(world, partial(self._inform, peer)) for peer in self._peers
        }
        self._leader_timeouts = {peer: Countdown(world, peer.lose_leader) for peer in self._peers}
        self._names = {server.name for server in servers}
        self._is_review_due = False

    @property
    def _index(self) -> int:
        return FIRST_INDEX + len(self._entries)

    def notice(self, record: AnyRecord) -> None:
        """Look at the servers again if the record may change who reaches whom."""
        if isinstance(record, _AFFECT_THE_SERVERS) and record.node in self._names:
            self._review_soon()

    def discard_entries(self) -> None:
        """Free them now, which costs less than leaving them to the collector."""
        self._entries.clear()

    def _joined(self, peer: Peer) -> None:
        if peer is self._leader:
            self._depose()  # Its last process led.
        self._review_soon()

    def _review_soon(self) -> None:
        if not self._is_review_due:
            self._is_review_due = True
            self._world.loop.call_soon(self._review)

    def _review(self) -> None:
        self._is_review_due = False
        if self._leader is not None and self._leader.member is None:
            self._depose()
        if self._leader is None:
            self._await_election()
        else:
            self._review_leader(self._leader)
        for peer in self._peers:
            self._review_follower(peer)

    # Who leads.

    def _await_election(self) -> None:
        if candidates := self._peers.candidates():
            vote_seconds = min(map(self._peers.time_to_majority, candidates))
            self._election.run(self._election_seconds + vote_seconds)
        else:
            self._election.stop()

    def _elect(self) -> None:
        candidates = self._peers.candidates()
        leader = min(candidates, key=self._election_seconds_of)
        self._require_some_state(leader)
        self._leader = leader
        self._term += 1
        self._election_seconds = self._random.uniform(*ELECTION_SECONDS)
        self._record_leader(leader.name)
        leader.learn(leader.name, self._term, self._index)
        self._review()

    def _require_some_state(self, leader: Peer) -> None:
        """Refuse if every voter was wiped: the log would hand back what no disk holds."""
        voters = (leader, *self._peers.reached_by(leader))
        if self._entries and all(peer.holds == FIRST_INDEX for peer in voters):
            names = ", ".join(sorted(peer.name for peer in voters))
            raise Unsupported(
                f"sim cannot elect a leader among servers that have all lost their state ({names})."
                " Run this on Nomad"
            )

    def _election_seconds_of(self, candidate: Peer) -> float:
        return self._random.random() + self._peers.time_to_majority(candidate)

    def _review_leader(self, leader: Peer) -> None:
        has_majority = self._peers.has_majority(leader)
        if not has_majority:
            self._cut_round_short()
        self._reached = self._peers.reached_by(leader) if has_majority else []
        if has_majority and not self._peers.should_step_down(leader):
            self._lease.stop()
        elif not self._lease.is_running:
            self._lease.run(self._random.uniform(*LEASE_SECONDS))
        self._replicate()

    def _depose(self) -> None:
        assert self._leader is not None
        self._cut_round_short()
        self._lease.stop()
        self._leader_timeouts[self._leader].run(self._random.uniform(*UNAWARE_SECONDS))
        self._leader, self._reached, self._uncommitted = None, [], []
        self._record_leader(None)
        self._review_soon()

    def _record_leader(self, name: str | None) -> None:
        self._world.record(LeaderChanged(at=self._world.now(), leader=name, term=self._term))

    # Writes.

    def _append(self, peer: Peer, term: int, entry: Entry) -> None:
        if peer is self._leader and term == self._term:
            assert entry.index == self._index + len(self._uncommitted) + 1
            self._uncommitted.append(entry)
            if not self._round.is_running:
                self._replicate()

    def _replicate(self) -> None:
        """Start a round, or time the one under way again."""
        leader = self._leader
        if leader is None or not self._reached or not self._uncommitted:
            return
        if not self._round.is_running:
            self._round_size = len(self._uncommitted)
        sent = self._uncommitted[: self._round_size]
        self._round_trips = [
            (leader.round_trip(peer, sent), peer) for peer in self._reached if peer.can_store
        ]
        if len(self._round_trips) >= self._peers.majority - 1:
            trips = sorted(seconds for seconds, _ in self._round_trips)
            self._round.run(trips[self._peers.majority - 2] + COMMIT_SECONDS)

    def _commit(self) -> None:
        assert self._leader is not None
        self._settle_round()
        self._leader.learn(self._leader.name, self._term, self._index)
        for peer in self._reached:
            if not self._follower_updates[peer].is_running:
                self._review_follower(peer)
        self._replicate()

    def _cut_round_short(self) -> None:
        """End the round. Entries that reached a majority commit, though the leader is not told."""
        if self._round.is_running and self._round.elapsed >= self._round.seconds / 2:
            self._settle_round()
        self._round.stop()

    def _settle_round(self) -> None:
        assert self._leader is not None
        self._entries += self._uncommitted[: self._round_size]
        del self._uncommitted[: self._round_size]
        self._leader.holds = self._index
        for seconds, peer in self._round_trips:
            if seconds / 2 <= self._round.elapsed:
                peer.holds = self._index

    # What each server is told.

    def _review_follower(self, peer: Peer) -> None:
        leader = self._leader
        update, timeout = self._follower_updates[peer], self._leader_timeouts[peer]
        if leader is not None and peer is leader:
            update.stop()
            timeout.stop()
            if self._reached:
                leader.learn(leader.name, self._term, self._index)
        elif leader is not None and leader.is_running and leader.reaches(peer):
            if peer.term == self._term:
                timeout.stop()
            update.run(FOLLOWER_LAG_SECONDS + leader.round_trip(peer, ()) / 2)
        else:
            update.stop()
            if peer.leader is not None and not timeout.is_running:
                timeout.run(self._random.uniform(*FORGETTING_SECONDS))

    def _inform(self, peer: Peer) -> None:
        assert self._leader is not None
        self._leader_timeouts[peer].stop()
        peer.learn(self._leader.name, self._term, self._index)
