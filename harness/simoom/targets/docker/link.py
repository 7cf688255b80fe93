"""One machine's way to one server, through the Toxiproxy in the opener's own container.

A scheduler's port answers no probe in a way that could be timed, least of all while the server is
down. So each link's proxy has a twin with the same toxics, and init stands at both ends of that.
A gossip link also has datagrams, which init relays under the same faults.
"""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

from simoom.errors import HarnessError
from simoom.history.records import LinkChanged
from simoom.targets.docker import toxics
from simoom.targets.docker.channel import Channel, PoweredOff
from simoom.targets.docker.context import ClusterContext
from simoom.targets.docker.threads import in_background, never_halfway
from simoom.targets.docker.toxiproxy import Toxiproxy
from simoom.targets.docker.wiring import Route
from simoom_faults.machine import LinkFaults

T = TypeVar("T")


class ContainerLink:
    def __init__(
        self, context: ClusterContext, route: Route, control_port: Callable[[], int]
    ) -> None:
        self.way = route.way
        self._context = context
        self._route = route
        self._control_port = control_port
        self._faults = LinkFaults()
        self._recorded = LinkFaults()
        self._channel: Channel | None = None  # While the opener is on.
        self._has_chain = False
        self._lock = asyncio.Lock()

    @property
    def faults(self) -> LinkFaults:
        return self._faults

    async def plug_in(self, channel: Channel) -> None:
        """A Toxiproxy that has just started knows nothing of the faults that stand."""
        async with self._lock:
            self._channel = channel
            self._has_chain = False
            if self._faults != LinkFaults():
                await self._apply()

    async def prepare(self) -> None:
        """Does ahead of time what would otherwise delay the first fault."""
        async with self._lock:
            await self._ready_chain()

    async def unplug(self) -> None:
        async with self._lock:
            self._channel = None

    async def set_faults(self, faults: LinkFaults) -> None:
        self._faults = faults  # At once, for a step beside this one to build on.
        await self._apply_in_turn()

    @never_halfway
    async def _apply_in_turn(self) -> None:
        async with self._lock:
            await self._apply()

    async def shows(self, faults: LinkFaults) -> bool:
        async with self._lock:
            if self._channel is None:
                return faults == self._recorded
            proxy, twin = self._route.proxy, self._route.twin
            if not await self._control(lambda server: toxics.is_applied(server, proxy, faults)):
                return False
            if (await self._connections(self._channel))["bypassed"]:
                return False
            await self._control(lambda server: toxics.apply(server, twin, faults))
            return await self._probe(self._channel, faults)

    async def _probe(self, channel: Channel, faults: LinkFaults) -> bool:
        port = self._route.twin_port
        probe = {"size_bytes": toxics.probe_size_bytes(faults), "seconds": toxics.PROBE_SECONDS}
        if not toxics.behaves_as(
            faults, await channel.ask("probe", entry=port, exit=port + 1, **probe)
        ):
            return False
        return self.way.channel != "gossip" or toxics.sends_as(
            faults, await channel.ask("probe_datagrams", route=self._route.proxy, **probe)
        )

    @never_halfway
    async def reset_connections(self) -> bool:
        async with self._lock:
            if self._channel is None:
                return True
            before = await self._open_connections()
            await self._control(lambda server: server.set_enabled(self._route.proxy, False))
            after = await self._open_connections()
            if self._recorded.cut != "refuse":
                await self._control(lambda server: server.set_enabled(self._route.proxy, True))
            return not before & after

    async def _control(self, call: Callable[[Toxiproxy], T]) -> T:
        """If the call fails, nobody knows what the link has been doing since it began."""
        if self._context.failure:
            raise HarnessError(self._context.failure)
        server, began_at = (
            Toxiproxy(self.way.opener, self._control_port()),
            self._context.clock.now(),
        )
        try:
            return await in_background(lambda: call(server))
        except HarnessError as error:
            self._context.abort(str(error), began_at)
            raise

    async def _connections(self, channel: Channel) -> Any:
        route = self._route
        return await channel.ask("connections", entry=str(route.entry), exit=str(route.exit))

    async def _open_connections(self) -> set[int]:
        assert self._channel
        with suppress(PoweredOff):
            return set((await self._connections(self._channel))["open"])
        return set()

    async def _ready_chain(self) -> None:
        if not self._has_chain:
            await self._control(lambda server: toxics.ready_chain(server, self._route.proxy))
            self._has_chain = True

    async def _apply(self) -> None:
        faults, proxy = self._faults, self._route.proxy
        if self._channel:
            await self._ready_chain()
        began_at = self._context.clock.now()
        if self._channel:
            await self._control(lambda server: toxics.apply(server, proxy, faults))
            if self.way.channel == "gossip":
                await self._channel.ask(
                    "treat_datagrams",
                    route=proxy,
                    is_cut=toxics.is_cut(faults, "out"),
                    delay_seconds=faults.delay_seconds,
                    jitter_seconds=faults.jitter_seconds,
                    rate_kb_per_s=faults.rate_kb_per_s,
                )
        if faults != self._recorded:
            self._recorded = faults
            self._record(faults, began_at)

    def _record(self, faults: LinkFaults, began_at: float) -> None:
        at = self._context.clock.now()
        self._context.record(
            LinkChanged(
                at=at,
                slack=at - began_at + self._context.clock.error,
                node=self.way.opener,
                server=self.way.server,
                channel=self.way.channel,
                cut=faults.cut,
                direction=faults.direction,
                delay=faults.delay_seconds,
                jitter=faults.jitter_seconds,
                rate_kb_per_s=faults.rate_kb_per_s,
            )
        )
