"""From a scenario's `task` key to each stand-in's script, and back."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import msgspec

from simoom.history.policy import Behaviour, Script
from simoom.jobspec.defaults import BATCH_TYPES
from simoom.jobspec.source import ApiJob

STAND_IN = "/opt/simoom/bin/stand-in"
NO_SUCH_COMMAND = "/opt/simoom/bin/fails-to-start"
COMMANDS = (STAND_IN, NO_SUCH_COMMAND)
SETTINGS = ("runs_for", "exit_code", "ignores_stop", "stops_after", "fails_to_start")
_ONE_SHOT_SECONDS = 1.0

_Settings = dict[str, Any]


@dataclass(frozen=True)
class Override:
    """None leaves a setting as it is."""

    runs_for: float | None = None  # Seconds, or `math.inf`.
    exit_code: int | None = None
    ignores_stop: bool | None = None
    stops_after: float | None = None
    fails_to_start: bool | None = None

    def settings(self) -> _Settings:
        return {key: value for key in SETTINGS if (value := getattr(self, key)) is not None}


@dataclass(frozen=True)
class TaskScript(Override):
    """`by_task` wins over the plain settings, and `by_node` over both."""

    by_node: Mapping[str, Override] = field(default_factory=dict)
    by_task: Mapping[str, Override] = field(default_factory=dict)


def script_argument(
    script: TaskScript, job_type: str, task: Mapping[str, Any], *, marks: bool = False
) -> str:
    """The stand-in's first argument. Scripts that mean the same give the same text."""
    own = script.by_task.get(task["Name"], Override())
    settings = _defaults(job_type, task) | script.settings() | own.settings()
    usually = _behaviour(settings)
    by_node = {
        node: behaviour
        for node in sorted(script.by_node)
        if (behaviour := _behaviour(settings | script.by_node[node].settings())) != usually
    }
    return msgspec.json.encode(Script(usually=usually, by_node=by_node, marks=marks)).decode()


def command_for(argument: str) -> str:
    """Returns the stand-in's command: a missing one if the task must fail to start."""
    return NO_SUCH_COMMAND if _failures_to_start(argument) == {True} else STAND_IN


def fails_to_start_on_some_nodes(job: ApiJob) -> bool:
    """Whether a task fails to start on some nodes only, which takes a simulated driver."""
    tasks = (task for group in job["TaskGroups"] for task in group["Tasks"])
    return any(len(_failures_to_start(task["Config"]["args"][0])) > 1 for task in tasks)


def _failures_to_start(argument: str) -> set[bool]:
    script = msgspec.json.decode(argument, type=Script)
    return {behaviour.fails_to_start for behaviour in (script.usually, *script.by_node.values())}


def script_of(job: ApiJob) -> TaskScript:
    """A short script that gives an adapted job's tasks the behaviour that they have."""
    tasks = [task for group in job["TaskGroups"] for task in group["Tasks"]]
    scripts = [msgspec.json.decode(task["Config"]["args"][0], type=Script) for task in tasks]
    usual = [_settings(script.usually) for script in scripts]
    changes = [
        _difference(settings, _defaults(job["Type"], task))
        for task, settings in zip(tasks, usual, strict=True)
    ]
    shared = {
        key: usual[0][key]
        for key in SETTINGS
        if any(key in change for change in changes)
        and all(settings[key] == usual[0][key] for settings in usual)
    }
    by_task = [
        (task["Name"], _difference(change, shared))
        for task, change in zip(tasks, changes, strict=True)
    ]
    by_node = [
        (node, _difference(_settings(behaviour), settings))
        for script, settings in zip(scripts, usual, strict=True)
        for node, behaviour in script.by_node.items()
    ]
    return TaskScript(**shared, by_node=_merged(by_node), by_task=_merged(by_task))


def _defaults(job_type: str, task: Mapping[str, Any]) -> _Settings:
    lifecycle = task.get("Lifecycle")
    # A sidecar is restarted whenever it exits, even in a batch job.
    ends = not lifecycle.get("Sidecar") if lifecycle else job_type in BATCH_TYPES
    return _settings(Behaviour(runs_for=_ONE_SHOT_SECONDS if ends else None))


def _behaviour(settings: _Settings) -> Behaviour:
    seconds = float(settings["runs_for"])
    return Behaviour(
        runs_for=None if math.isinf(seconds) else round(seconds, 9),
        exit_code=settings["exit_code"],
        ignores_stop=settings["ignores_stop"],
        # msgspec leaves out a float only if it is the very object that is the default.
        stops_after=round(float(settings["stops_after"]), 9) or Behaviour().stops_after,
        fails_to_start=settings["fails_to_start"],
    )


def _settings(behaviour: Behaviour) -> _Settings:
    seconds = math.inf if behaviour.runs_for is None else behaviour.runs_for
    return msgspec.structs.asdict(behaviour) | {"runs_for": seconds}


def _difference(settings: _Settings, base: _Settings) -> _Settings:
    return {key: value for key, value in settings.items() if base.get(key) != value}


def _merged(changes: Sequence[tuple[str, _Settings]]) -> dict[str, Override]:
    merged: dict[str, _Settings] = {}
    for name, change in changes:
        merged.setdefault(name, {}).update(change)
    return {name: Override(**change) for name, change in merged.items() if change}
