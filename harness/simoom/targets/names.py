"""From what the user typed after `--target` to a cluster. Each kind loads only when it is used."""

import re
from collections.abc import Sequence
from difflib import get_close_matches
from pathlib import Path
from typing import TYPE_CHECKING

from simoom.errors import BadInput
from simoom.targets.capabilities import (
    DOCKER,
    NOMAD,
    REFERENCE_SPELLINGS,
    SIM,
    Capabilities,
    Spelling,
)
from simoom.targets.interface import Target, TargetSetup

if TYPE_CHECKING:
    from simoom.targets.docker.profile import Profile

_NOMAD = "nomad:"
_VERSION = re.compile(r"\d+\.\d+\.\d+(-[0-9A-Za-z.]+)?", re.ASCII)


def capabilities_of(target: str) -> Capabilities:
    """From the name alone. Raises `BadInput` if no target is called so."""
    if target.startswith(_NOMAD):
        return NOMAD
    for kind in (SIM, DOCKER):
        if target == kind.name:
            return kind
    raise BadInput(f"no target is called {target!r}. Use sim, docker, nomad:VERSION or nomad:PATH.")


def spellings_of_target(target: str) -> frozenset[Spelling]:
    """The disconnect settings that it obeys. For `nomad:PATH` this looks into the binary."""
    if capabilities_of(target) is NOMAD:
        return profile_for(target).spellings
    return REFERENCE_SPELLINGS


def check_target(
    target: str, defects: Sequence[str] = (), clients: int = 1, servers: int = 1
) -> None:
    capabilities = capabilities_of(target)
    if capabilities is NOMAD:
        _check_release(target.removeprefix(_NOMAD))
    if defects and "defect switches" not in capabilities.features:
        raise BadInput(f"defects are switches of the reference system: {target} has none")
    for defect in defects:
        _check_defect(defect)
    if clients > (most := capabilities.most_clients - (servers - 1)):
        beside = f" beside {servers} servers" if servers > 1 else ""
        raise BadInput(f"{target} runs at most {most} clients{beside}, and this needs {clients}")


def _check_release(release: str) -> None:
    if not _VERSION.fullmatch(release) and not Path(release).expanduser().is_file():
        raise BadInput(f"nomad:{release} names neither a version, such as 1.11.3, nor a file")


def _check_defect(name: str) -> None:
    from simoom.targets.defects import DEFECTS

    if name not in DEFECTS:
        close = get_close_matches(name.lower(), DEFECTS, n=1)
        hint = f"Did you mean {close[0]!r}?" if close else "See `simoom list defects`."
        raise BadInput(f"no defect is called {name!r}. {hint}")


def profile_for(target: str) -> "Profile":
    if capabilities_of(target) is NOMAD:
        from simoom.targets.nomad.profile import NomadProfile

        return NomadProfile(target.removeprefix(_NOMAD))
    from simoom.targets.docker.reference import ReferenceProfile

    return ReferenceProfile()


def open_target(target: str, setup: TargetSetup) -> Target:
    if capabilities_of(target) is SIM:
        from simoom.targets.sim.target import SimTarget

        return SimTarget(setup)
    from simoom.targets.docker.target import ContainerTarget

    return ContainerTarget(setup, profile_for(target))
