"""An entry under `jobs`: a Nomad job, and what its stand-in tasks do."""

import math
from collections import defaultdict
from collections.abc import Collection, Mapping, Set
from pathlib import Path
from typing import Any, NamedTuple

from simoom.errors import BadInput
from simoom.jobspec import (
    KEEPABLE,
    ApiJob,
    JobSource,
    Override,
    TaskScript,
    adapt,
    kept_in,
    read_job,
)
from simoom.jobspec.kept import Unkeepable
from simoom.scenario.clients import Clients
from simoom.scenario.flow import flow_text
from simoom.scenario.limits import HIGHEST_EXIT_CODE
from simoom.scenario.model import ScenarioJob
from simoom.scenario.scope import Scope
from simoom.scenario.value import Value
from simoom.suggestions import quote

_ENTRY_KEYS = ("spec", "file", "vars", "task", "keep", "translate", "set_aside")
_BEHAVIOUR_KEYS = ("runs_for", "exit_code", "ignores_stop", "stops_after", "fails_to_start")


class _Entry(NamedTuple):
    value: Value
    given: dict[str, Value]
    source: JobSource
    job: ApiJob


def read_job_entry(
    value: object, folder: Path, scope: Scope, implied: Collection[str] = ()
) -> ScenarioJob:
    """Reads one job for a Python test. `implied` names blocks to keep besides its own `keep`."""
    entry = _read(Value.of(value), folder, scope, scope.clients)
    job = _adapted(entry, scope, scope.clients, implied)
    _check_keep(entry, [job, *scope.jobs.values()])
    return job


def read_jobs(
    value: Value, folder: Path, scope: Scope, clients: Clients, implied: Mapping[str, Set[str]]
) -> dict[str, ScenarioJob]:
    """Reads a scenario's `jobs`. `clients` includes those that later steps will add.

    `implied` is what the steps need kept, by label. It holds for every version of that job.
    """
    entries = {
        label: _read(entry, folder, scope, clients)
        for label, entry in value.entries("`jobs`").items()
    }
    keeps: dict[str, set[str]] = defaultdict(set)
    for label, entry in entries.items():
        keeps[entry.job["ID"]] |= implied.get(label, set())
    jobs = {
        label: _adapted(entry, scope, clients, keeps[entry.job["ID"]])
        for label, entry in entries.items()
    }
    for entry in entries.values():
        _check_keep(entry, jobs.values())
    return jobs


def _check_keep(entry: _Entry, jobs: Collection[ScenarioJob]) -> None:
    """Refuses to keep a block that no version of the job has: the run would not test it."""
    job_id = entry.job["ID"]
    for item in entry.given.get("keep", Value([])).one_or_more():
        if not any(job.id == job_id and item.written in kept_in(job.job) for job in jobs):
            raise item.refuse(f"`keep` names {item.written}, but the job {quote(job_id)} has none")


def _read(entry: Value, folder: Path, scope: Scope, clients: Clients) -> _Entry:
    given = entry.options("a job", _ENTRY_KEYS)
    source = _source(entry, given, folder)
    scope.masks.note_variable(dict(source.variables))
    return _Entry(entry, given, source, read_job(source, described=clients.are_described))


def _adapted(
    entry: _Entry, scope: Scope, clients: Clients, implied: Collection[str]
) -> ScenarioJob:
    given = entry.given
    translate = given["translate"].flag("`translate`") if "translate" in given else True
    script = _script(given.get("task", Value({})), entry.job, clients.now)
    keep = {item.choice("`keep`", KEEPABLE) for item in given.get("keep", Value([])).one_or_more()}
    keep.update(implied)
    # What is kept must be read more strictly.
    job = read_job(entry.source, clients.are_described, keep) if keep else entry.job
    try:
        adapted = adapt(job, script, scope.masks, clients.now, clients.described, keep)
    except Unkeepable as error:
        raise given.get("keep", entry.value).refuse(str(error)) from None
    except BadInput as error:
        raise entry.value.refuse(str(error)) from None
    # A written scenario holds the job as adapted, so it has to say what that left out.
    earlier = given.get("set_aside", Value([])).items("`set_aside`")
    set_aside = (*(item.text("a line of `set_aside`") for item in earlier), *adapted.set_aside)
    return ScenarioJob(adapted.job, set_aside, translate)


def _source(entry: Value, given: dict[str, Value], folder: Path) -> JobSource:
    if ("spec" in given) == ("file" in given):
        raise entry.refuse("a job needs either `spec` or `file`")
    variables = given.get("vars", Value({})).entries("`vars`")
    values = {name: _variable(value) for name, value in variables.items()}
    if spec := given.get("spec"):
        # A JSON job is valid YAML too, and so is often pasted without a `|`.
        text = spec.as_json() if isinstance(spec.data, dict) else spec.text("`spec`")
        return JobSource(text, spec.file or "spec", spec.first_line, folder, values)
    path = folder / given["file"].text("`file`")
    try:
        return JobSource.from_file(path, values)
    except BadInput as error:
        raise given["file"].refuse(str(error)) from None


def _variable(value: Value) -> object:
    if isinstance(value.data, dict):
        return {key: _variable(item) for key, item in value.data.items()}
    if isinstance(value.data, list):
        return [_variable(item) for item in value.data]
    if isinstance(value.data, bool) or value.data is None:
        return value.data
    # As a number, the version 1.10 would become 1.1. The variable's type converts the text.
    endless = isinstance(value.data, float) and not math.isfinite(value.data)
    return value.data if flow_text(value.data) == value.written and not endless else value.written


def _script(value: Value, job: ApiJob, clients: Collection[str]) -> TaskScript:
    given = value.options("`task`", (*_BEHAVIOUR_KEYS, "by_node", "by_task"))
    tasks = {task["Name"] for group in job["TaskGroups"] for task in group["Tasks"]}
    return TaskScript(
        **_behaviour(given),
        by_node=_overrides(given.get("by_node", Value({})), "`by_node`", "client", clients),
        by_task=_overrides(given.get("by_task", Value({})), "`by_task`", "task", tasks),
    )


def _overrides(value: Value, what: str, noun: str, names: Collection[str]) -> dict[str, Override]:
    return {
        value.key(name).name(noun, names): Override(
            **_behaviour(override.options(f"an entry of {what}", _BEHAVIOUR_KEYS))
        )
        for name, override in value.entries(what).items()
    }


def _behaviour(given: dict[str, Value]) -> dict[str, Any]:
    behaviour: dict[str, Any] = {}
    if runs_for := given.get("runs_for"):
        forever = runs_for.data == "forever"
        behaviour["runs_for"] = math.inf if forever else runs_for.seconds("`runs_for`")
    if exit_code := given.get("exit_code"):
        behaviour["exit_code"] = exit_code.whole_number("`exit_code`", most=HIGHEST_EXIT_CODE)
    if stops_after := given.get("stops_after"):
        behaviour["stops_after"] = stops_after.seconds("`stops_after`")
    for key in ("ignores_stop", "fails_to_start"):
        if key in given:
            behaviour[key] = given[key].flag(f"`{key}`")
    return behaviour
