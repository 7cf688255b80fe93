"""Where servers listen, and the proxies by which every other machine reaches them.

Agents dial whatever address a server advertises. So each server advertises a loopback address,
and there every container has a proxy of its own to that server.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from simoom.targets.docker.toxiproxy import CONTROL_PORT
from simoom_faults.machine import Channel, Way

LOOPBACK = "127.0.0.1"
PORTS: dict[Channel, int] = {"rpc": 4647, "gossip": 4648}
# One of several servers leaves those ports to its proxies.
PORTS_BEHIND_PROXIES: dict[Channel, int] = {"rpc": 5647, "gossip": 5648}
FIRST_TWIN_PORT = 8475


class Address(NamedTuple):
    host: str
    port: int

    def __str__(self) -> str:
        return f"{self.host}:{self.port}"


@dataclass(frozen=True)
class Route:
    """One proxy in the opener's container."""

    way: Way
    entry: Address
    exit: Address
    twin_port: int  # Where its twin listens. That one leads to the next port.

    @property
    def proxy(self) -> str:
        return self.way.server if self.way.channel == "rpc" else f"{self.way.server}-gossip"

    @property
    def twin(self) -> str:
        return f"{self.proxy}-twin"

    @property
    def is_link(self) -> bool:
        """A server also dials itself, and no fault stands in that way."""
        return self.way.opener != self.way.server


class Wiring:
    def __init__(self, servers: list[str]) -> None:
        self._servers = servers
        self.bound_ports = PORTS if len(servers) == 1 else PORTS_BEHIND_PROXIES

    def advertised(self, server: str, channel: Channel = "rpc") -> Address:
        if len(self._servers) == 1:
            return Address(LOOPBACK, PORTS[channel])
        return Address(f"127.0.1.{self._servers.index(server) + 1}", PORTS[channel])

    def routes(self, opener: str, hosts: Mapping[str, str]) -> list[Route]:
        """`hosts` has each server's address on the cluster's network."""
        if [opener] == self._servers:
            return []
        channels: tuple[Channel, ...] = ("rpc", "gossip") if opener in self._servers else ("rpc",)
        ways = [Way(opener, server, channel) for server in self._servers for channel in channels]
        return [
            Route(
                way,
                self.advertised(way.server, way.channel),
                Address(
                    LOOPBACK if way.server == opener else hosts[way.server],
                    self.bound_ports[way.channel],
                ),
                FIRST_TWIN_PORT + 2 * number,
            )
            for number, way in enumerate(ways)
        ]


def init_settings(routes: list[Route]) -> dict[str, object]:
    """What tells a container's init to run these routes."""
    proxies = [_entry(route.proxy, route.entry, route.exit) for route in routes]
    twins = [
        _entry(
            route.twin, Address(LOOPBACK, route.twin_port), Address(LOOPBACK, route.twin_port + 1)
        )
        for route in routes
        if route.is_link
    ]
    settings: dict[str, object] = {}
    if routes:
        settings["toxiproxy"] = {"control": f"0.0.0.0:{CONTROL_PORT}", "routes": proxies + twins}
    if gossip := [route for route in routes if route.way.channel == "gossip"]:
        settings["datagrams"] = [_entry(route.proxy, route.entry, route.exit) for route in gossip]
    return settings


def _entry(name: str, listen: Address, upstream: Address) -> dict[str, str]:
    return {"name": name, "listen": str(listen), "upstream": str(upstream)}
