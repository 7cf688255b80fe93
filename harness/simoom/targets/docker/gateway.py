"""The Toxiproxy that publishes nodes' ports on the engine's loopback. It never carries a fault."""

from collections.abc import Sequence

from simoom.targets.docker.channel import InitRecord
from simoom.targets.docker.container import LOOPBACK, Container
from simoom.targets.docker.networks import Network
from simoom.targets.docker.site import Site
from simoom.targets.docker.toxiproxy import CONTROL_PORT

FIRST_PORT = 20000

Address = tuple[str, int]


class Gateway:
    """A container's ports are fixed when it is made, so a client added later gets another."""

    def __init__(self, site: Site, name: str, inside: Network, upstreams: Sequence[Address]):
        self.container = Container(site, name, inside, _Deaf())
        self._site = site
        self._ports = {upstream: port for port, upstream in enumerate(upstreams, FIRST_PORT)}
        self._published: dict[Address, int] = {}

    async def start(self, outside: Network) -> None:
        routes = [
            {"name": str(port), "listen": f"0.0.0.0:{port}", "upstream": f"{host}:{host_port}"}
            for (host, host_port), port in self._ports.items()
        ]
        await self.container.create(
            {"control": f"{LOOPBACK}:{CONTROL_PORT}", "routes": routes},
            published_ports=list(self._ports.values()),
        )
        await self._site.docker(
            "connect the gateway",
            lambda api: api.connect_container_to_network(self.container.id, outside.name),
        )
        await self.container.boot()
        bindings = (await self.container.inspect())["NetworkSettings"]["Ports"]
        self._published = {
            upstream: int(bindings[f"{port}/tcp"][0]["HostPort"])
            for upstream, port in self._ports.items()
        }
        await self.container.await_toxiproxy()

    def port_for(self, upstream: Address) -> int:
        """On this computer's loopback."""
        return self._published[upstream]


class _Deaf:
    """A gateway runs no tasks, so its records say nothing."""

    def heard(self, record: InitRecord) -> None:
        pass

    def missed(self, count: int, since: float, until: float) -> None:
        pass
