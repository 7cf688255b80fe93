"""How to launch a scheduler in a node's container. Nothing here touches Docker."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal, Protocol

from simoom.history.records import ClientShape
from simoom.targets.capabilities import Capabilities, Spelling
from simoom.targets.interface import Api, TargetSetup
from simoom.targets.tools.download import Architecture
from simoom_faults.machine import StateFormat
from simoom_node import layout

Role = Literal["server", "client"]

# What every node offers. The scheduler runs as a user without privileges, who owns these folders.
DATA_DIR = f"{layout.HOME}/{layout.DATA}"  # Outlasts a power cut; `wipe` empties it.
CONFIG_DIR = f"{layout.HOME}/{layout.CONFIG}"
VOLUMES_DIR = f"{layout.HOME}/{layout.VOLUMES}"
CRASH_FILE = f"{layout.HOME}/{layout.CRASH}"  # `POINT SKIP`, while a crash is armed.
HTTP_PORT = 4646  # Listen on 0.0.0.0. `wiring` has the other ports.


@dataclass(frozen=True, kw_only=True)
class NodeSpec:
    """The machine to launch on, and what its agent is to be."""

    name: str  # Also its hostname.
    architecture: Architecture
    client: ClientShape | None = None  # None on a server.
    # The run's, until a `start_agent` step gives this machine others.
    defects: tuple[str, ...] = ()
    # What the client's keys or a `start_agent` step asked for. None is the profile's own.
    release: str | None = None

    @property
    def role(self) -> Role:
        return "client" if self.client else "server"

    def changed(
        self, defects: Sequence[str] | None, release: str | None, keys: Mapping[str, Any]
    ) -> "NodeSpec":
        return replace(
            self,
            client=self.client and self.client.changed(keys),
            defects=self.defects if defects is None else tuple(defects),
            release=release or keys.get("release") or self.release,
        )


@dataclass(frozen=True, kw_only=True)
class Launch:
    # A name is looked up in the image. A `Path` is a Linux binary on this computer, which is
    # copied to the engine once and shared by all containers.
    program: str | Path
    arguments: tuple[str, ...]
    environment: Mapping[str, str] = field(default_factory=dict)
    # The whole of CONFIG_DIR, as text by file name, written before each start.
    files: Mapping[str, str] = field(default_factory=dict)


class Profile(Protocol):
    @property
    def capabilities(self) -> Capabilities: ...

    @property
    def nomad_version(self) -> str | None:
        """None for the reference system."""

    @property
    def spellings(self) -> frozenset[Spelling]: ...

    @property
    def state_format(self) -> StateFormat: ...

    @property
    def alloc_dir(self) -> str:
        """Below DATA_DIR: the folder that holds one folder for each alloc."""

    def state_path(self, role: Role) -> str:
        """Below DATA_DIR: the state DB."""

    def launch(self, setup: TargetSetup, node: NodeSpec) -> Launch:
        """Called in a worker thread, so it may download. May raise any `SimoomError`."""

    async def server_is_ready(self, api: Api) -> bool:
        """Whether a client that started now would be let in. `ConnectionError` means not yet."""
