"""What a query may ask of each subject."""

from typing import Annotated, Any, Literal

from simoom.history.records import AllocStatus, DesiredStatus, EvalStatus, JobStatus, NodeStatus
from simoom.history.records.steps import Subject
from simoom_faults.step import Alloc, Client, Node, Role

Job = Annotated[str, Role.JOB]
DeploymentStatus = Literal["running", "paused", "successful", "failed", "cancelled"]
TaskEventType = Literal[
    "Received", "Task Setup", "Setup Failure", "Failed Validation", "Driver", "Driver Failure",
    "Started", "Terminated", "Restarting", "Not Restarting", "Restart Signaled", "Signaling",
    "Killing", "Killed", "Waiting for shutdown delay", "Skipping shutdown delay",
    "Sibling Task Failed", "Leader Task Dead", "Main Tasks Dead", "Alloc Unhealthy", "Reconnected",
    "Failed Restoring Task", "Task hook failed", "Task hook message",
]  # fmt: skip

_OF_AN_ALLOC = {"job": Job, "group": str, "alloc": Alloc, "name": str, "node": Client}
_OF_A_CLIENT = {"datacenter": str, "pool": str}

# Each subject's filters, with the type of one value.
FILTERS: dict[Subject, dict[str, Any]] = {
    "runs": {
        **_OF_AN_ALLOC,
        "task": str,
        "alive": bool,
        "exit_code": int,
        "found_mark": bool,
        **_OF_A_CLIENT,
    },
    "allocs": {
        **_OF_AN_ALLOC,
        "status": AllocStatus,
        "desired": DesiredStatus,
        "version": int,
        "replaces": Alloc,
        "canary": bool,
        "healthy": bool,
    },
    "nodes": {
        "node": Node,
        "status": NodeStatus,
        "eligible": bool,
        "draining": bool,
        "agent": Literal["up", "down"],
        "leader": bool,
        **_OF_A_CLIENT,
    },
    "evals": {"job": Job, "status": EvalStatus, "triggered_by": str, "failed_placements": bool},
    "jobs": {"job": Job, "status": JobStatus, "child": bool, "version": int},
    "deployments": {"job": Job, "status": DeploymentStatus, "version": int},
    "tasks": {
        **_OF_AN_ALLOC,
        "task": str,
        "state": Literal["pending", "running", "dead"],
        "failed": bool,
        "restarts": int,
        "event": TaskEventType,
        "exit_code": int,
    },
    "services": {"job": Job, "alloc": Alloc, "name": str, "node": Client},
}
