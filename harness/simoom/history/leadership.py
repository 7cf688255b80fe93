"""Who leads, kept current record by record. `servers` has the spans in which one surely did."""

from collections.abc import Collection

from simoom.history.records import AgentChanged, ClusterShape, LeaderChanged, LinkChanged


class Leadership:
    """The last one elected leads while it runs and reaches a majority. So does a lone server.

    A target may notice late that a leader has gone, but its death or its isolation is exact.
    """

    def __init__(self, shape: ClusterShape) -> None:
        self.servers = shape.server_names
        self._majority = shape.majority
        self._elected = self.servers[0] if shape.servers == 1 else None
        self._running: set[str] = set()
        self._cut: set[tuple[str, str]] = set()

    @property
    def leader(self) -> str | None:
        elected = self._elected
        return elected if elected and self.reaches_majority(elected, self._running) else None

    def reaches_majority(self, server: str, among: Collection[str]) -> bool:
        """Whether it reaches a majority of `among`, over the links that it opens itself."""
        reached = sum((server, peer) not in self._cut for peer in among)
        return server in among and reached >= self._majority

    def apply(self, record: AgentChanged | LinkChanged | LeaderChanged) -> None:
        if isinstance(record, LeaderChanged):
            self._elected = record.leader
        elif record.node not in self.servers:
            return
        elif isinstance(record, AgentChanged):
            (self._running.add if record.state == "up" else self._running.discard)(record.node)
            if record.state == "down" and record.node == self._elected and self._majority > 1:
                self._elected = None
        elif record.channel == "rpc":
            (self._cut.add if record.cut else self._cut.discard)((record.node, record.server))
