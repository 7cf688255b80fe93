"""Candidates with fewer or plainer jobs, the boldest first."""

from collections.abc import Iterator
from copy import deepcopy
from dataclasses import replace
from itertools import product
from typing import Any

from simoom.engine.result import RunResult
from simoom.errors import BadInput
from simoom.explore.simpler_steps import fewer_by, lower
from simoom.jobspec import ApiJob, Masks, TaskScript, adapt, kept_in, script_of
from simoom.jobspec.defaults import SECOND
from simoom.jobspec.script import SETTINGS
from simoom.jobspec.source import KeyPath
from simoom.jobspec.validate import first_problem
from simoom.scenario.clients import described_clients
from simoom.scenario.model import Scenario
from simoom.scenario.steps import Sleep, Submit, Wait
from simoom.scenario.walk import all_clients
from simoom_faults.tasks import KillTask

_ESSENTIAL = ("ID", "Name", "Type", "Datacenters", "Driver", "Config", "Count", "ParameterizedJob")
_PARTS = ("TaskGroups", "Tasks")
_POLICIES = ("Disconnect", "Update", "ReschedulePolicy", "RestartPolicy", "Periodic")
_ROUND_DURATIONS = (10 * SECOND, 60 * SECOND, 600 * SECOND)
_SHORT_LIVES_SECONDS = (1.0, 5.0, 12.0)
_TIME_TO_FAIL_SECONDS = 120.0
_GONE = object()


def half_the_jobs(scenario: Scenario, _: RunResult) -> Iterator[Scenario]:
    """The versions of one job stay together."""
    ids = list(dict.fromkeys(job.id for job in scenario.jobs.values()))
    for kept in (ids[: len(ids) // 2], ids[len(ids) // 2 :]):
        yield replace(scenario, jobs={k: job for k, job in scenario.jobs.items() if job.id in kept})


def fewer_jobs(scenario: Scenario, _: RunResult) -> Iterator[Scenario]:
    for label in scenario.jobs:
        yield replace(scenario, jobs={k: job for k, job in scenario.jobs.items() if k != label})


def bare_jobs(scenario: Scenario, _: RunResult) -> Iterator[Scenario]:
    """Strips a job of all policies, or all but one, which is all that most failures need."""
    for label, entry in scenario.jobs.items():
        for needed in (None, *_POLICIES):
            bare = _bare(entry.job, needed)
            yield from _with_job(scenario, label, bare, script_of(entry.job))


def _bare(block: dict[str, Any], needed: str | None) -> dict[str, Any]:
    kept = {key: block[key] for key in (*_ESSENTIAL, "Lifecycle", needed) if key and key in block}
    parts = {key: [_bare(part, needed) for part in block[key]] for key in _PARTS if key in block}
    return kept | parts


def smaller_jobs(scenario: Scenario, _: RunResult) -> Iterator[Scenario]:
    for label, entry in scenario.jobs.items():
        for path, value in _size_edits(entry.job, ()):
            yield from _with_job(scenario, label, _edited(entry.job, path, value))


def plainer_jobs(scenario: Scenario, _: RunResult) -> Iterator[Scenario]:
    for label, entry in scenario.jobs.items():
        for script in _plainer_scripts(script_of(entry.job)):
            yield from _with_job(scenario, label, entry.job, script)
        for path, value in _setting_edits(entry.job, ()):
            yield from _with_job(scenario, label, _edited(entry.job, path, value))


def fewer_attempts(scenario: Scenario, result: RunResult) -> Iterator[Scenario]:
    """Allows fewer restarts or reschedules, and drops the steps that only used them up."""
    for label, entry in scenario.jobs.items():
        for path, value in _attempt_edits(entry.job):
            for edited in _with_job(scenario, label, _edited(entry.job, path, value)):
                for size in (4, 3, 2):
                    yield from fewer_by(size, edited, result)


def _attempt_edits(job: ApiJob) -> Iterator[tuple[KeyPath, object]]:
    for index, group in enumerate(job["TaskGroups"]):
        if group.get("RestartPolicy", {}).get("Attempts") != 0:
            yield ("TaskGroups", index, "RestartPolicy"), {"Attempts": 0}
        for attempts in lower(group.get("ReschedulePolicy", {}).get("Attempts", 0), least=1):
            yield ("TaskGroups", index, "ReschedulePolicy", "Attempts"), attempts


def failing_by_script(scenario: Scenario, _: RunResult) -> Iterator[Scenario]:
    """Lets a task fail by itself, and drops the steps that found and killed it."""
    killed = {step.alloc for step in scenario.steps if isinstance(step, KillTask)}
    kept = [
        replace(step, wait=False) if isinstance(step, Submit) else step  # It is never healthy.
        for step in scenario.steps
        if not isinstance(step, KillTask) and not (isinstance(step, Wait) and step.label in killed)
    ]
    if len(kept) + 1 >= len(scenario.steps):
        return
    without_kills = replace(scenario, steps=(*kept, Sleep(_TIME_TO_FAIL_SECONDS)))
    for (label, entry), seconds in product(scenario.jobs.items(), _SHORT_LIVES_SECONDS):
        yield from _with_job(
            without_kills, label, entry.job, TaskScript(runs_for=seconds, exit_code=1)
        )


def fitted_to_the_clients(scenario: Scenario) -> Scenario | None:
    """Adapts each job to the clients that are left. Returns None if one no longer fits them."""
    clients = all_clients(scenario)
    for label, entry in scenario.jobs.items():
        script = script_of(entry.job)
        by_node = {node: each for node, each in script.by_node.items() if node in clients}
        fitted = _with_job(scenario, label, entry.job, replace(script, by_node=by_node))
        if (adapted := next(fitted, None)) is None:
            return None
        scenario = adapted
    return scenario


def _with_job(
    scenario: Scenario, label: str, job: ApiJob, script: TaskScript | None = None
) -> Iterator[Scenario]:
    """Yields the scenario with that job, or nothing if Nomad would refuse the job."""
    if first_problem(job) is not None:
        return
    clients, described = all_clients(scenario), described_clients(scenario)
    try:
        script = script or script_of(job)
        adapted = adapt(job, script, Masks(), clients, described, kept_in(job)).job
    except BadInput:  # Such as for a pool that no client is in any more.
        return
    entry = replace(scenario.jobs[label], job=adapted)
    yield replace(scenario, jobs={**scenario.jobs, label: entry})


def _size_edits(block: dict[str, Any], path: KeyPath) -> Iterator[tuple[KeyPath, object]]:
    for count in lower(block.get("Count", 0), least=1):
        yield (*path, "Count"), count
    for key in _PARTS:
        parts = block.get(key, ())
        if len(parts) > 1:
            yield from (((*path, key, index), _GONE) for index in reversed(range(len(parts))))
        for index, part in enumerate(parts):
            yield from _size_edits(part, (*path, key, index))


def _setting_edits(block: dict[str, Any], path: KeyPath) -> Iterator[tuple[KeyPath, object]]:
    for key, value in block.items():
        here = (*path, key)
        if key in _PARTS:
            for index, part in enumerate(value):
                yield from _setting_edits(part, (*here, index))
        elif key == "Datacenters":
            yield from ((here, fewer) for fewer in (["*"], *([each] for each in value)))
        elif key not in _ESSENTIAL:
            yield here, _GONE
            if isinstance(value, list):
                yield from _list_edits(value, here)
            elif isinstance(value, dict) and key != "Lifecycle":
                yield from _setting_edits(value, here)
            elif isinstance(value, int):  # Only a duration is this large.
                yield from ((here, shorter) for shorter in _ROUND_DURATIONS if shorter < value)


def _list_edits(items: list[Any], path: KeyPath) -> Iterator[tuple[KeyPath, object]]:
    """Yields the removal of each item, also from lists within, such as a network's ports."""
    for index, item in enumerate(items):
        if len(items) > 1:
            yield (*path, index), _GONE
        for key, value in item.items() if isinstance(item, dict) else ():
            if isinstance(value, list):
                yield (*path, index, key), _GONE
                yield from _list_edits(value, (*path, index, key))


def _edited(job: ApiJob, path: KeyPath, value: object) -> ApiJob:
    edited = deepcopy(job)
    holder: Any = edited
    for key in path[:-1]:
        holder = holder[key]
    if value is _GONE:
        del holder[path[-1]]
    else:
        holder[path[-1]] = value
    return edited


def _plainer_scripts(script: TaskScript) -> Iterator[TaskScript]:
    yield TaskScript()
    for setting in SETTINGS:
        unset: dict[str, Any] = {setting: None}
        yield replace(script, **unset)
    for node in script.by_node:
        yield replace(script, by_node={k: v for k, v in script.by_node.items() if k != node})
    for task in script.by_task:
        yield replace(script, by_task={k: v for k, v in script.by_task.items() if k != task})
