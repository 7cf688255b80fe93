"""Which Nomad releases have a bug, according to the `known` entries of its scenario."""

from functools import cache

from simoom.catalog import catalog
from simoom.checks.known import names_release
from simoom.history.records import Known


@cache
def nomad_entries(scenario: str) -> tuple[Known, ...]:
    from simoom.scenario.reader import read_scenario  # Slow to load.

    entries = read_scenario(catalog()[scenario]).known
    return tuple(e for e in entries if any(target.startswith("nomad:") for target in e.targets))


def entries_for(scenario: str, version: str) -> list[Known]:
    """The entries that name that version of Nomad. With none, it is not known to have the bug."""
    return [
        entry
        for entry in nomad_entries(scenario)
        if any(names_release(target, version) for target in entry.targets)
    ]
