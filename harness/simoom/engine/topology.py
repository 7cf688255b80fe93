"""The machines as they stand now: which run, which can reach which, and who leads."""

import math
from collections import defaultdict
from dataclasses import dataclass, field

from simoom.history import records
from simoom.history.leadership import Leadership
from simoom.history.records import AgentState, Channel, ClientShape, ClusterShape, Record


@dataclass
class MachineState:
    on: bool = False
    agent: AgentState = "down"
    agent_since: float = 0.0  # At the earliest.
    crashed: bool = False
    crashed_on_full_disk: bool = False
    starts: int = 0
    # Of those that it opens, by server and channel. One that was never touched is not here.
    links: dict[tuple[str, Channel], records.LinkChanged] = field(default_factory=dict)
    clock_offset: float = 0.0
    disk_is_full: bool = False
    changed_at: float = 0.0
    shape: ClientShape | None = None  # What a client's agent was last started with.
    node: records.NodeChanged | None = None  # The newest node under this name.
    wiped_node: str | None = None  # The ID that it lost with its data directory.

    @property
    def cut(self) -> bool:
        """Whether any link that the machine opens is cut."""
        return any(link.cut for link in self.links.values())


class Topology:
    def __init__(self, shape: ClusterShape) -> None:
        self.servers = shape.server_names
        self.machines: dict[str, MachineState] = defaultdict(MachineState)
        # Who was elected last, while it runs and reaches a majority.
        self.leader: str | None = None
        # Whether some server could win an election and store a write.
        self.has_quorum = False
        self.elections: list[Record] = []  # That were won. Each start of a lone server is one.
        # Since when no write can be committed, if none can. What the last leader had decided by
        # then shows only once the next is elected: so the same time is kept for each election.
        self.stalled_since = math.inf
        self.stalled_before: list[float] = []
        self.changes_to_servers = 0
        self.servers_changed_at = 0.0
        self.shifted_at: float | None = None  # When any clock was last shifted, or put right.
        self._leadership = Leadership(shape)
        self._shapes = {client.name: client for client in shape.client_shapes}

    def is_cut(self, opener: str, server: str, channel: Channel = "rpc") -> bool:
        """Whether the link is cut in either direction, which ends every exchange."""
        link = self.machines[opener].links.get((server, channel))
        return link is not None and link.cut is not None

    @property
    def expects_leader(self) -> bool:
        """Whether there is a leader, or one can be elected."""
        return self.leader is not None or self.has_quorum

    @property
    def running_servers(self) -> list[str]:
        return [name for name in self.servers if self.machines[name].agent == "up"]

    @property
    def follower(self) -> str | None:
        """The lowest-numbered server that is up and does not lead. None while nobody leads."""
        others = (name for name in self.running_servers if name != self.leader)
        return next(others, None) if self.leader else None

    def reaches_leader(self, server: str) -> bool:
        """Whether it leads, or can forward to the one that does."""
        if self.leader is None or server == self.leader:
            return self.leader is not None
        both_ways = not (self.is_cut(server, self.leader) or self.is_cut(self.leader, server))
        return both_ways and self.machines[server].agent == "up"

    def ways_to_leader(self, client: str) -> list[str]:
        """The servers through which it can reach the leader."""
        return [s for s in self.servers if self.reaches_leader(s) and not self.is_cut(client, s)]

    def is_reachable(self, client: str) -> bool:
        return self.machines[client].agent == "up" and bool(self.ways_to_leader(client))

    def steady_since(self, client: str) -> float:
        """Returns since when the client has been reachable, or unreachable."""
        return max(self.machines[client].changed_at, self.servers_changed_at)

    def _power(self, record: records.PowerChanged) -> None:
        machine = self.machines[record.node]
        machine.on, machine.shape = record.on, machine.shape or self._shapes.get(record.node)

    def _agent(self, record: records.AgentChanged) -> None:
        machine = self.machines[record.node]
        has_started = machine.agent == "down" and record.state == "up"
        machine.starts += has_started
        machine.agent, machine.crashed = record.state, record.crashed
        machine.agent_since = record.earliest
        machine.crashed_on_full_disk = record.crashed and machine.disk_is_full
        if has_started and self.servers == [record.node]:
            self._elected(record)
        self._leadership.apply(record)
        self._changed(record.node, record)

    def _link(self, record: records.LinkChanged) -> None:
        machine = self.machines[record.node]
        machine.links[record.server, record.channel] = record
        self._leadership.apply(record)
        self._changed(record.node, record)

    def _clock(self, record: records.ClockShifted) -> None:
        self.machines[record.node].clock_offset = record.offset
        self.shifted_at = record.at

    def _disk(self, record: records.DiskChanged) -> None:
        self.machines[record.node].disk_is_full = record.full
        self._changed(record.node, record)

    def _leader(self, record: records.LeaderChanged) -> None:
        self._leadership.apply(record)
        if record.leader is not None:
            self._elected(record)
        self._review_servers(record)

    def _elected(self, record: Record) -> None:
        self.elections.append(record)
        self.stalled_before.append(min(self.stalled_since, record.earliest))

    def _step_started(self, record: records.StepStarted) -> None:
        if record.keyword == "add_client" and (name := record.options["name"]) not in self._shapes:
            self._shapes[name] = ClientShape(name=name).changed(record.options.get("keys", {}))

    def _fault(self, record: records.FaultLanded) -> None:
        if record.keyword == "wipe" and record.options["what"] == "data-dir":
            machine = self.machines[record.options["node"]]
            machine.wiped_node = machine.node.id if machine.node else None
        elif record.keyword == "start_agent" and (keys := record.options.get("set")):
            machine = self.machines[record.options["node"]]
            machine.shape = machine.shape and machine.shape.changed(keys)

    def _changed(self, name: str, cause: Record) -> None:
        self.machines[name].changed_at = cause.at
        if name in self.servers:
            self._review_servers(cause)

    def _review_servers(self, cause: Record) -> None:
        storing = [name for name in self.running_servers if not self.machines[name].disk_is_full]
        self.has_quorum = any(self._leadership.reaches_majority(name, storing) for name in storing)
        self.leader = self._leadership.leader
        commits = self.leader is not None and self._leadership.reaches_majority(
            self.leader, storing
        )
        self.stalled_since = math.inf if commits else min(self.stalled_since, cause.earliest)
        self.changes_to_servers += 1
        self.servers_changed_at = max(self.servers_changed_at, cause.at)
