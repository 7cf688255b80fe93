"""A placement needs a vacancy in its job, and a node that may take it."""

from collections.abc import Iterator

from simoom.checks.built_in.placement.nodes import misplacements
from simoom.checks.built_in.placement.preferences import ignored_preferences
from simoom.checks.built_in.placement.vacancies import unwanted_placements
from simoom.checks.findings import Finding
from simoom.checks.gaps import Gaps
from simoom.history.history import History


def placement(history: History) -> Iterator[Finding]:
    """An alloc is placed only where it may run and fits, and evicted only to make room."""
    yield from misplacements(history)
    for job in history.jobs:
        yield from unwanted_placements(history, job)
        yield from ignored_preferences(history, job)
    yield from history.view(Gaps).in_server()
