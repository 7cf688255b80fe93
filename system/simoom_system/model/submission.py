"""From a job as a client sends it, sparse and with nulls, to one with every default filled in."""

from typing import Any

import msgspec

from simoom_system.model.base import HOUR, SECOND
from simoom_system.model.job import Job
from simoom_system.model.validation import InvalidJob, problems

Fields = dict[str, Any]

_RESCHEDULE_DEFAULTS: dict[str, Fields] = {
    "service": {
        "Delay": 30 * SECOND,
        "DelayFunction": "exponential",
        "MaxDelay": HOUR,
        "Unlimited": True,
    },
    "batch": {
        "Attempts": 1,
        "Interval": 24 * HOUR,
        "Delay": 5 * SECOND,
        "DelayFunction": "constant",
    },
}
_BATCH_RESTART: Fields = {"Attempts": 3, "Interval": 24 * HOUR}
_LEGACY_DURATIONS = {
    "MaxClientDisconnect": "LostAfter",
    "StopAfterClientDisconnect": "StopOnClientAfter",
}
_SERVER_OWNED = (
    "ParentID",
    "Dispatched",
    "DispatchIdempotencyToken",
    "Payload",
    "Launched",
    "Stable",
    "Status",
    "Version",
    "SubmitTime",
    "CreateIndex",
    "ModifyIndex",
    "JobModifyIndex",
)


def read_job(submitted: object) -> Job:
    """Raises `InvalidJob`, with every reason that was found."""
    try:
        job = msgspec.convert(_filled_job(_block(submitted)), Job)
        msgspec.msgpack.encode(job)  # Agents get it in this form, which has no huge numbers.
    except (msgspec.ValidationError, OverflowError, RecursionError) as error:
        raise InvalidJob(f"invalid job: {error}") from None
    if found := list(problems(job)):
        raise InvalidJob(f"invalid job: {'; '.join(found)}")
    return job


def _block(value: object) -> Fields:
    """The fields that are set. Go clients send null or "" for the others."""
    if value is None:
        return {}
    fields = value if type(value) is dict else msgspec.convert(value, Fields)
    return {key: each for key, each in fields.items() if each is not None and each != ""}


def _blocks(value: object) -> list[Fields]:
    if value is None:
        return []
    return list(map(_block, value if type(value) is list else msgspec.convert(value, list[Any])))


def _rules(block: Fields) -> Fields:
    rules: Fields = {
        key: _blocks(block[key]) for key in ("Constraints", "Affinities", "Spreads") if key in block
    }
    for spread in rules.get("Spreads", ()):
        spread["SpreadTarget"] = _blocks(spread.get("SpreadTarget"))
    return rules


def _network(network: Fields) -> Fields:
    ports = _blocks(network.get("ReservedPorts"))
    for port in ports:
        msgspec.convert(port.get("Value"), int)
    return network | {"ReservedPorts": ports} if "ReservedPorts" in network else network


def _filled_job(job: Fields) -> Fields:
    kind = msgspec.convert(job.get("Type", "service"), str)
    filled = {key: value for key, value in job.items() if key not in _SERVER_OWNED}
    return filled | {
        "ID": job.get("ID", job.get("Name", "")),
        "Name": job.get("Name", job.get("ID", "")),
        "Priority": job.get("Priority") or 50,
        "Datacenters": job.get("Datacenters") or ["*"],
        **_rules(job),
        "Periodic": _block(job["Periodic"]) if "Periodic" in job else None,
        "ParameterizedJob": _block(job["ParameterizedJob"]) if "ParameterizedJob" in job else None,
        "TaskGroups": [_filled_group(group, job, kind) for group in _blocks(job.get("TaskGroups"))],
    }


def _filled_group(group: Fields, job: Fields, kind: str) -> Fields:
    def merged(job_key: str, group_key: str) -> Fields:
        return _block(job.get(job_key)) | _block(group.get(group_key))

    restart = _BATCH_RESTART if kind in ("batch", "sysbatch") else {}
    restart = restart | _block(group.get("RestartPolicy"))
    reschedule = None
    if kind in _RESCHEDULE_DEFAULTS:
        reschedule = _RESCHEDULE_DEFAULTS[kind] | merged("Reschedule", "ReschedulePolicy")
    return group | {
        **_rules(group),
        "Networks": [_network(each) for each in _blocks(group.get("Networks"))],
        "Volumes": {name: _block(each) for name, each in _block(group.get("Volumes")).items()},
        "RestartPolicy": restart,
        "ReschedulePolicy": reschedule,
        "Update": merged("Update", "Update") if kind in ("service", "system") else None,
        "Migrate": merged("Migrate", "Migrate") if kind == "service" else None,
        "Disconnect": _disconnect(group, reschedule or {}),
        "Tasks": [_filled_task(task, restart) for task in _blocks(group.get("Tasks"))],
    }


def _filled_task(task: Fields, group_restart: Fields) -> Fields:
    resources = _block(task.get("Resources"))
    return task | {
        **_rules(task),
        "Resources": {key: value for key, value in resources.items() if value != 0},
        "RestartPolicy": group_restart | _block(task.get("RestartPolicy")),
        "Lifecycle": _block(task.get("Lifecycle")) or None,
    }


def _disconnect(group: Fields, reschedule: Fields) -> Fields:
    """Fold the legacy group keys into the block."""

    def refuse(reason: str) -> InvalidJob:
        return InvalidJob(f"invalid job: group {group.get('Name')!r}: {reason}")

    block = _block(group.get("Disconnect"))
    for legacy, key in _LEGACY_DURATIONS.items():
        if group.get(legacy):
            if block.get(key):
                raise refuse(f"{legacy} and Disconnect.{key} are one setting; give only one")
            block[key] = group[legacy]
    if msgspec.convert(group.get("PreventRescheduleOnLost", False), bool):
        if "Disconnect" in group:
            raise refuse("prevent_reschedule_on_lost cannot stand beside a disconnect block")
        if group.get("MaxClientDisconnect") and reschedule.get("Attempts"):
            raise refuse(
                "prevent_reschedule_on_lost with max_client_disconnect needs 0 reschedule attempts"
            )
        block["Replace"] = False
    block["StopOnClientAfter"] = block.get("StopOnClientAfter") or None
    return block
