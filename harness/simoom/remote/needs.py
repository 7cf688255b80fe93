"""What a Dask worker must have of its own, because it cannot be sent with the work."""

import hashlib
import platform
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from os.path import expanduser
from pathlib import Path
from typing import Self

from simoom.engine.result import RELEASE
from simoom.scenario.model import Scenario
from simoom.scenario.steps import AddClient
from simoom.scenario.walk import walk
from simoom.targets.names import capabilities_of
from simoom_faults.agent import StartAgent

_PACKAGES = ("simoom", "simoom_system", "simoom_faults", "simoom_node")


@dataclass(frozen=True, kw_only=True)
class Needs:
    build: str
    containers: bool
    binaries: Mapping[str, str]  # The digest of each local Nomad, by its path as the user gave it.

    @classmethod
    def of(cls, targets: Iterable[str], scenarios: Iterable[Scenario] = ()) -> Self:
        kinds = {target: capabilities_of(target) for target in targets}
        releases = [t.removeprefix("nomad:") for t in kinds if kinds[t].scheduler == "nomad"]
        if releases:
            releases += [release for each in scenarios for release in _releases_in(each)]
        return cls(
            build=this_build(),
            containers=any(kind.containers for kind in kinds.values()),
            binaries={path: digest for path in releases if (digest := _digest(path))},
        )

    def mismatch(self) -> str | None:
        """Why this process would give other results than the caller, or None if it would not."""
        if this_build() != self.build:
            return f"it has {this_build()}, and the caller has {self.build}. Install the same"
        for path, digest in self.binaries.items():
            if (found := _digest(path)) != digest:
                return (
                    f"it has {'another' if found else 'no'} file at {_located(path)}. A Nomad "
                    "binary is not sent to workers: copy it to the same path on each, or name a "
                    "release, as in nomad:1.11.3"
                )
        return None


@cache
def this_build() -> str:
    """Simoom's release, a digest of its source, and Python's release.

    Installs from two commits have one release number, yet may judge a run differently.
    """
    digest = hashlib.sha256()
    for package in _PACKAGES:
        spec = find_spec(package)
        assert spec is not None
        assert spec.origin is not None
        for file in sorted(Path(spec.origin).parent.rglob("*.py")):
            digest.update(file.read_bytes().replace(b"\r\n", b"\n"))
    python = ".".join(platform.python_version_tuple()[:2])
    return f"Simoom {RELEASE} (source {digest.hexdigest()[:8]}) on Python {python}"


def _releases_in(scenario: Scenario) -> Iterator[str]:
    named = [client.release for client in scenario.cluster.client_shapes]
    for step in walk(scenario.steps):
        if isinstance(step, StartAgent):
            named.append(step.set.get("release", step.release))
        elif isinstance(step, AddClient):
            named.append(step.keys.get("release"))
    return filter(None, named)


def _located(path: str) -> Path:
    return Path(expanduser(path)).absolute()  # noqa: PTH111 (Path's own raises)


def _digest(path: str) -> str | None:
    """None if it names no file that can be read, as a published release does not."""
    from simoom.targets.docker.archives import digest_of  # Slow to load, and sim never needs it.

    try:
        return digest_of(_located(path))
    except OSError:
        return None
