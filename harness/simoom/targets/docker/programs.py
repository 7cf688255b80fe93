"""Large binaries, such as Nomad's, go to the engine once, into a volume that nodes only read.

Each has a folder named after its content. One that is added shows in running containers at once,
which is how an agent is upgraded in the middle of a scenario.
"""

import os
from pathlib import Path

from docker.types import DriverConfig, Mount

from simoom.targets.docker import labels
from simoom.targets.docker.archives import archive_of, digest_of, read_file
from simoom.targets.docker.channel import Channel
from simoom.targets.docker.context import ClusterContext
from simoom.targets.docker.engine import asking_docker
from simoom.targets.docker.scratch import scratch_container
from simoom.targets.docker.threads import in_background
from simoom.targets.tools.locks import making
from simoom.targets.tools.settings import cache_folder
from simoom_node.layout import PROGRAMS

VOLUME = "simoom-programs"
COMPLETE = "complete"  # Written after the binary, so a copy that was cut short is made again.


def mount(*, read_only: bool = True) -> Mount:
    """The engine makes the volume when it is first used."""
    return Mount(
        PROGRAMS,
        VOLUME,
        read_only=read_only,
        no_copy=True,
        labels={labels.CACHE: "programs"},
        driver_config=DriverConfig("local"),
    )


async def path_in_node(context: ClusterContext, channel: Channel, program: Path) -> str:
    digest = await in_background(lambda: digest_of(program))
    folder = f"{program.name}-{digest[:16]}"
    if not await channel.ask("exists", path=f"{PROGRAMS}/{folder}/{COMPLETE}"):
        await in_background(lambda: _install(context, program, folder))
    return f"{PROGRAMS}/{folder}/bin/{program.name}"


def _install(context: ClusterContext, program: Path, folder: str) -> None:
    api, mounts = context.api, [mount(read_only=False)]
    with (
        making("a copy of a program", cache_folder() / "node" / "programs"),
        asking_docker(f"take a copy of {program}"),
        # It only gives the engine a place where the volume can be written.
        scratch_container(api, context.image.name, mounts=mounts, part_of=context.labels) as holder,
    ):
        if read_file(api, holder, f"{PROGRAMS}/{folder}/{COMPLETE}") is None:
            files = {f"{folder}/bin/{program.name}": program}
            with archive_of({**files, f"{folder}/{COMPLETE}": Path(os.devnull)}) as archive:
                api.put_archive(holder, PROGRAMS, archive)
