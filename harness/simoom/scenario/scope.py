"""What a step may name at its place in a scenario."""

from collections.abc import Iterator, Mapping, Set
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from simoom.history.records import ClusterShape
from simoom.jobspec import Masks
from simoom.scenario.clients import Clients
from simoom.scenario.model import ScenarioJob
from simoom.scenario.steps import FOLLOWER, LEADER, Query
from simoom.scenario.value import Value

OF_A_LABEL = ".node"


class WrittenQuery(NamedTuple):
    query: Query
    filters: Mapping[str, Value]


@dataclass
class Introduced:
    labels: list[str] = field(default_factory=list)
    machines: list[str] = field(default_factory=list)


@dataclass
class Scope:
    cluster: ClusterShape
    jobs: dict[str, ScenarioJob] = field(default_factory=dict)
    labels: set[str] = field(default_factory=set)
    snapshots: set[str] = field(default_factory=set)
    masks: Masks = field(default_factory=Masks)
    # Those that wait to be compared with the jobs, and the filters of those that bind each label.
    queries: list[WrittenQuery] = field(default_factory=list)
    bound_by: dict[str, list[Mapping[str, tuple[Any, ...]]]] = field(default_factory=dict)
    # The labels that are bound to a machine and not an alloc, with all that each may turn out as.
    machine_labels: dict[str, set[str]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.machines = [*self.cluster.server_names, *self.cluster.client_names]
        self.servers = frozenset(self.cluster.server_names)
        self.clients = Clients(self.cluster)
        self._introduced = Introduced()

    def candidates(self, node: str) -> Set[str]:
        """The machines that a NODE may turn out to be."""
        if node in (LEADER, FOLLOWER) and node not in self.clients.now:
            return self.servers
        if node.endswith(OF_A_LABEL):
            return self.machine_labels.get(node.removesuffix(OF_A_LABEL)) or self.clients.now.keys()
        return {node}

    def is_server(self, node: str) -> bool:
        """Whether the NODE is surely a server. A label may be neither that nor surely a client."""
        return self.candidates(node) <= self.servers

    def is_client(self, node: str) -> bool:
        return self.candidates(node).isdisjoint(self.servers)

    def bind(self, label: str) -> None:
        if label not in self.labels:
            self.labels.add(label)
            self._introduced.labels.append(label)

    def add_machine(self, name: str) -> None:
        if name not in self.machines:
            self.machines.append(name)
            self._introduced.machines.append(name)

    @contextmanager
    def apart(self) -> Iterator[Introduced]:
        """What the steps read inside introduce is hidden afterwards, until it is adopted."""
        outer, inner = self._introduced, Introduced()
        self._introduced = inner
        try:
            yield inner
        finally:
            self._introduced = outer
            self.labels.difference_update(inner.labels)
            for name in inner.machines:
                self.machines.remove(name)

    def adopt(self, introduced: Introduced) -> None:
        for label in introduced.labels:
            self.bind(label)
        for name in introduced.machines:
            self.add_machine(name)
