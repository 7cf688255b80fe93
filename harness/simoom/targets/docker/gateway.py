"""The Toxiproxy that publishes nodes' ports on the engine's loopback. It never carries a fault."""

import asyncio
import time
from collections.abc import Sequence

from simoom.errors import HarnessError
from simoom.targets.docker.channel import InitRecord
from simoom.targets.docker.container import LOOK_AGAIN_SECONDS, Container
from simoom.targets.docker.context import ClusterContext
from simoom.targets.docker.networks import Network
from simoom.targets.docker.published_ports import require_reachable
from simoom.targets.docker.toxiproxy import CONTROL_PORT
from simoom.targets.docker.wiring import LOOPBACK, Address

FIRST_PORT = 20000
PUBLISHED_WITHIN_SECONDS = 15.0


class Gateway:
    """A container's ports are fixed when it is made, so a client added later gets another."""

    def __init__(
        self, context: ClusterContext, name: str, inside: Network, upstreams: Sequence[Address]
    ):
        self.container = Container(context, name, inside, self)
        self._context = context
        self._ports = {upstream: port for port, upstream in enumerate(upstreams, FIRST_PORT)}
        self._published: dict[Address, int] = {}

    async def start(self, outside: Network) -> None:
        routes = [
            {"name": str(port), "listen": f"0.0.0.0:{port}", "upstream": str(upstream)}
            for upstream, port in self._ports.items()
        ]
        await self.container.create(
            {"toxiproxy": {"control": f"{LOOPBACK}:{CONTROL_PORT}", "routes": routes}},
            published_ports=list(self._ports.values()),
        )
        await self._context.docker(
            "connect the gateway",
            lambda api: api.connect_container_to_network(self.container.id, outside.name),
        )
        await self.container.boot()
        self._published = await self._await_published()
        await self.container.await_toxiproxy()
        port = min(self._published.values())
        await require_reachable(port, within_seconds=PUBLISHED_WITHIN_SECONDS)

    def port_for(self, upstream: Address) -> int:
        """On this computer's loopback."""
        return self._published[upstream]

    async def catch_up(self) -> None:
        """While a gateway stands still, the server only seems to have nothing to say."""
        if self.container.channel:
            await self.container.channel.ask("clocks")

    def heard(self, record: InitRecord) -> None:
        if record["kind"] == "tick":
            clock, late_seconds = self._context.clock, record["late"]
            clock.note_lateness(late_seconds)
            clock.note_stillness(self.container.name, late_seconds, clock.from_stamp(record["at"]))

    def missed(self, count: int, since: float, until: float) -> None:
        """It runs no tasks, so no run was lost."""

    async def _await_published(self) -> dict[Address, int]:
        """Docker Desktop shows the ports that it chose only some time after the start."""
        deadline = time.monotonic() + PUBLISHED_WITHIN_SECONDS
        while time.monotonic() < deadline:
            shown = (await self.container.inspect())["NetworkSettings"]["Ports"] or {}
            bindings = {
                upstream: shown.get(f"{port}/tcp") for upstream, port in self._ports.items()
            }
            published = {
                upstream: port
                for upstream, binding in bindings.items()
                if binding and (port := int(binding[0]["HostPort"] or 0))
            }
            if len(published) == len(self._ports):
                return published
            await asyncio.sleep(LOOK_AGAIN_SECONDS)
        raise HarnessError(f"Docker did not publish the ports of the {self.container.name}")
