"""The clients of a scenario, as its steps add and change them."""

from collections.abc import Mapping
from typing import Any

from simoom.history.records import ClientShape, ClusterShape
from simoom.scenario.model import Scenario
from simoom.scenario.steps import AddClient
from simoom.scenario.walk import walk
from simoom_faults.agent import StartAgent

# What a job may choose a client by.
_PLACEMENT_KEYS = ("datacenter", "pool", "class", "meta", "host_volumes", "attributes", "drivers")


class Clients:
    """Follows the clients through the steps. Any placement key makes the cluster described."""

    def __init__(self, cluster: ClusterShape) -> None:
        self.now = {client.name: client for client in cluster.client_shapes}
        self.ever = list(self.now.values())
        self.are_described = bool(cluster.described)
        self.are_unsure = False  # Whether a change went to a client that only the run can name.

    @property
    def described(self) -> list[ClientShape]:
        """Every shape that a client has had, or none if jobs cannot tell them apart."""
        return self.ever if self.are_described else []

    def changed(self, name: str, keys: Mapping[str, Any]) -> ClientShape:
        return (self.now.get(name) or ClientShape(name=name)).changed(keys)

    def add(self, name: str, keys: Mapping[str, Any]) -> None:
        if name not in self.now:
            self.now[name] = ClientShape(name=name)
            self.change(name, keys)

    def change(self, name: str, keys: Mapping[str, Any]) -> None:
        is_known = name in self.now
        client = self.changed(name if is_known else next(iter(self.now)), keys)
        if is_known:
            self.now[name] = client
        self.are_unsure |= not is_known
        self.ever.append(client)
        self.are_described |= any(key in keys for key in _PLACEMENT_KEYS)

    def follow(self, step: object) -> None:
        if isinstance(step, AddClient):
            self.add(step.name, step.keys)
        elif isinstance(step, StartAgent) and step.set:
            self.change(step.node, step.set)


def described_clients(scenario: Scenario) -> list[ClientShape]:
    """What the scenario's jobs are adapted for."""
    clients = Clients(scenario.cluster)
    for step in walk(scenario.steps):
        clients.follow(step)
    return clients.described
