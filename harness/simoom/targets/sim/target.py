"""The `sim` target: the reference server and agents on simulated machines."""

from collections.abc import Callable, Coroutine
from random import Random
from typing import Any, TypeVar

from simoom.errors import HarnessError
from simoom.history.records import AgentSettings, AnyRecord, ClientShape
from simoom.targets.capabilities import REFERENCE_SPELLINGS, SIM
from simoom.targets.interface import Api, TargetSetup
from simoom.targets.preemption_setting import preempting_types
from simoom.targets.reference_config import agent_config, server_config
from simoom.targets.sim.api import SimApi
from simoom.targets.sim.log import IdealLog
from simoom.targets.sim.machine import Program, SimMachine
from simoom.targets.sim.network import SimLink
from simoom.targets.sim.world import EPOCH, World
from simoom_faults.machine import Channel, Machine, Way
from simoom_system.agent.main import run_agent
from simoom_system.config import AgentConfig, ServerConfig
from simoom_system.host.interface import Host
from simoom_system.server.main import run_server

T = TypeVar("T")

ServerMain = Callable[[Host, ServerConfig], Coroutine[Any, Any, None]]
AgentMain = Callable[[Host, AgentConfig], Coroutine[Any, Any, None]]


class SimTarget:
    nomad_version: str | None = None
    spellings = REFERENCE_SPELLINGS
    capabilities = SIM
    clock_error = 0.0
    stream_lag = 0.0

    def __init__(
        self, setup: TargetSetup, server: ServerMain = run_server, agent: AgentMain = run_agent
    ) -> None:
        self.machines: dict[str, Machine] = {}
        self.saved_states: dict[str, bytes] = {}
        self.world = World(setup.seed, self._record)
        self.settings = AgentSettings(preempting=preempting_types(setup.server_config))
        self._setup = setup
        self._server_main = server
        self._agent_main = agent
        self._simulated: dict[str, SimMachine] = {}
        self._log: IdealLog | None = None

    def run(self, work: Coroutine[Any, Any, T]) -> T:
        return self.world.kernel.run(self.world.loop, work)

    def close(self, *, keep: bool = False) -> str | None:
        for machine in self._simulated.values():
            if machine.host is not None:
                machine.host.revoke(silently=True)
        self.world.kernel.close()
        for machine in self._simulated.values():
            machine.discard_contents()
        if self._log is not None:
            self._log.discard_entries()
        self._log = None
        self._simulated.clear()
        self.machines.clear()
        self.saved_states.clear()
        return None

    async def start(self) -> None:
        names = self._setup.shape.server_names
        servers = [self._make(name, self._run_server, None) for name in names]
        for server in servers:
            self._link(server, "rpc", "gossip")
        if len(servers) > 1:
            self._log = IdealLog(self.world, servers)
        for server in servers:
            await server.power_on()
        for client in self._setup.shape.client_shapes:
            await self.add_client(client)

    async def add_client(self, client: ClientShape) -> None:
        machine = self._make(client.name, self._run_agent, client)
        self._link(machine, "rpc")
        await machine.power_on()

    def machine(self, name: str) -> SimMachine:
        return self._simulated[name]

    def api(self, machine: str) -> Api:
        return SimApi(self._simulated[machine])

    def random(self, purpose: str) -> Random:
        return self.world.random("", purpose)

    def now(self) -> float:
        return self.world.now()

    def from_unix(self, seconds: float) -> float:
        return round(seconds - EPOCH, 6)

    async def catch_up(self) -> None:
        # A timer, even one that is already due, runs only once nothing else is ready.
        caught_up = self.world.loop.create_future()
        timer = self.world.loop.call_later(0, caught_up.set_result, None)
        try:
            await caught_up
        finally:
            timer.cancel()

    async def logs(self) -> dict[str, str]:
        return {name: machine.log_text() for name, machine in self._simulated.items()}

    def _record(self, record: AnyRecord) -> None:
        self._setup.record(record)
        if self._log is not None:
            self._log.notice(record)

    def _make(self, name: str, program: Program, shape: ClientShape | None) -> SimMachine:
        if name in self.machines:
            raise HarnessError(f"the cluster already has a machine called {name}")
        machine = SimMachine(self.world, name, program, self._setup.defects, shape)
        self.machines[name] = self._simulated[name] = machine
        return machine

    def _link(self, opener: SimMachine, *channels: Channel) -> None:
        opener.links += [
            SimLink(self.world, Way(opener.name, server, channel), self._simulated[server].card)
            for server in self._setup.shape.server_names
            if server != opener.name
            for channel in channels
        ]

    async def _run_server(self, host: Host, machine: SimMachine) -> None:
        config = server_config(
            self._setup.shape, machine.name, machine.defects, self.settings.preempting
        )
        await self._server_main(host, config)

    async def _run_agent(self, host: Host, machine: SimMachine) -> None:
        assert machine.shape is not None
        config = agent_config(self._setup.shape, machine.shape, machine.defects)
        await self._agent_main(host, config)
