"""What a query may ask of each subject."""

from typing import Annotated, Any, Literal

from simoom.history.records import AllocStatus, DesiredStatus, EvalStatus, JobStatus, NodeStatus
from simoom.history.records.steps import Subject
from simoom_faults.step import Alloc, Client, Node, Role

Job = Annotated[str, Role.JOB]
DeploymentStatus = Literal["running", "paused", "successful", "failed", "cancelled"]

_OF_AN_ALLOC = {"job": Job, "group": str, "alloc": Alloc, "name": str, "node": Client}
_OF_A_CLIENT = {"datacenter": str, "pool": str}

# Each subject's filters, with the type of one value.
FILTERS: dict[Subject, dict[str, Any]] = {
    "runs": {**_OF_AN_ALLOC, "task": str, "alive": bool, "exit_code": int, **_OF_A_CLIENT},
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
    "evals": {"job": Job, "status": EvalStatus, "triggered_by": str},
    "jobs": {"job": Job, "status": JobStatus},
    "deployments": {"job": Job, "status": DeploymentStatus},
}
