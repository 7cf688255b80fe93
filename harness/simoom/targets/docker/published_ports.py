"""Whether this process can reach the ports that the engine publishes on its own loopback.

It cannot from inside a container that has the engine's socket but a network of its own.
"""

import asyncio
import re
import time
from pathlib import Path

import docker
from docker.errors import NotFound

from simoom.errors import HarnessError
from simoom.targets.docker.engine import asking_docker
from simoom.targets.docker.wiring import LOOPBACK

MOUNTS = Path("/proc/self/mountinfo")

# An engine mounts /etc/hostname from a folder that is named after the container.
_OWN_CONTAINER = re.compile(r"/([0-9a-f]{64})/(?:userdata/)?hostname /etc/hostname ")
_REMEDY = "Start Simoom's container with `--network host`, or run Simoom on the engine's host."
_TRY_AGAIN_SECONDS = 0.1


def network_problem(api: docker.APIClient) -> str | None:
    """Say so if Simoom runs in a container of this engine, off its host's network."""
    try:
        own = _OWN_CONTAINER.search(MOUNTS.read_text(errors="replace"))
    except OSError:
        return None
    if own is None or _network_of(api, own[1]) in (None, "host"):
        return None
    return (
        f"Simoom runs in the container {own[1][:12]} with the engine's socket mounted. A cluster's "
        f"ports are published on the host's loopback, which that container cannot reach. {_REMEDY}"
    )


async def require_reachable(port: int, *, within_seconds: float) -> None:
    """Raises `HarnessError` if the published port takes no connection from this process."""
    deadline = time.monotonic() + within_seconds
    while True:
        try:
            _, writer = await asyncio.open_connection(LOOPBACK, port)
        except OSError as error:
            if time.monotonic() >= deadline:
                raise HarnessError(
                    f"The engine published {LOOPBACK}:{port}, but Simoom cannot connect to it, as "
                    f"when it runs in a container with the engine's socket mounted. {_REMEDY}"
                ) from error
            await asyncio.sleep(_TRY_AGAIN_SECONDS)
        else:
            writer.close()
            return


def _network_of(api: docker.APIClient, container: str) -> str | None:
    """None if the container is not this engine's, as when the engine runs inside it."""
    with asking_docker("inspect Simoom's own container"):
        try:
            mode = str(api.inspect_container(container)["HostConfig"]["NetworkMode"])
        except NotFound:
            return None
    kind, _, shared_with = mode.partition(":")
    return _network_of(api, shared_with) if kind == "container" else mode
