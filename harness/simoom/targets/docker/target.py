"""A cluster of containers. docs/containers.md draws it."""

import asyncio
from collections.abc import Coroutine
from contextlib import closing, suppress
from random import Random
from typing import Any, TypeVar

import aiohttp
import docker

from simoom.errors import HarnessError
from simoom.history.records import SERVER, AgentSettings, ClientShape
from simoom.interrupts import interrupts_held
from simoom.targets.capabilities import Capabilities, Spelling
from simoom.targets.docker import leftovers, networks
from simoom.targets.docker.api import NodeApi, new_session
from simoom.targets.docker.clock import Clock
from simoom.targets.docker.container import LOOK_AGAIN_SECONDS
from simoom.targets.docker.context import ClusterContext
from simoom.targets.docker.engine import connect
from simoom.targets.docker.gateway import Gateway
from simoom.targets.docker.image import node_image
from simoom.targets.docker.keeping import keep_cluster
from simoom.targets.docker.leadership import Leadership
from simoom.targets.docker.loop_lag import LoopLag
from simoom.targets.docker.machine import ContainerMachine
from simoom.targets.docker.profile import HTTP_PORT, Launch, NodeSpec, Profile
from simoom.targets.docker.threads import LoopThread, in_background, side_by_side
from simoom.targets.docker.wiring import Wiring
from simoom.targets.interface import TargetSetup
from simoom.targets.nomad.settings import agent_settings
from simoom.targets.tools.download import Architecture
from simoom_faults.machine import Machine

T = TypeVar("T")

LEAST_STREAM_LAG_SECONDS = 0.1
SHORTEST_STALL_SECONDS = 1.0
LONGEST_STALL_SECONDS = 5.0
SERVER_READY_WITHIN_SECONDS = 30.0


class ContainerTarget:
    def __init__(self, setup: TargetSetup, profile: Profile) -> None:
        self._setup = setup
        self._profile = profile
        # A stall longer than the grace can miss a heartbeat all by itself.
        stall = min(max(setup.shape.heartbeat_grace, SHORTEST_STALL_SECONDS), LONGEST_STALL_SECONDS)
        self._clock = Clock(lambda record: self._started.record(record), stall_seconds=stall)
        self._loop_lag = LoopLag(self._clock)
        self._thread = LoopThread()
        self._api: docker.APIClient | None = None
        self._context: ClusterContext | None = None
        self._session: aiohttp.ClientSession | None = None
        self._machines: dict[str, ContainerMachine] = {}
        self._gateways: list[Gateway] = []
        self._outside: networks.Network | None = None
        self._random: dict[str, Random] = {}
        self._is_up = False
        self.saved_states: dict[str, bytes] = {}

    @property
    def capabilities(self) -> Capabilities:
        return self._profile.capabilities

    @property
    def settings(self) -> AgentSettings:
        return agent_settings(self._setup.server_config, self._setup.client_config)

    @property
    def nomad_version(self) -> str | None:
        return self._profile.nomad_version

    @property
    def spellings(self) -> frozenset[Spelling]:
        return self._profile.spellings

    @property
    def machines(self) -> dict[str, Machine]:
        """One that is being added is left out until it can be reached."""
        return {name: each for name, each in self._machines.items() if each.is_reachable}

    @property
    def cluster_id(self) -> str:
        """Part of the name of each of its containers and networks."""
        return self._started.id

    @property
    def failure(self) -> str | None:
        return self._context.failure if self._context else None

    @property
    def clock_error(self) -> float:
        return self._clock.error

    @property
    def stream_lag(self) -> float:
        """A change waits for the server's processor and for ours; lateness shows how long."""
        late_seconds = max(self._clock.recent_lateness(), self._loop_lag.late_seconds)
        return LEAST_STREAM_LAG_SECONDS + 2 * late_seconds

    def now(self) -> float:
        return self._clock.now()

    def from_unix(self, seconds: float) -> float:
        return self._clock.from_unix(seconds)

    def random(self, purpose: str) -> Random:
        return self._random.setdefault(purpose, Random(f"{self._setup.seed}/{purpose}"))

    def run(self, work: Coroutine[Any, Any, T]) -> T:
        return self._thread.run(work)

    async def start(self) -> None:
        api = self._api = await in_background(connect)
        image = await in_background(lambda: node_image(api))
        shape, architecture = self._setup.shape, image.architecture
        # This may download for minutes, and a cluster that stays empty so long counts as dead.
        server_plans = [await self._plan(name, architecture) for name in shape.server_names]
        client_plans = [await self._plan(c.name, architecture, c) for c in shape.client_shapes]
        context = self._context = ClusterContext(api, image, self._setup, self._clock)
        self._session = new_session()
        self._inside = await networks.create_inside(context)
        leadership = Leadership(context.record, self.now) if shape.servers > 1 else None
        servers = self._new_machines(server_plans, leadership)
        clients = self._new_machines(client_plans)
        # The servers go first, so that all the rest is made while they elect a leader.
        await side_by_side(*(server.create() for server in servers))
        await side_by_side(*(server.power_on() for server in servers))
        await side_by_side(
            self._publish("gateway", [*servers, *clients]),
            *(client.create() for client in clients),
            self._sweep(),
        )
        await self._await_servers(servers)
        await side_by_side(*(client.power_on() for client in clients))
        if shape.servers > 1:  # One fault will then change many links.
            await side_by_side(*(link.prepare() for m in servers + clients for link in m.links))
        self._measuring_lag = asyncio.create_task(self._loop_lag.measure())
        self._is_up = True

    async def add_client(self, client: ClientShape) -> None:
        plan = await self._plan(client.name, self._started.image.architecture, client)
        [machine] = self._new_machines([plan])
        await side_by_side(self._publish(f"gateway-{client.name}", [machine]), machine.create())
        await machine.power_on()

    def api(self, machine: str) -> NodeApi:
        assert self._session
        node = self._machines[machine]
        return NodeApi(machine, self._session, node.published(HTTP_PORT), node.is_serving)

    async def catch_up(self) -> None:
        await side_by_side(*(part.catch_up() for part in self._parts))

    async def refusals(self) -> dict[str, str | None]:
        """For each step that not every host allows, why this one does not."""
        return await self._machines[SERVER].conditions.refusals()

    async def logs(self) -> dict[str, str]:
        made = {name: each for name, each in self._machines.items() if each.container.id}
        logs = await asyncio.gather(*(machine.log() for machine in made.values()))
        return dict(zip(made, logs, strict=True))

    def close(self, *, keep: bool = False) -> str | None:
        notice = None
        try:
            if self._context:
                self._context.stop_recording()
            if keep and self._context and self._is_up and not self.failure:
                notice = self.run(
                    keep_cluster(self._context, self._gateways, list(self._machines.values()))
                )
        finally:
            with interrupts_held():
                self._release(remove=notice is None)
        return notice

    @property
    def _started(self) -> ClusterContext:
        assert self._context, "the target has not been started"
        return self._context

    @property
    def _parts(self) -> list[ContainerMachine | Gateway]:
        return [*self._machines.values(), *self._gateways]

    async def _plan(
        self, name: str, architecture: Architecture, client: ClientShape | None = None
    ) -> tuple[NodeSpec, Launch]:
        spec = NodeSpec(
            name=name,
            architecture=architecture,
            client=client,
            defects=self._setup.defects,
            release=client.release if client else None,
        )
        return spec, await in_background(lambda: self._profile.launch(self._setup, spec))

    def _new_machines(
        self, plans: list[tuple[NodeSpec, Launch]], leadership: Leadership | None = None
    ) -> list[ContainerMachine]:
        made = [
            ContainerMachine(self._started, self._profile, plan, self._inside, leadership)
            for plan in plans
        ]
        self._machines |= {machine.name: machine for machine in made}
        servers = self._setup.shape.server_names
        hosts = {name: self._machines[name].container.address for name in servers}
        for machine in made:
            machine.wire(Wiring(servers).routes(machine.name, hosts))
        return made

    async def _publish(self, gateway_name: str, machines: list[ContainerMachine]) -> None:
        ports = [port for machine in machines for port in machine.ports]
        gateway = Gateway(self._started, gateway_name, self._inside, ports)
        self._gateways.append(gateway)
        self._outside = self._outside or await networks.create_outside(self._started)
        await gateway.start(self._outside)
        for machine in machines:
            machine.gateway = gateway

    async def _await_servers(self, servers: list[ContainerMachine]) -> None:
        """A Nomad client that is turned away waits up to half a minute before it tries again.

        Gives up quietly, since a server that does not start is for the checks to judge.
        """
        waiting = [server.name for server in servers]
        with suppress(TimeoutError):
            async with asyncio.timeout(SERVER_READY_WITHIN_SECONDS):
                while waiting and {await each.agent_state() for each in servers} == {"up"}:
                    with suppress(ConnectionError):
                        if await self._profile.server_is_ready(self.api(waiting[-1])):
                            waiting.pop()
                            continue
                    await asyncio.sleep(LOOK_AGAIN_SECONDS * len(servers))

    async def _sweep(self) -> None:
        with suppress(HarnessError):  # Another run's remains are no reason to fail this one.
            await self._started.docker("sweep", leftovers.sweep)

    def _release(self, *, remove: bool) -> None:
        self._is_up = False
        self._thread.stop(last_work=self._close_connections)
        api, self._api = self._api, None
        if api is None:
            return
        with closing(api):
            if self._context:
                self._context.finish_calls()
                if remove:
                    leftovers.remove_clusters(api, leftovers.find_clusters(api, self._context.id))

    async def _close_connections(self) -> None:
        for part in self._parts:
            if part.container.channel:
                part.container.channel.close()
        if self._session:
            await self._session.close()
