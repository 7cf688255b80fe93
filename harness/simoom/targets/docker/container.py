"""One container of a cluster, over all its lives."""

import asyncio
import json
import socket
import sys
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import docker
from docker.types import Mount

from simoom.errors import HarnessError
from simoom.targets.docker.channel import Channel, Listener
from simoom.targets.docker.context import ClusterContext
from simoom.targets.docker.engine import ANSWER_WITHIN_SECONDS, SMALL_LOG
from simoom.targets.docker.networks import Network
from simoom.targets.docker.toxiproxy import CONTROL_PORT
from simoom.targets.docker.wiring import LOOPBACK

LEASE_SECONDS = 45
LOOK_AGAIN_SECONDS = 0.02


class Container:
    def __init__(
        self, context: ClusterContext, name: str, network: Network, listener: Listener
    ) -> None:
        self.name = name
        self.address = network.next_address()
        self.id = ""
        self.channel: Channel | None = None
        self._context = context
        self._network = network
        self._listener = listener

    async def create(
        self,
        init_settings: Mapping[str, object],
        mounts: Sequence[Mount] = (),
        published_ports: Sequence[int] = (),
    ) -> None:
        settings = {"name": self.name, "lease_seconds": LEASE_SECONDS, **init_settings}

        def create(api: docker.APIClient) -> str:
            host_config = api.create_host_config(
                network_mode=self._network.name,
                cap_drop=["ALL"],
                security_opt=["no-new-privileges"],
                init=False,
                dns=[LOOPBACK],  # Some engines pass an internal network's lookups on otherwise.
                sysctls=_kernel_settings(),
                mounts=list(mounts),
                port_bindings=dict.fromkeys(published_ports, (LOOPBACK, None)),
                log_config=SMALL_LOG,
            )
            endpoint: Any = api.create_endpoint_config(ipv4_address=self.address)
            created = api.create_container(
                self._context.image.name,
                [json.dumps(settings)],
                name=self._context.name_of(self.name),
                hostname=self.name,
                stdin_open=True,
                ports=list(published_ports),
                labels=self._context.labels,
                host_config=host_config,
                networking_config={"EndpointsConfig": {self._network.name: endpoint}},
                use_config_proxy=False,
            )
            return str(created["Id"])

        self.id = await self._context.docker(f"create {self.name}", create)

    async def boot(self) -> Channel:
        attachment = await self._context.docker(f"attach to {self.name}", self._attach)
        streams = await asyncio.open_connection(sock=attachment)
        channel = Channel(
            self.name, streams, self._context.clock, self._listener, self._context.abort
        )
        try:
            await self._context.docker(f"start {self.name}", lambda api: api.start(self.id))
            await channel.greet()
        except BaseException:
            channel.close()
            raise
        self.channel = channel
        return channel

    async def await_toxiproxy(self) -> None:
        """It opens its control port last, when every route is in place."""
        assert self.channel
        deadline = time.monotonic() + ANSWER_WITHIN_SECONDS
        while not await self.channel.ask("listens", port=CONTROL_PORT):
            if self._context.failure or time.monotonic() > deadline:
                raise HarnessError(self._context.failure or f"{self.name}: Toxiproxy did not start")
            await asyncio.sleep(LOOK_AGAIN_SECONDS)

    async def halt(self) -> None:
        """Returns once the engine, too, says that it has stopped."""
        if self.channel:
            await self.channel.halt()
            self.channel = None
            await self._context.docker(
                f"stop {self.name}", lambda api: api.wait(self.id, timeout=ANSWER_WITHIN_SECONDS)
            )

    async def inspect(self) -> dict[str, Any]:
        return await self._context.docker(
            f"inspect {self.name}", lambda api: dict(api.inspect_container(self.id))
        )

    def _attach(self, api: docker.APIClient) -> socket.socket:
        streams = {"stdin": 1, "stdout": 1, "stderr": 1, "stream": 1}
        wrapper: Any = api.attach_socket(self.id, streams)
        try:
            return socket.socket(fileno=socket.dup(wrapper.fileno()))
        finally:
            wrapper._response.close()  # The client offers no other way to let go of its copy.


def _kernel_settings() -> dict[str, str]:
    # Toxiproxy obeys no order while it dials, and a server that is off never answers.
    settings = {"net.ipv4.tcp_syn_retries": "1"}
    # Newer engines leave ::1 on `lo`, and Nomad would hand out each static port once an address.
    # A kernel without IPv6 refuses the setting. Off Linux, the engine has a kernel of its own.
    if sys.platform != "linux" or Path("/proc/sys/net/ipv6").exists():
        settings["net.ipv6.conf.lo.disable_ipv6"] = "1"
    return settings
