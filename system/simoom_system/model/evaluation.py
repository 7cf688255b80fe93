"""An eval: a request to reconcile one job."""

from datetime import datetime
from typing import Literal

from msgspec import field

from simoom_system.model.base import ApiObject
from simoom_system.model.job import JobType

EvalStatus = Literal["pending", "blocked", "complete", "failed", "canceled"]
Trigger = Literal[
    "job-register",
    "job-deregister",
    "job-scaling",
    "periodic-job",
    "node-update",
    "node-drain",
    "alloc-stop",
    "alloc-reschedule",
    "alloc-failure",
    "queued-allocs",
    "deployment-watcher",
    "max-disconnect-timeout",
    "reconnect",
    "preemption",
    "max-plan-attempts",
]


class PlacementFailure(ApiObject, frozen=True, kw_only=True):
    nodes_evaluated: int = 0
    nodes_filtered: int = 0
    nodes_exhausted: int = 0
    coalesced_failures: int = 0  # How many more allocs of the group met the same fate.


class Evaluation(ApiObject, frozen=True, kw_only=True):
    id: str
    job_id: str
    type: JobType = "service"
    priority: int = 50
    triggered_by: Trigger
    node_id: str = ""
    deployment_id: str = ""
    status: EvalStatus = "pending"
    status_description: str = ""
    wait_until: datetime | None = None
    previous_eval: str = ""
    blocked_eval: str = ""
    failed_tg_allocs: dict[str, PlacementFailure] = field(default_factory=dict)
    create_index: int = 0
    modify_index: int = 0
    create_time: int = 0
    modify_time: int = 0

    @property
    def finished(self) -> bool:
        return self.status not in ("pending", "blocked")

    @property
    def delayed(self) -> bool:
        return self.wait_until is not None
