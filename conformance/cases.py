"""The scenarios, each with the rows that it covers and the differences that are on purpose."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec

from simoom.errors import BadInput
from simoom.explore.compare.outcome import Detail
from simoom.scenario.files import find_scenarios, scenario_name
from simoom.scenario.model import Scenario
from simoom.scenario.reader import read_scenario
from simoom.scenario.value import hint
from simoom.targets.names import capabilities_of

FOLDER = Path(__file__).parent / "scenarios"

# The reconciler's decisions, in the order in which it tries them. docs/conformance.md has each.
ROWS = (
    "job-stopped",
    "back-from-unknown",
    "already-replaced",
    "batch-outdated",
    "batch-succeeded",
    "failed-due",
    "failed-later",
    "failed-spent",
    "otherwise-terminal",
    "unknown-expired",
    "unknown",
    "disconnected",
    "held",
    "fenced",
    "lost",
    "migrating",
    "changed-tasks",
    "changed-in-place",
    "current",
    "surplus",
    "shortfall",
    "per-node",
    # Then the choice of a node, and what a server does on becoming the leader.
    "datacenters",
    "pool",
    "constraints",
    "host-volume",
    "static-port",
    "room",
    "affinity",
    "spread",
    "eviction",
    "new-leader",
)


class Sides(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """One name's chain on each side, so that a listed difference cannot hide another."""

    reference: str
    nomad: str


class Deliberate(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    why: str
    names: dict[str, Sides]


class _OwnKeys(msgspec.Struct, rename="x-{}".format):
    rows: tuple[str, ...]
    compare: tuple[Detail, ...] = ()
    deliberate: Deliberate | None = None


@dataclass(frozen=True)
class Case:
    scenario: Scenario
    rows: tuple[str, ...]
    deliberate: Deliberate | None = None
    details: tuple[Detail, ...] = ()

    def runs_on(self, target: str) -> bool:
        return self.scenario.cluster.servers == 1 or capabilities_of(target).has(
            ["several servers"]
        )

    @property
    def name(self) -> str:
        return self.scenario.name


def read_case(path: Path) -> Case:
    scenario = read_scenario(path)
    try:
        own = msgspec.yaml.decode(path.read_bytes(), type=_OwnKeys)
    except msgspec.DecodeError as error:
        raise BadInput(f"{path}: {error}") from None
    for row in own.rows:
        if row not in ROWS:
            raise BadInput(f"{path}: no row is called {row!r}. {hint(row, ROWS)}")
    for name, sides in own.deliberate.names.items() if own.deliberate else ():
        if sides.reference == sides.nomad:
            raise BadInput(f"{path}: x-deliberate gives {name} the same chain on both sides")
    return Case(scenario, own.rows, own.deliberate, own.compare)


def read_cases(names: Sequence[str] = ()) -> list[Case]:
    """With no names, all of them."""
    paths = {scenario_name(path): path for path in find_scenarios(FOLDER)}
    for name in names:
        if name not in paths:
            raise BadInput(f"no conformance scenario is called {name!r}. {hint(name, paths)}")
    return [read_case(paths[name]) for name in dict.fromkeys(names or paths)]
