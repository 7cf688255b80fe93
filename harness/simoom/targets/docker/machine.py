"""A container as the faults see it."""

import asyncio
import base64
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from signal import Signals
from typing import Any, Literal

from simoom.errors import HarnessError
from simoom.targets.docker import programs
from simoom.targets.docker.archives import read_file
from simoom.targets.docker.channel import PoweredOff
from simoom.targets.docker.conditions import Conditions
from simoom.targets.docker.container import Container
from simoom.targets.docker.context import ClusterContext
from simoom.targets.docker.gateway import Gateway
from simoom.targets.docker.leadership import Leadership
from simoom.targets.docker.link import ContainerLink
from simoom.targets.docker.machine_recorder import MachineRecorder
from simoom.targets.docker.networks import Network
from simoom.targets.docker.profile import HTTP_PORT, Launch, NodeSpec, Profile
from simoom.targets.docker.threads import in_background, never_halfway, side_by_side
from simoom.targets.docker.toxiproxy import CONTROL_PORT
from simoom.targets.docker.wiring import Address, Route, init_settings
from simoom.targets.nomad import raft_log
from simoom_faults.machine import AgentState, CrashPoint, StateFormat, TaskProcess
from simoom_node import layout

# Signals go by Linux's numbers, and this computer may be a Mac.
LINUX_SIGNALS = {"SIGKILL": 9, "SIGTERM": 15, "SIGCONT": 18, "SIGSTOP": 19}


class ContainerMachine:
    def __init__(
        self,
        context: ClusterContext,
        profile: Profile,
        plan: tuple[NodeSpec, Launch],
        network: Network,
        leadership: Leadership | None = None,
    ) -> None:
        self._spec, self._launch = plan
        self.name = self._spec.name
        self.is_server = self._spec.role == "server"
        self.conditions = Conditions(context, self.name, self._ask_disk)
        self._context = context
        self._profile = profile
        self._has_peers = leadership is not None
        self._recorder = MachineRecorder(
            self.name, context.clock, context.record, leadership, lambda: self.clock_offset
        )
        self.container = Container(context, self.name, network, self._recorder)
        self.gateway: Gateway | None = None
        self.links: list[ContainerLink] = []
        self._routes: list[Route] = []
        self._power = asyncio.Lock()
        self._is_made = False
        self._has_served = False
        self._is_stopping = False
        self._crash_is_armed = False

    @property
    def state_format(self) -> StateFormat:
        return self._profile.state_format

    @property
    def is_reachable(self) -> bool:
        return self.gateway is not None and self._is_made

    @property
    def ports(self) -> list[Address]:
        ports = (HTTP_PORT, CONTROL_PORT) if self.links else (HTTP_PORT,)
        return [Address(self.container.address, port) for port in ports]

    def published(self, port: int) -> int:
        assert self.gateway
        return self.gateway.port_for(Address(self.container.address, port))

    def wire(self, routes: list[Route]) -> None:
        self._routes = routes
        self.links = [
            ContainerLink(self._context, route, lambda: self.published(CONTROL_PORT))
            for route in routes
            if route.is_link
        ]

    async def create(self) -> None:
        """Leaves it booted, but off as far as the history knows."""
        settings = init_settings(self._routes)
        if self._has_peers:
            settings["watched_lines"] = raft_log.PATTERN
        mounts = [programs.mount()] if isinstance(self._launch.program, Path) else []
        await self.container.create(settings, mounts)
        await self.container.boot()
        self._is_made = True

    @property
    def clock_offset(self) -> float:
        return self.conditions.clock_offset

    async def set_clock_offset(self, seconds: float) -> None:
        await self.conditions.set_clock_offset(seconds)

    async def shows_clock_offset(self) -> bool:
        return await self.conditions.shows_clock_offset()

    @property
    def disk_is_full(self) -> bool:
        return self.conditions.disk_is_full

    async def set_disk_full(self, full: bool) -> None:
        await self.conditions.set_disk_full(full)

    async def shows_disk(self) -> bool:
        return await self.conditions.shows_disk()

    async def is_on(self) -> bool:
        await self.catch_up()
        return self._recorder.is_on

    @never_halfway
    async def power_off(self) -> None:
        async with self._power:
            for link in self.links:
                await link.unplug()
            await self.container.halt()

    @never_halfway
    async def power_on(self) -> None:
        async with self._power:
            if self._recorder.is_on:
                return
            channel = self.container.channel or await self.container.boot()
            if self.links:
                await self.container.await_toxiproxy()
                await side_by_side(*(link.plug_in(channel) for link in self.links))
            self._recorder.powered_on()
            await self._start_agent()

    async def agent_state(self) -> AgentState:
        await self._ask_if_on("clocks")
        return self._recorder.agent_state

    async def signal_agent(self, signal: Signals) -> None:
        self._is_stopping |= signal is Signals.SIGTERM
        await self._ask_if_on("signal_agent", number=LINUX_SIGNALS[signal.name])

    async def start_agent(
        self,
        defects: Sequence[str] | None = None,
        release: str | None = None,
        keys: Mapping[str, Any] | None = None,
    ) -> None:
        spec = self._spec.changed(defects, release, keys or {})
        if spec != self._spec:
            self._launch = await in_background(
                lambda: self._profile.launch(self._context.setup, spec)
            )
            self._spec = spec
        async with self._power:
            if self._recorder.is_on and self._recorder.agent_state == "down":
                await self._start_agent()

    async def arm_crash(self, point: CrashPoint, skip: int) -> None:
        await self._ask_disk("arm_crash", point=point, skip=skip)
        self._crash_is_armed = True

    async def disarm_crash(self) -> bool:
        was_armed, self._crash_is_armed = self._crash_is_armed, False
        return was_armed and bool(await self._ask_disk("disarm_crash"))

    async def task_processes(self) -> list[TaskProcess]:
        return [TaskProcess(**each) for each in await self._ask_if_on("runs") or []]

    async def kill(self, pid: int) -> None:
        await self._ask_if_on("kill", pid=pid)

    async def is_alive(self, pid: int) -> bool:
        return bool(await self._ask_if_on("is_alive", pid=pid))

    async def read_state(self) -> bytes | None:
        path = self._profile.state_path(self._spec.role)
        text = await self._ask_disk(
            "read_database", path=path, sqlite=self.state_format == "sqlite"
        )
        return None if text is None else base64.b64decode(text)

    async def write_state(self, content: bytes | None) -> None:
        path = self._profile.state_path(self._spec.role)
        text = None if content is None else base64.b64encode(content).decode()
        await self._ask_disk("write_database", path=path, content=text)

    async def alloc_directories(self) -> list[str]:
        return list(await self._ask_disk("folders", path=self._profile.alloc_dir))

    async def wipe(self, what: Literal["alloc-dirs", "data-dir"]) -> None:
        await self._ask_disk("empty", path=self._profile.alloc_dir if what == "alloc-dirs" else ".")

    async def catch_up(self) -> None:
        await self._ask_if_on("runs")

    async def is_serving(self) -> bool:
        """Whether a request would reach the agent."""
        if self._recorder.agent_state == "down":
            return False
        if self._is_stopping or not self._has_served:
            self._has_served = bool(await self._ask_if_on("listens", port=HTTP_PORT))
        return self._has_served

    async def log(self) -> str:
        path = f"{layout.HOME}/{layout.AGENT_LOG}"
        try:
            content = await self._context.docker(
                f"read the log of {self.name}", lambda api: read_file(api, self.container.id, path)
            )
        except HarnessError as error:
            return str(error)
        return (content or b"").decode(errors="replace")

    async def _start_agent(self) -> None:
        channel, launch = self.container.channel, self._launch
        assert channel
        program = launch.program
        if isinstance(program, Path):
            program = await programs.path_in_node(self._context, channel, program)
        self._has_served = self._is_stopping = False
        await channel.ask(
            "start_agent",
            command=[program, *launch.arguments],
            environment=dict(launch.environment),
            files=dict(launch.files),
        )

    async def _ask_if_on(self, do: str, /, **arguments: object) -> Any:
        """None from a machine that is off."""
        if self._recorder.is_on and self.container.channel:
            with suppress(PoweredOff):
                return await self.container.channel.ask(do, **arguments)
        return None

    @never_halfway
    async def _ask_disk(self, do: str, /, **arguments: object) -> Any:
        """The engine can delete nothing in a stopped container, so init is booted by itself."""
        async with self._power:
            channel = self.container.channel or await self.container.boot()
            return await channel.ask(do, **arguments)
