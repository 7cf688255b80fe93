"""From what the user typed after `--target` to a cluster. Each kind loads only when it is used."""

import re
from collections.abc import Sequence
from difflib import get_close_matches
from pathlib import Path
from typing import TYPE_CHECKING

from simoom.errors import BadInput
from simoom.targets.interface import Target, TargetSetup

if TYPE_CHECKING:
    from simoom.targets.docker.profile import Profile

MOST_SIMULATED_CLIENTS = 1000
MOST_CONTAINER_CLIENTS = 20

_NOMAD = "nomad:"
_VERSION = re.compile(r"\d+\.\d+\.\d+(-[0-9A-Za-z.]+)?", re.ASCII)


def is_simulated(target: str) -> bool:
    return target == "sim"


def is_nomad(target: str) -> bool:
    return target.startswith(_NOMAD)


def check_target(target: str, defects: Sequence[str] = (), clients: int = 1) -> None:
    if is_nomad(target):
        _check_release(target.removeprefix(_NOMAD))
        if defects:
            raise BadInput(f"defects are switches of the reference system: {target} has none")
    elif target not in ("sim", "docker"):
        raise BadInput(
            f"no target is called {target!r}. Use sim, docker, nomad:VERSION or nomad:PATH."
        )
    for defect in defects:
        _check_defect(defect)
    most = MOST_SIMULATED_CLIENTS if is_simulated(target) else MOST_CONTAINER_CLIENTS
    if clients > most:
        raise BadInput(f"{target} runs at most {most} clients, and this needs {clients}")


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
    if is_nomad(target):
        from simoom.targets.nomad.profile import NomadProfile

        return NomadProfile(target.removeprefix(_NOMAD))
    from simoom.targets.docker.reference import ReferenceProfile

    return ReferenceProfile()


def open_target(target: str, setup: TargetSetup) -> Target:
    if is_simulated(target):
        from simoom.targets.sim.target import SimTarget

        return SimTarget(setup)
    from simoom.targets.docker.target import ContainerTarget

    return ContainerTarget(setup, profile_for(target))
