"""The machines that a run begins with."""

from collections.abc import Mapping
from typing import Any

import msgspec
from msgspec import Struct, field

from simoom.history.records.base import server_name
from simoom.history.timing import longest_ttl


class Reserved(Struct, frozen=True, kw_only=True, omit_defaults=True):
    cpu: int = 0
    memory: int = 0


class ClientShape(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """One client, under the keys of a scenario file."""

    name: str
    datacenter: str = "dc1"
    pool: str = "default"
    node_class: str = field(default="", name="class")
    meta: dict[str, str] = {}
    cpu: int | None = None  # None for the cluster's.
    memory: int | None = None
    reserved: Reserved = Reserved()
    host_volumes: tuple[str, ...] = ()
    release: str | None = None  # The release of Nomad that it starts on, if not the target's.
    attributes: dict[str, str] = {}
    drivers: tuple[str, ...] = ()  # Besides the one that runs the stand-ins.

    def changed(self, keys: Mapping[str, Any]) -> "ClientShape":
        """Returns a copy in which each key that is given has that whole value."""
        return msgspec.convert({**msgspec.to_builtins(self), **keys}, ClientShape)


class ClusterShape(Struct, frozen=True, kw_only=True):
    clients: int = 2
    cpu: int = 4000
    memory: int = 4096
    heartbeat: float = 1.0  # The least TTL.
    heartbeat_grace: float = 2.0
    servers: int = 1
    described: tuple[ClientShape, ...] = ()  # Every client, or none if they are alike.

    def __post_init__(self) -> None:
        if self.described and len(self.described) != self.clients:
            raise ValueError(f"{len(self.described)} clients are described, of {self.clients}")

    @property
    def server_names(self) -> list[str]:
        return [server_name(number) for number in range(1, self.servers + 1)]

    @property
    def client_names(self) -> list[str]:
        return [client.name for client in self.described] or [
            f"client-{number}" for number in range(1, self.clients + 1)
        ]

    @property
    def client_shapes(self) -> list[ClientShape]:
        return list(self.described) or [ClientShape(name=name) for name in self.client_names]

    @property
    def majority(self) -> int:
        return self.servers // 2 + 1

    @property
    def longest_ttl(self) -> float:
        return longest_ttl(self.heartbeat)

    @property
    def failover_heartbeat(self) -> float:
        """The TTL that a new leader gives every node: time for agents to dial again."""
        return max(30.0, 30 * self.heartbeat)
