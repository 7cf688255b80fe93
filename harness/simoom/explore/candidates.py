"""What every candidate of a shrink has to be, whatever edit made it."""

import tempfile
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from simoom.checks.expect import EXPECT
from simoom.checks.findings import Check
from simoom.engine.result import RunResult
from simoom.errors import BadInput
from simoom.explore.failure import Symptom
from simoom.explore.references import names_in, without_dangling_references
from simoom.explore.simpler_jobs import fitted_to_the_clients
from simoom.scenario.model import Scenario
from simoom.scenario.steps import Expect, Never, Sleep, Submit, Watch
from simoom.scenario.walk import walk
from simoom.scenario.writer import write_scenario
from simoom_faults.step import Role

# Yields edits of a scenario, given a run of it.
Pass = Callable[[Scenario, RunResult], Iterator[Scenario]]

SHORT_ENOUGH_STEPS = 8
_LEAST_RECORDS_ALLOWED = 2000


def size_of(scenario: Scenario) -> tuple[float, ...]:
    """The smaller of two scenarios has the smaller size."""
    shape, steps = scenario.cluster, list(walk(scenario.steps))
    counts = (group["Count"] for each in scenario.jobs.values() for group in each.job["TaskGroups"])
    return (
        len(steps),
        len(scenario.jobs),
        shape.servers,
        shape.clients,
        sum(counts),
        scenario.skip_unmet,
        sum("name" in step.query.filters for step in steps if isinstance(step, Watch)),
        sum(step.duration for step in steps if isinstance(step, Sleep)),
        len(repr(scenario)),
    )


def outline_of(scenario: Scenario) -> str:
    """Equal for candidates that differ only in the length of their sleeps."""
    steps = tuple(Sleep(0.0) if isinstance(step, Sleep) else step for step in scenario.steps)
    return repr(replace(scenario, steps=steps, skip_unmet=False))


def most_records_after(failing: RunResult) -> int:
    """An edit can set off a storm of evals, and no such candidate is worth waiting for."""
    return _LEAST_RECORDS_ALLOWED + 2 * len(failing.history.records)


def made_valid(edited: Scenario, original: Scenario, symptom: Symptom) -> Scenario | None:
    """Without what the edit left dangling. None if that leaves nothing worth running."""
    candidate = fitted_to_the_clients(without_dangling_references(edited))
    if candidate is None or not candidate.steps:
        return None
    if symptom.kind.check == EXPECT and not _unsubmitted(candidate) <= _unsubmitted(original):
        return None
    return candidate


def reads_back(candidate: Scenario, checks: Mapping[str, Check]) -> bool:
    """Whether its file would be accepted, and mean the same."""
    from simoom.scenario.reader import read_scenario  # Slow to load.

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "candidate.chaos.yaml")
        path.write_text(write_scenario(candidate), encoding="utf-8")
        try:
            read = read_scenario(path, checks)
        except BadInput:
            return False
    return replace(read, name=candidate.name, path=candidate.path) == candidate


def _unsubmitted(scenario: Scenario) -> set[str]:
    """The jobs that a claim speaks of before any step has submitted them."""
    submitted: set[str] = set()
    missing: set[str] = set()
    for step in walk(scenario.steps):
        if isinstance(step, Submit):
            submitted.add(step.job)
        elif isinstance(step, Expect | Never):
            missing |= {name for role, name in names_in(step) if role is Role.JOB} - submitted
    return missing
