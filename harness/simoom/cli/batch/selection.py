"""Which scenario files the arguments of a command mean."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from simoom.catalog import catalog
from simoom.cli.options import DEFAULT_OUT
from simoom.errors import BadInput
from simoom.scenario.files import find_scenarios, scenario_name
from simoom.scenario.value import hint


@dataclass(frozen=True)
class Picked:
    path: Path
    by_name: bool  # False if it was found in a folder, or is part of the whole catalogue.


def select(arguments: Sequence[str], out: Path) -> list[Picked]:
    """Return each file once, in the order given. With no arguments, return the catalogue."""
    if not arguments:
        return [Picked(path, by_name=False) for path in catalog().values()]
    chosen: dict[str, Picked] = {}
    for argument in arguments:
        for picked in _files_for(argument, out):
            identity = os.path.realpath(picked.path)
            if picked.by_name or identity not in chosen:
                chosen[identity] = picked
    return list(chosen.values())


def _files_for(argument: str, out: Path) -> list[Picked]:
    # Unlike Path's, these tests take an empty or overlong name for one that does not exist.
    if os.path.isdir(argument):  # noqa: PTH112
        # Results hold copies of the scenarios that made them.
        folder = Path(argument)
        found = list(find_scenarios(folder, leave_out=[out, DEFAULT_OUT, folder / DEFAULT_OUT]))
        if not found:
            raise BadInput(f"{argument}: there is no *.chaos.yaml file in this folder")
        return [Picked(path, by_name=False) for path in found]
    if os.path.lexists(argument):
        return [Picked(Path(argument), by_name=True)]
    entries = catalog()
    name = scenario_name(Path(argument))
    if argument in entries:
        return [Picked(entries[argument], by_name=True)]
    advice = hint(name, entries, "See `simoom list scenarios`.")
    raise BadInput(f"{argument}: no such file, folder or catalogue entry. {advice}")
