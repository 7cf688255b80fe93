"""Refuses the scheduling settings that Nomad refuses."""

from collections.abc import Iterator
from typing import NamedTuple, get_args

from simoom.history.policy import JobType
from simoom.jobspec import policies
from simoom.jobspec.defaults import BATCH_TYPES, SYSTEM_TYPES, with_defaults
from simoom.jobspec.policies import Block, Faults, negatives, one_of
from simoom.jobspec.schema import GROUP, TASK
from simoom.jobspec.source import ApiJob, KeyPath
from simoom.jobspec.spelling import DURATIONS

_ANY_TYPE = get_args(JobType)
# A group's policies: the key, the block's name, its faults, and the types of job that take it.
_POLICIES = (
    ("RestartPolicy", "restart", policies.restart_faults, _ANY_TYPE),
    ("ReschedulePolicy", "reschedule", policies.reschedule_faults, ("service", *BATCH_TYPES)),
    ("Update", "update", policies.update_faults, ("service", "system")),
    ("Migrate", "migrate", policies.migrate_faults, ("service",)),
    ("Disconnect", "disconnect", policies.disconnect_faults, _ANY_TYPE),
)
_RULES = (
    ("Constraints", "constraint", policies.constraint_faults),
    ("Affinities", "affinity", policies.affinity_faults),
    ("Spreads", "spread", policies.spread_faults),
)
_HIGHEST_CONFIGURABLE_PRIORITY = 32766


class Problem(NamedTuple):
    cause: str
    # Where the value may have been set, in the order in which settings win.
    paths: tuple[KeyPath, ...]


def first_problem(job: ApiJob) -> Problem | None:
    if not job.get("ID"):
        return Problem("the job has no ID", ((),))
    return next(_job_problems(with_defaults(job)), None)


def first_placement_problem(job: ApiJob) -> Problem | None:
    """Returns the first problem in the settings that only a described cluster is sent."""
    return next(_placement_problems(job), None)


def _placement_problems(job: ApiJob) -> Iterator[Problem]:
    owners: list[tuple[str, KeyPath, Block]] = [(f"job {job['ID']!r}", (), job)]
    for index, group in enumerate(job["TaskGroups"]):
        owners.append((f"group {group['Name']!r}", ("TaskGroups", index), group))
    for owner, path, block in owners:
        for index, spread in enumerate(block.get("Spreads", ())):
            faults = policies.spread_target_faults(spread)
            yield from _at(faults, f"{owner}, spread", (*path, "Spreads", index))


def _at(faults: Faults, owner: str, *paths: KeyPath) -> Iterator[Problem]:
    for key, cause in faults:
        yield Problem(f"{owner}: {cause}", (*((*path, key) for path in paths), *paths))


def _job_problems(job: ApiJob) -> Iterator[Problem]:
    owner = f"job {job['ID']!r}"
    yield from _at(_job_faults(job), owner, ())
    yield from _name_problems(job, "TaskGroups", "group", owner, ())
    yield from _rule_problems(job, job["Type"], owner, ())
    for index, group in enumerate(job["TaskGroups"]):
        yield from _group_problems(group, job["Type"], ("TaskGroups", index))


def _job_faults(job: ApiJob) -> Faults:
    if " " in job["ID"] or "\0" in job["ID"] + job["Name"]:
        yield "ID", "a job's ID cannot contain a space or a null character"
    yield from one_of(job, "Type", "type", _ANY_TYPE)
    if not job["Name"]:
        yield "Name", "the name cannot be empty"
    if not 1 <= job["Priority"] <= _HIGHEST_CONFIGURABLE_PRIORITY:
        yield "Priority", "priority must be from 1 to 100, or to the server's job_max_priority"


def _name_problems(
    parent: Block, key: str, word: str, owner: str, path: KeyPath
) -> Iterator[Problem]:
    if not parent.get(key):
        yield Problem(f"{owner} has no {word}", (path,))
    seen = set()
    for index, child in enumerate(parent[key]):
        name, here = child.get("Name"), ((*path, key, index),)
        if not name:
            yield Problem(f"{owner} has a {word} with no name", here)
        if name in seen:
            yield Problem(f"{owner} has two {word}s called {name!r}", here)
        if "\0" in name or (word == "task" and ("/" in name or "\\" in name)):
            what = "a slash or a null character" if word == "task" else "a null character"
            yield Problem(f"{word} {name!r}: the name cannot contain {what}", here)
        seen.add(name)


def _group_problems(group: Block, kind: str, path: KeyPath) -> Iterator[Problem]:
    owner = f"group {group['Name']!r}"
    yield from _name_problems(group, "Tasks", "task", owner, path)
    yield from _rule_problems(group, kind, owner, path)
    for key, name, faults, kinds in _POLICIES:
        paths = ((*path, key), (key.removesuffix("Policy"),))
        if key in group and kind in kinds:
            yield from _at(faults(group[key]), f"{owner}, {name}", *paths)
        elif key in group:
            yield Problem(f"{owner}: a {kind} job takes no {name} block", paths)
    yield from _at(_group_faults(group, kind), owner, path)
    yield from _at(_disconnect_faults(group, kind), owner, path)
    for index, task in enumerate(group["Tasks"]):
        yield from _task_problems(task, group, kind, (*path, "Tasks", index))


def _group_faults(group: Block, kind: str) -> Faults:
    yield from negatives(group, GROUP)
    if kind == "system" and group["Count"] > 1:
        yield "Count", "count cannot be above 1 in a system job"
    if "MaxRunDuration" in group and kind not in BATCH_TYPES:
        yield "MaxRunDuration", "max_run_duration can only be set in batch and sysbatch jobs"
    if sum(task["Leader"] for task in group["Tasks"]) > 1:
        yield "Tasks", "only one task can be the leader"


def _disconnect_faults(group: Block, kind: str) -> Faults:
    block = group.get("Disconnect", {})
    used = []
    for setting in DURATIONS:
        if block.get(setting.api) and setting.legacy_api in group:
            yield setting.legacy_api, f"{setting.legacy_hcl} cannot be set with {setting.hcl}"
        if block.get(setting.api):
            used.append(("Disconnect", setting.hcl))
        elif group.get(setting.legacy_api):
            used.append((setting.legacy_api, setting.legacy_hcl))
    if len(used) == 2:
        yield used[1][0], f"{used[0][1]} and {used[1][1]} cannot both be set"
    for key, name in used:
        if kind in SYSTEM_TYPES and name.startswith("stop"):
            yield key, f"{name} can only be set in service and batch jobs"
    if group.get(key := "PreventRescheduleOnLost"):
        if block:
            yield key, "prevent_reschedule_on_lost cannot be set with a disconnect block"
        if group.get("MaxClientDisconnect") and group.get("ReschedulePolicy", {}).get("Attempts"):
            cause = "prevent_reschedule_on_lost with max_client_disconnect"
            yield key, f"{cause} needs reschedule attempts to be 0"


def _task_problems(task: Block, group: Block, kind: str, path: KeyPath) -> Iterator[Problem]:
    owner = f"task {task['Name']!r}"
    yield from _at(negatives(task, TASK), owner, path)
    if 0 < group.get("Update", {}).get("ProgressDeadline", 0) < task["KillTimeout"]:
        cause = f"{owner}: kill_timeout cannot be longer than the update's progress_deadline"
        yield Problem(cause, ((*path, "KillTimeout"),))
    restart = policies.task_restart_faults(task["RestartPolicy"])
    yield from _at(restart, f"{owner}, restart", (*path, "RestartPolicy"))
    yield from _at(policies.resource_faults(task["Resources"]), owner, (*path, "Resources"))
    if "Lifecycle" in task:
        hook = one_of(task["Lifecycle"], "Hook", "hook", ("prestart", "poststart", "poststop"))
        yield from _at(hook, f"{owner}, lifecycle", (*path, "Lifecycle"))
    yield from _rule_problems(task, kind, owner, path)
    for index, rule in enumerate(task.get("Constraints", ())):
        if rule["Operand"].startswith("distinct_"):
            cause = f"{owner}: {rule['Operand']} belongs on a job or a group"
            yield Problem(cause, ((*path, "Constraints", index),))


def _rule_problems(block: Block, kind: str, owner: str, path: KeyPath) -> Iterator[Problem]:
    for key, name, faults in _RULES:
        for index, rule in enumerate(block.get(key, ())):
            here = (*path, key, index)
            if kind == "system" and key != "Constraints":
                yield Problem(f"{owner}: a system job takes no {name} block", (here,))
            yield from _at(faults(rule), f"{owner}, {name}", here)
