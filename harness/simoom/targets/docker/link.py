"""The way from one client to one server, through the Toxiproxy in the client's own container.

A scheduler's port answers no probe in a way that could be timed, least of all while the server is
down. So each link's proxy has a twin with the same toxics, and init stands at both ends of that.
"""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import TypeVar

from simoom.errors import HarnessError
from simoom.history.records import SERVER, LinkChanged
from simoom.targets.docker import toxics
from simoom.targets.docker.channel import Channel, PoweredOff
from simoom.targets.docker.container import LOOPBACK
from simoom.targets.docker.profile import RPC_PORT
from simoom.targets.docker.site import Site
from simoom.targets.docker.threads import in_background, never_halfway
from simoom.targets.docker.toxiproxy import CONTROL_PORT, Toxiproxy
from simoom_faults.machine import LinkFaults, Way

T = TypeVar("T")

PROXY = SERVER
TWIN = f"{SERVER}-twin"
TWIN_ENTRY_PORT = 8475
TWIN_EXIT_PORT = 8476


def toxiproxy_settings(server_address: str) -> dict[str, object]:
    routes = {
        PROXY: (RPC_PORT, f"{server_address}:{RPC_PORT}"),
        TWIN: (TWIN_ENTRY_PORT, f"{LOOPBACK}:{TWIN_EXIT_PORT}"),
    }
    return {
        "control": f"0.0.0.0:{CONTROL_PORT}",
        "routes": [
            {"name": name, "listen": f"{LOOPBACK}:{port}", "upstream": upstream}
            for name, (port, upstream) in routes.items()
        ],
    }


class ContainerLink:
    def __init__(self, site: Site, client: str, control_port: Callable[[], int]) -> None:
        self._site = site
        self._client = client
        self.way = Way(client, SERVER)
        self._control_port = control_port
        self._faults = LinkFaults()
        self._recorded = LinkFaults()
        self._channel: Channel | None = None  # While the client is on.
        self._lock = asyncio.Lock()

    @property
    def faults(self) -> LinkFaults:
        return self._faults

    async def plug_in(self, channel: Channel) -> None:
        """A Toxiproxy that has just started knows nothing of the faults that stand."""
        async with self._lock:
            self._channel = channel
            if self._faults != LinkFaults():
                await self._apply()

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
            for proxy in (PROXY, TWIN):
                if not await self._control(partial(toxics.is_applied, proxy=proxy, faults=faults)):
                    return False
            if (await self._channel.ask("connections", port=RPC_PORT))["bypassed"]:
                return False
            seen = await self._channel.ask(
                "probe",
                entry=TWIN_ENTRY_PORT,
                exit=TWIN_EXIT_PORT,
                size_bytes=toxics.probe_size_bytes(faults),
                seconds=toxics.PROBE_SECONDS,
            )
            return toxics.behaves_as(faults, seen)

    @never_halfway
    async def reset_connections(self) -> bool:
        async with self._lock:
            if self._channel is None:
                return True
            before = await self._open_connections()
            await self._control(lambda server: server.set_enabled(PROXY, False))
            after = await self._open_connections()
            if self._recorded.cut != "refuse":
                await self._control(lambda server: server.set_enabled(PROXY, True))
            return not before & after

    async def _control(self, call: Callable[[Toxiproxy], T]) -> T:
        """If the call fails, nobody knows what the link has been doing since it began."""
        if self._site.failure:
            raise HarnessError(self._site.failure)
        server, began_at = Toxiproxy(self._client, self._control_port()), self._site.clock.now()
        try:
            return await in_background(lambda: call(server))
        except HarnessError as error:
            self._site.abort(str(error), began_at)
            raise

    async def _open_connections(self) -> set[int]:
        assert self._channel
        with suppress(PoweredOff):
            return set((await self._channel.ask("connections", port=RPC_PORT))["open"])
        return set()

    async def _apply(self) -> None:
        faults = self._faults
        if self._channel:
            await self._control(lambda server: toxics.ready_chain(server, PROXY))
        began_at = self._site.clock.now()
        if self._channel:
            await self._control(lambda server: toxics.apply(server, PROXY, faults))
        if faults != self._recorded:
            self._recorded = faults
            self._record(faults, began_at)
        if self._channel:
            await self._control(lambda server: toxics.ready_chain(server, TWIN))
            await self._control(lambda server: toxics.apply(server, TWIN, faults))

    def _record(self, faults: LinkFaults, began_at: float) -> None:
        at = self._site.clock.now()
        self._site.record(
            LinkChanged(
                at=at,
                slack=at - began_at + self._site.clock.error,
                node=self._client,
                cut=faults.cut,
                direction=faults.direction,
                delay=faults.delay_seconds,
                jitter=faults.jitter_seconds,
                rate_kb_per_s=faults.rate_kb_per_s,
            )
        )
