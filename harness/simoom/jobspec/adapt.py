"""Makes a user's job safe to run.

The adapted job is built up from the scheduling fields, not cut down from the user's job, so a
setting that this module has never heard of cannot reach a cluster.

Adapting is idempotent, which is what lets a saved scenario replay exactly: masks and origins are
tokens, a token masks to itself, and every other rewrite ends in a form that it leaves alone.
"""

import json
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

from simoom.errors import BadInput
from simoom.history.records import ClientShape
from simoom.jobspec import placement
from simoom.jobspec.defaults import CPU_MHZ, MEMORY_MB, count_of
from simoom.jobspec.described import Described, host_volumes, spread, static_ports
from simoom.jobspec.keeper import Keeper
from simoom.jobspec.kept import NO_LOGS, fit_logs_to_disks
from simoom.jobspec.masks import Masks, is_token
from simoom.jobspec.schema import GROUP, JOB, RESCHEDULE, RESOURCES, TASK
from simoom.jobspec.script import COMMANDS, TaskScript, command_for, script_argument
from simoom.jobspec.set_aside import SetAside, with_remedy, words_for
from simoom.jobspec.shapes import Shape
from simoom.jobspec.source import ApiJob, copy_of
from simoom.suggestions import did_you_mean

# The origin of a raw_exec task that had nothing to replace.
PLAIN = "plain"

_MHZ_PER_CORE = 1000
_MOST_CORES = 65535
_HIGHEST_PRIORITY = 100  # Unless a server is configured to allow more.
# A change to any of these replaces a job's allocs, so it must change the stand-in too.
_TASK_ORIGIN = ("Driver", "Config", "User", "Templates", "Artifacts", "Vault", "VolumeMounts")
_GROUP_ORIGIN = ("Networks", "Volumes", "EphemeralDisk")
# With a mask for its value, one of these would break the stand-in or change who it thinks it is.
_STAND_IN_ENVIRONMENT = re.compile(r"(NOMAD_|SIMOOM_|PYTHON|LD_).*|PATH", re.DOTALL)

_REPLACED = ("Driver", "Config", "Datacenters", "Env", "Meta")
_REMAINDERS = {
    "Networks": "networks, but for their static ports",
    "Volumes": "volumes, but for the sources of host volumes",
}
_USUAL = {"Region": "global", "Namespace": "default", "NodePool": "default"}

_Block = dict[str, Any]


@dataclass(frozen=True)
class AdaptedJob:
    job: ApiJob
    set_aside: tuple[str, ...]


def adapt(
    job: ApiJob,
    task: TaskScript,
    masks: Masks,
    machines: Collection[str] = (),
    described: Collection[ClientShape] = (),
    keep: Collection[str] = (),
) -> AdaptedJob:
    """Returns the job with stand-in tasks. `machines` names clients besides client-1 and so on.

    On a described cluster, `described` holds every shape that a client takes, and the job's
    placement settings are kept. `keep` names more blocks that must reach the cluster.
    """
    names = [each["Name"] for group in job["TaskGroups"] for each in group["Tasks"]]
    for name in task.by_task:
        if name not in names:
            raise BadInput(
                f"by_task: job {job['ID']!r} has no task called {name!r}{did_you_mean(name, names)}"
            )
    masks.reserve(json.dumps(job))
    cluster = Described(described) if described else None
    aside = SetAside(masks)
    keeper = Keeper(job["ID"], keep, masks, aside)
    adapter = _Adapter(job.get("Type", "service"), task, masks, machines, cluster, keeper, aside)
    adapted = adapter.job(job)
    keeper.require_services()
    return AdaptedJob(adapted, aside.remarks(job["ID"]))


def with_overrides(job: ApiJob, count: int | None, env: Mapping[str, str]) -> ApiJob:
    """A copy with every group's count set, and masked `env` merged into every task."""
    job = copy_of(job)
    for group in job["TaskGroups"]:
        if count is not None:
            group["Count"] = count
        for task in group["Tasks"] if env else ():
            task["Env"] = task.get("Env", {}) | _without_reserved_names(env)
    fit_logs_to_disks(job)
    return job


def _without_reserved_names(env: Mapping[str, str]) -> dict[str, str]:
    return {
        f"JOB_{key}" if _STAND_IN_ENVIRONMENT.fullmatch(key) else key: value
        for key, value in env.items()
    }


class _Adapter:
    def __init__(
        self,
        job_type: str,
        script: TaskScript,
        masks: Masks,
        machines: Collection[str],
        described: Described | None,
        keeper: Keeper,
        aside: SetAside,
    ) -> None:
        self._described = described
        self._job_type = job_type
        self._script = script
        self._masks = masks
        self._machines = machines
        self._keeper = keeper
        self._set_aside = aside.add

    def job(self, job: ApiJob) -> ApiJob:
        owner = f"job {job['ID']}"
        adapted = {"ID": job["ID"], "Name": job["ID"], "Type": self._job_type}
        where = self._described.datacenters_and_pool(job) if self._described else {}
        own = self._keeper.of_job(job, owner)
        adapted |= self._level(_without(job, [*where, *own]), JOB, owner) | own
        if not where and job.get("Datacenters") not in (None, ["*"], ["dc1"]):
            self._set_aside("datacenters (it runs in dc1)", owner, job["Datacenters"])
        if not adapted.get("Priority"):
            adapted.pop("Priority", None)
        elif adapted["Priority"] > _HIGHEST_PRIORITY:
            self._set_aside(
                f"the priority (it runs at {_HIGHEST_PRIORITY})", owner, job["Priority"]
            )
            adapted["Priority"] = _HIGHEST_PRIORITY
        groups = [self._group(group) for group in job["TaskGroups"]]
        return adapted | {"Datacenters": ["dc1"], **where, "TaskGroups": groups}

    def _group(self, group: _Block) -> _Block:
        needs: _Block = {}
        if self._described:
            needs = {"Volumes": host_volumes(group), "Networks": static_ports(group)}
            needs = placement.only(needs, *needs)
        owner, count = f"group {group['Name']}", count_of(group)
        own = self._keeper.of_group(group, owner)
        group = _without(group, [*own, *(key for key in needs if needs[key] == group[key])])
        adapted = self._level(group, GROUP, owner, partly_kept=needs) | needs | own
        tasks = [self._task(task, group, "EphemeralDisk" in own) for task in group["Tasks"]]
        return {"Name": group["Name"], "Count": count, **adapted, "Tasks": tasks}

    def _task(self, task: _Block, group: _Block, marks: bool) -> _Block:
        owner = f"task {task['Name']}"
        own = self._keeper.services(task, owner, group["Name"], task["Name"])
        if task.get("LogConfig") == NO_LOGS:  # Nomad then spares the task a process.
            own = {**own, "LogConfig": NO_LOGS}
        arguments = [
            script_argument(self._script, self._job_type, task, marks=marks),
            self._origin(task, group, owner),
        ]
        adapted = {
            "Name": task["Name"],
            "Driver": "raw_exec",
            "Config": {"command": command_for(arguments[0]), "args": arguments},
            **self._level(_without(task, own), TASK, owner),
            **own,
            "Resources": self._resources(task.get("Resources", {}), owner),
        }
        if self._described and (rule := self._described.driver_rule(task)):
            adapted.setdefault("Constraints", []).append(rule)
        if task.get("Env"):
            adapted["Env"] = self._masked(_without_reserved_names(task["Env"]))
        return adapted

    def _origin(self, task: _Block, group: _Block, owner: str) -> str:
        own = {key: task[key] for key in _TASK_ORIGIN if task.get(key)}
        own |= {key: group[key] for key in _GROUP_ORIGIN if group.get(key)}
        if own.get("Driver") == "raw_exec":
            del own["Driver"]
        if not own:
            return PLAIN
        if list(own) == ["Config"] and (origin := _saved_origin(own["Config"])):
            return origin
        if "Driver" in own or "Config" in own:
            self._set_aside("the driver and its config (a stand-in runs instead)", owner, None)
        return self._masks.mask(json.dumps(own, sort_keys=True))

    def _resources(self, resources: _Block, owner: str) -> _Block:
        kept = self._scheduling(resources, RESOURCES, owner)
        memory = {"MemoryMB": kept.get("MemoryMB", MEMORY_MB)}
        if cores := kept.get("Cores"):
            if "cores" in self._keeper.keep:
                return {"Cores": cores, **memory}
            what = with_remedy(f"reserved cores (each counts as {_MHZ_PER_CORE} MHz)", "Cores")
            self._set_aside(what, owner, cores)
            kept["CPU"] = min(cores, _MOST_CORES) * _MHZ_PER_CORE
        return {"CPU": kept.get("CPU", CPU_MHZ), **memory}

    def _level(
        self, block: _Block, shape: Shape, owner: str, partly_kept: Collection[str] = ()
    ) -> _Block:
        """Adapts the settings that a job, a group and a task have in common."""
        adapted = self._scheduling(_without(block, partly_kept), shape, owner)
        for key in partly_kept:
            if key in block:
                self._set_aside(_REMAINDERS[key], owner, None)
        for key, word in (("Constraints", "constraint"), ("Affinities", "affinity")):
            for rule in block.get(key, ()):
                if portable := self._rule(rule, owner):
                    adapted.setdefault(key, []).append(portable)
                else:
                    self._set_aside(f"the {word} {placement.describe_rule(rule)}", owner, rule)
        for rule in block.get("Spreads", ()):
            if portable := spread(rule) if self._described else placement.portable_spread(rule):
                adapted.setdefault("Spreads", []).append(portable)
            else:
                self._set_aside(f"the spread {placement.describe_rule(rule)}", owner, rule)
        if block.get("Meta"):
            adapted["Meta"] = self._masked(block["Meta"])
        return adapted

    def _rule(self, rule: _Block, owner: str) -> _Block | None:
        if self._described:
            return self._described.rule(rule, owner)
        return placement.portable_rule(rule, self._machines)

    def _scheduling(self, block: _Block, shape: Shape, owner: str) -> _Block:
        """The block's strict fields, apart from its lists."""
        kept: _Block = {}
        for field in shape.fields:
            if field.api not in block or field.api in _REPLACED:
                continue
            value = block[field.api]
            # Nomad accepts a reschedule block on a sysbatch job, which it never moves.
            if not field.strict or (field.kind is RESCHEDULE and self._job_type == "sysbatch"):
                if (value or value == {}) and value != _USUAL.get(field.api):
                    what = words_for(field, value)
                    in_origin = shape in (TASK, GROUP) and field.api in _TASK_ORIGIN + _GROUP_ORIGIN
                    self._set_aside(what, owner, None if in_origin else value)
            elif not isinstance(field.kind, Shape):
                kept[field.api] = value
            elif field.form == "one" and field.kind is not RESOURCES:
                kept[field.api] = self._scheduling(value, field.kind, owner)
        if kept.get("HealthCheck") in ("checks", "manual"):
            self._set_aside(
                "health checks (running tasks count as healthy)", owner, kept["HealthCheck"]
            )
            kept["HealthCheck"] = "task_states"
        return kept

    def _masked(self, values: Mapping[str, str]) -> dict[str, str]:
        return {key: self._masks.mask(values[key]) for key in sorted(values)}


def _without(block: _Block, keys: Collection[str]) -> _Block:
    return {key: value for key, value in block.items() if key not in keys} if keys else block


def _saved_origin(config: object) -> str | None:
    """The origin in the config of an adapted task, as it is sent or as it is saved."""
    match config:
        case {"origin": str(origin), **rest} if not rest:
            pass
        case {"command": command, "args": [_, str(origin)]} if command in COMMANDS:
            pass
        case _:
            return None
    return origin if origin == PLAIN or is_token(origin) else None
