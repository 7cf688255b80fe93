"""Objects as the API shows them: with the fields that Nomad's Go client takes for granted."""

from typing import Any

from msgspec import Raw, json, to_builtins
from msgspec.structs import replace

from simoom_system.model.alloc import Allocation
from simoom_system.model.deployment import Deployment
from simoom_system.model.evaluation import Evaluation
from simoom_system.model.job import Job, Resources, TaskGroup
from simoom_system.model.node import Node
from simoom_system.scheduler.fleet import size_of
from simoom_system.server.state import State

View = dict[str, Any]

_encode = json.Encoder().encode
_NAMESPACE = {"Namespace": "default"}
_SUMMARY_COLUMNS = {
    "pending": "Starting",
    "running": "Running",
    "complete": "Complete",
    "failed": "Failed",
    "lost": "Lost",
    "unknown": "Unknown",
}


def plain(value: Evaluation | Deployment) -> Raw:
    return _extended(value, b'"Namespace":"default"')


def job(value: Job) -> View:
    view: View = to_builtins(value)
    for group in view["TaskGroups"]:
        group["EphemeralDisk"] = {"Sticky": False, "Migrate": False, "SizeMB": 0}
        for task in group["Tasks"]:
            task["Resources"] = _with_disk(task["Resources"])
    padding = {"Region": "global", "StatusDescription": ""}
    return view | padding | _NAMESPACE


def job_stub(state: State, value: Job) -> View:
    view = job(replace(value, task_groups=()))
    del view["TaskGroups"], view["Payload"]
    return view | {
        "Periodic": value.periodic is not None,
        "ParameterizedJob": value.takes_dispatches,
        "JobSummary": job_summary(state, value),
    }


def job_summary(state: State, value: Job) -> View:
    blocked = state.blocked_evals.get(value.id)
    unplaced = blocked.failed_tg_allocs if blocked else {}
    summary = {
        group.name: {
            "Queued": unplaced[group.name].coalesced_failures + 1 if group.name in unplaced else 0,
            **dict.fromkeys(_SUMMARY_COLUMNS.values(), 0),
        }
        for group in value.task_groups
    }
    for each in state.allocs_by_job.of(value.id):
        if each.job_create_index == value.create_index and each.task_group in summary:
            summary[each.task_group][_SUMMARY_COLUMNS[each.client_status]] += 1
    children = {"Pending": 0, "Running": 0, "Dead": 0}
    for child in state.children.of(value.id):
        children[child.status.capitalize()] += 1
    return {
        "JobID": value.id,
        "Summary": summary,
        "Children": children,
        "CreateIndex": value.create_index,
        "ModifyIndex": value.modify_index,
        **_NAMESPACE,
    }


def scale_status(state: State, value: Job) -> View:
    live = [each for each in state.allocs_by_job.of(value.id) if not each.terminal]

    def counts(group: TaskGroup) -> View:
        own = [each for each in live if each.task_group == group.name]
        return {
            "Desired": group.count,
            "Placed": len(own),
            "Running": sum(each.client_status == "running" for each in own),
            "Healthy": sum(each.healthy is True for each in own),
            "Unhealthy": sum(each.healthy is False for each in own),
        }

    return {
        "JobID": value.id,
        "JobCreateIndex": value.create_index,
        "JobModifyIndex": value.modify_index,
        "JobStopped": value.stop,
        "TaskGroups": {group.name: counts(group) for group in value.task_groups},
        **_NAMESPACE,
    }


def alloc_stub(value: Allocation) -> Raw:
    members = b'"JobType":"%b","Namespace":"default"' % value.spec.type.encode()
    return _extended(replace(value, job=None), members)


def alloc(value: Allocation) -> View:
    size = size_of(value.group)
    tasks = {task.name: task.resources for task in value.group.tasks}
    return {
        **to_builtins(replace(value, job=None)),
        **_NAMESPACE,
        "JobType": value.spec.type,
        "Job": job(value.spec),
        "Resources": _with_disk({"CPU": size.cpu, "MemoryMB": size.memory}),
        "TaskResources": {name: _with_disk(to_builtins(each)) for name, each in tasks.items()},
        "AllocatedResources": {
            "Tasks": {name: _shares(each) for name, each in tasks.items()},
            "Shared": {"DiskMB": 0},
        },
    }


def node(value: Node) -> View:
    reserved = value.reserved_resources
    return {
        **to_builtins(value),
        "Drain": value.drain_strategy is not None,
        "Resources": _with_disk(to_builtins(value.resources)),
        "NodeResources": _shares(value.resources) | {"Disk": {"DiskMB": 0}},
        "Reserved": _with_disk(
            {"CPU": reserved.cpu.cpu_shares, "MemoryMB": reserved.memory.memory_mb}
        ),
        "ReservedResources": to_builtins(reserved) | {"Disk": {"DiskMB": 0}},
    }


def _extended(value: object, members: bytes) -> Raw:
    """Returns its JSON with more members at the end, which spares lists a dict for each item."""
    return Raw(b"%b,%b}" % (_encode(value)[:-1], members))


def _with_disk(resources: View) -> View:
    return resources | {"DiskMB": 0, "Cores": 0, "MemoryMaxMB": 0}


def _shares(resources: Resources) -> View:
    return {"Cpu": {"CpuShares": resources.cpu}, "Memory": {"MemoryMB": resources.memory_mb}}
