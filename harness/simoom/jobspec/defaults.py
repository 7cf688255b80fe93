"""What Nomad fills in when a job is registered."""

from typing import Any

from simoom.jobspec.source import ApiJob, copy_of

SECOND = 10**9
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE

CPU_MHZ = 100
MEMORY_MB = 300
BATCH_TYPES = ("batch", "sysbatch")
SYSTEM_TYPES = ("system", "sysbatch")

_JOB: dict[str, Any] = {
    "Type": "service",
    "Priority": 50,
    "AllAtOnce": False,
    "Region": "global",
    "Namespace": "default",
}
_RESTART = {"Attempts": 2, "Interval": 30 * MINUTE, "Delay": 15 * SECOND, "Mode": "fail"}
_BATCH_RESTART = _RESTART | {"Attempts": 3, "Interval": 24 * HOUR}
_NO_RESCHEDULE = {
    "Attempts": 0,
    "Interval": 0,
    "Delay": 0,
    "DelayFunction": "",
    "MaxDelay": 0,
    "Unlimited": False,
}
_RESCHEDULE = {
    "service": _NO_RESCHEDULE
    | {"Delay": 30 * SECOND, "DelayFunction": "exponential", "MaxDelay": HOUR, "Unlimited": True},
    "batch": _NO_RESCHEDULE
    | {"Attempts": 1, "Interval": 24 * HOUR, "Delay": 5 * SECOND, "DelayFunction": "constant"},
}
_MIGRATE = {
    "MaxParallel": 1,
    "HealthCheck": "checks",
    "MinHealthyTime": 10 * SECOND,
    "HealthyDeadline": 5 * MINUTE,
}
_UPDATE = _MIGRATE | {
    "ProgressDeadline": 10 * MINUTE,
    "Stagger": 30 * SECOND,
    "Canary": 0,
    "AutoPromote": False,
    "AutoRevert": False,
}
_DISCONNECT = {"LostAfter": 0, "Replace": True, "Reconcile": "best_score"}


def with_defaults(job: ApiJob) -> ApiJob:
    """A copy with the defaults filled in, and the job's blocks merged into its groups."""
    job = {"ID": job["ID"], "Name": job["ID"], **_JOB, **copy_of(job)}
    job["Datacenters"] = job.get("Datacenters") or ["*"]
    job["Priority"] = job["Priority"] or _JOB["Priority"]
    if job["Type"] in ("service", "system") or "Update" in job:  # System jobs since 1.11.
        job["Update"] = _UPDATE | job.get("Update", {})
    for group in job.get("TaskGroups", ()):
        _fill_group(group, job)
    return job


def count_of(group: dict[str, Any]) -> int:
    least = group.get("Scaling", {}).get("Min")
    return int(group.get("Count", least if isinstance(least, int) else 1))


def _fill_group(group: dict[str, Any], job: ApiJob) -> None:
    kind = job["Type"]
    group["Count"] = count_of(group)
    restart = _BATCH_RESTART if kind in BATCH_TYPES else _RESTART
    group["RestartPolicy"] = restart | group.get("RestartPolicy", {})
    if kind in _RESCHEDULE or "Reschedule" in job or "ReschedulePolicy" in group:
        reschedule = _RESCHEDULE.get(kind, _NO_RESCHEDULE) | job.get("Reschedule", {})
        group["ReschedulePolicy"] = reschedule | group.get("ReschedulePolicy", {})
    if "Update" in job or "Update" in group:
        group["Update"] = _UPDATE | job.get("Update", {}) | group.get("Update", {})
    if kind == "service" or "Migrate" in job or "Migrate" in group:
        group["Migrate"] = _MIGRATE | job.get("Migrate", {}) | group.get("Migrate", {})
    if "Disconnect" in group:
        group["Disconnect"] = _DISCONNECT | group["Disconnect"]
    for task in group.get("Tasks", ()):
        _fill_task(task, group)


def _fill_task(task: dict[str, Any], group: dict[str, Any]) -> None:
    task.setdefault("Leader", False)
    task.setdefault("KillTimeout", 5 * SECOND)
    task.setdefault("ShutdownDelay", 0)
    task["RestartPolicy"] = group["RestartPolicy"] | task.get("RestartPolicy", {})
    resources = task.get("Resources", {})
    cpu = 0 if resources.get("Cores") else CPU_MHZ
    task["Resources"] = {"CPU": cpu, "Cores": 0, "MemoryMB": MEMORY_MB} | resources
    if "Lifecycle" in task:
        task["Lifecycle"].setdefault("Sidecar", False)
