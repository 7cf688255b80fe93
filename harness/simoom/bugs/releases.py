"""Which Nomad releases have a bug, according to the `known` entries of its scenario."""

from functools import cache

from msgspec.structs import replace

from simoom.catalog import catalog
from simoom.checks.known import applicable
from simoom.history.records import Header, Known
from simoom.scenario.reader import read_scenario


@cache
def nomad_entries(scenario: str) -> tuple[Known, ...]:
    entries = read_scenario(catalog()[scenario]).known
    return tuple(e for e in entries if any(target.startswith("nomad:") for target in e.targets))


def is_known_on(scenario: str, header: Header) -> bool:
    """Whether the release that made a history has the bug of a catalogue scenario."""
    return bool(applicable(replace(header, known=nomad_entries(scenario), defects=())))
