"""The servers as the ideal log sees them: what each holds and knows, and who could be elected."""

from collections.abc import Callable, Iterator, Sequence

from simoom.targets.sim.machine import SimMachine
from simoom_system.config import SERVER_DATABASE
from simoom_system.host.log import FIRST_INDEX, Entry, Member


class Peer:
    """One server's part in the log. It outlasts the server's processes, and is their `Log`."""

    def __init__(
        self,
        machine: SimMachine,
        entries: Sequence[Entry],
        append: Callable[["Peer", int, Entry], None],
        joined: Callable[["Peer"], None],
    ) -> None:
        machine.shared_log = self
        self.name = machine.name
        self.member: Member | None = None
        self.holds = FIRST_INDEX  # It has stored entries up to here, if not yet applied them.
        # What has reached the machine. A busy or paused process acts on it later.
        self.leader: str | None = None
        self.term = 0
        self._committed = FIRST_INDEX
        self._acted_on: tuple[str | None, int] = (None, 0)
        self._machine = machine
        self._links = {link.way.server: link for link in machine.links if link.way.channel == "rpc"}
        self._entries = entries
        self._append = append
        self._joined = joined
        self._database_as_left: bytes | None = None

    # What its process asks.

    def was_damaged(self) -> bool:
        if self._machine.disk.read(SERVER_DATABASE) == self._database_as_left:
            return False
        self.holds = FIRST_INDEX
        return True

    def join(self, member: Member) -> Sequence[Entry]:
        assert self._machine.host is not None
        self._machine.host.on_end[self._leave] = None
        self.member = member
        self._joined(self)
        return self._entries[: member.index - FIRST_INDEX]

    def append(self, entry: Entry) -> None:
        self._append(self, self._acted_on[1], entry)

    def _leave(self) -> None:
        self._database_as_left = self._machine.disk.read(SERVER_DATABASE)
        self.member = self.leader = None
        self.term, self._acted_on, self._committed = 0, (None, 0), FIRST_INDEX

    # What the log asks.

    @property
    def is_running(self) -> bool:
        host = self._machine.host
        return self.member is not None and host is not None and not host.loop.paused

    @property
    def can_store(self) -> bool:
        return self.is_running and not self._machine.disk_is_full

    def reaches(self, other: "Peer") -> bool:
        """Whether the other runs, and the link to it is cut in neither direction."""
        return other is not self and other.is_running and not self._links[other.name].faults.cut

    def round_trip(self, other: "Peer", entries: Sequence[Entry]) -> float:
        """Returns the seconds to send it these entries, and all before them that it lacks."""
        link = self._links[other.name]
        size = 0
        if link.faults.rate_kb_per_s is not None:
            sent = (*self._entries[other.holds - FIRST_INDEX :], *entries)
            size = sum(len(body) for entry in sent for _, _, body in entry.rows)
        return link.crossing_seconds(size) + link.crossing_seconds(0)

    def learn(self, leader: str, term: int, committed: int) -> None:
        self.leader, self.term = leader, term
        if self.can_store:
            self.holds = self._committed = committed
        self._wake()

    def lose_leader(self) -> None:
        self.leader, self.term = None, 0
        self._wake()

    def _wake(self) -> None:
        if self.member is not None and self._machine.host is not None:
            self._machine.host.loop.call_soon(self._act, self.member)

    def _act(self, member: Member) -> None:
        known = (self.leader, self.term)
        if known != self._acted_on and self._acted_on[0] == self.name:
            self._tell(member, (None, 0))  # A term must end before another's entries come.
        is_up_to_date = member.index >= self._committed or member.apply(
            self._entries[member.index - FIRST_INDEX : self._committed - FIRST_INDEX]
        )
        if known != self._acted_on and (is_up_to_date or self.leader != self.name):
            self._tell(member, known)

    def _tell(self, member: Member, known: tuple[str | None, int]) -> None:
        self._acted_on = known
        member.follow(known[0])


class Peers:
    def __init__(self, peers: Sequence[Peer]) -> None:
        self._peers = peers
        self.majority = len(peers) // 2 + 1

    def __iter__(self) -> Iterator[Peer]:
        return iter(self._peers)

    def reached_by(self, peer: Peer) -> list[Peer]:
        return [other for other in self._peers if peer.reaches(other)]

    def has_majority(self, peer: Peer) -> bool:
        return peer.can_store and len(self._voters(peer)) + 1 >= self.majority

    def time_to_majority(self, peer: Peer) -> float:
        return sorted(peer.round_trip(each, ()) for each in self._voters(peer))[self.majority - 2]

    def candidates(self) -> list[Peer]:
        """Returns those that a majority would elect, preferring any that a majority can call."""
        electable = [peer for peer in self._peers if self._is_electable(peer)]
        return [peer for peer in electable if self._is_reached_by_majority(peer)] or electable

    def should_step_down(self, leader: Peer) -> bool:
        """Whether too few can call it, so that it would mark their healthy clients down.

        Nomad's does: https://github.com/hashicorp/nomad/issues/17973
        """
        if self._is_reached_by_majority(leader):
            return False
        return any(map(self._is_reached_by_majority, self.candidates()))

    def _voters(self, peer: Peer) -> list[Peer]:
        return [other for other in self.reached_by(peer) if other.can_store]

    def _is_electable(self, peer: Peer) -> bool:
        votes = 1 + sum(other.holds <= peer.holds for other in self._voters(peer))
        return peer.can_store and votes >= self.majority

    def _is_reached_by_majority(self, peer: Peer) -> bool:
        return 1 + sum(other.reaches(peer) for other in self.reached_by(peer)) >= self.majority
