"""How to launch a Nomad release, or a binary that the user built, in a node's container."""

import re
from dataclasses import dataclass
from http import HTTPStatus
from os.path import expanduser
from pathlib import Path

import msgspec

from simoom.errors import BadInput, Unsupported
from simoom.targets.capabilities import NOMAD
from simoom.targets.docker.profile import CONFIG_DIR, Launch, NodeSpec, Role
from simoom.targets.interface import Api, TargetSetup
from simoom.targets.nomad.agent_config import SAFE_ENVIRONMENT, agent_files
from simoom.targets.nomad.local_binary import local_version
from simoom.targets.nomad.releases import has_keyring, has_node_pools, spellings_of
from simoom.targets.tools.download import Architecture
from simoom.targets.tools.nomad import nomad_binary
from simoom_faults.machine import StateFormat

RELEASE = re.compile(r"v?(?P<name>(?P<version>[0-9]+\.[0-9]+\.[0-9]+)(-(alpha|beta|rc)\.?[0-9]+)?)")


@dataclass(frozen=True)
class Build:
    version: str  # Three numbers: a build on the way to a release is judged as that release.
    source: str | Path  # A published release's name, or a local file.

    def program(self, architecture: Architecture) -> Path:
        if isinstance(self.source, Path):
            return self.source
        return nomad_binary(self.source, architecture)


def find_build(release: str) -> Build:
    """What follows `nomad:` in a target's name, or an upgrade's `release`. Downloads nothing."""
    if named := RELEASE.fullmatch(release):
        build = Build(named["version"], named["name"])
    elif (path := Path(expanduser(release)).absolute()).is_file():  # noqa: PTH111 (Path's own raises)
        build = Build(local_version(path), path)
    else:
        raise BadInput(
            f"{release!r} is neither a Nomad release, such as 1.11.3, nor a file, "
            f"such as ./bin/nomad (looked for {path})."
        )
    spellings_of(build.version)  # Refuses one that is too old.
    return build


class NomadProfile:
    state_format: StateFormat = "bolt"
    capabilities = NOMAD
    alloc_dir = "alloc"

    def __init__(self, release: str) -> None:
        self._build = find_build(release)
        self.nomad_version: str | None = self._build.version
        self.spellings = spellings_of(self._build.version)

    def state_path(self, role: Role) -> str:
        return "server/raft/raft.db" if role == "server" else "client/state.db"

    def launch(self, setup: TargetSetup, node: NodeSpec) -> Launch:
        if node.defects:
            raise BadInput("Defects are switches of the reference system. Real Nomad has none.")
        extra = setup.server_config if node.role == "server" else setup.client_config
        files = agent_files(node.name, node.client, setup.shape, extra)
        build = self._build if node.release is None else find_build(node.release)
        if node.client and node.client.pool != "default":
            for version in (build.version, self._build.version):
                if not has_node_pools(version):
                    raise Unsupported(
                        f"Nomad {version} lacks node pools, which came with 1.6: "
                        f"{node.name} is in the pool {node.client.pool!r}."
                    )
        return Launch(
            program=build.program(node.architecture),
            arguments=("agent", "-config", CONFIG_DIR),
            environment=SAFE_ENVIRONMENT,
            files=files,
        )

    async def server_is_ready(self, api: Api) -> bool:
        """Whether a client could register now. One that is too early backs off for 15 s or more."""
        # A new leader's first act is to make a key, with which 1.11 signs each registration.
        needed = "operator/keyring/keys" if has_keyring(self._build.version) else "status/leader"
        reply = await api.request("GET", f"/v1/{needed}")
        return reply.status == HTTPStatus.OK and bool(msgspec.json.decode(reply.body))
