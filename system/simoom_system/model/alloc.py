"""An alloc: one copy of a task group on one node, for life."""

from datetime import datetime
from typing import Literal

from simoom_system.model.base import ApiObject
from simoom_system.model.job import Job

ClientStatus = Literal["pending", "running", "complete", "failed", "unknown", "lost"]
DesiredStatus = Literal["run", "stop", "evict"]

# How far a reconnect has come. While it is `away` or `reported`, an agent does not restart a
# task that it found dead at restore. `restarting` lets it, with the replacement still running.
Reconnect = Literal["none", "away", "reported", "restarting"]


class TaskState(ApiObject, frozen=True, kw_only=True):
    state: Literal["pending", "running", "dead"] = "pending"
    failed: bool = False
    restarts: int = 0
    started_at: datetime | None = None  # Of its latest process.
    finished_at: datetime | None = None
    succeeded: bool = False  # It exited 0 by itself; nobody had asked it to stop.


class DeploymentStatus(ApiObject, frozen=True, kw_only=True):
    healthy: bool | None = None
    canary: bool = False


class DesiredTransition(ApiObject, frozen=True, kw_only=True):
    migrate: bool = False
    reschedule: bool = False


class RescheduleEvent(ApiObject, frozen=True, kw_only=True):
    reschedule_time: int
    prev_alloc_id: str
    prev_node_id: str
    delay: int


class RescheduleTracker(ApiObject, frozen=True, kw_only=True):
    events: tuple[RescheduleEvent, ...] = ()


class NodeScore(ApiObject, frozen=True, kw_only=True):
    node_id: str
    norm_score: float


class Metrics(ApiObject, frozen=True, kw_only=True):
    score_meta_data: tuple[NodeScore, ...] = ()


class Allocation(ApiObject, frozen=True, kw_only=True):
    id: str
    name: str
    node_id: str
    node_name: str
    job_id: str
    job: Job | None = None  # The version that it runs. Left out of events, as Nomad does.
    task_group: str
    eval_id: str = ""
    desired_status: DesiredStatus = "run"
    desired_description: str = ""
    desired_transition: DesiredTransition = DesiredTransition()
    client_status: ClientStatus = "pending"
    task_states: dict[str, TaskState] = {}
    deployment_id: str = ""
    deployment_status: DeploymentStatus | None = None
    previous_allocation: str = ""
    next_allocation: str = ""
    followup_eval_id: str = ""
    reschedule_tracker: RescheduleTracker | None = None
    metrics: Metrics = Metrics()
    reconnect: Reconnect = "none"
    create_index: int = 0
    modify_index: int = 0
    alloc_modify_index: int = 0
    create_time: int = 0
    modify_time: int = 0

    @property
    def server_terminal(self) -> bool:
        return self.desired_status != "run"

    @property
    def client_terminal(self) -> bool:
        return self.client_status in ("complete", "failed", "lost")

    @property
    def terminal(self) -> bool:
        return self.server_terminal or self.client_terminal
