"""An alloc: one copy of a task group on one node, for life."""

from datetime import datetime
from typing import Literal

from msgspec import field

from simoom_system.model.base import ApiObject
from simoom_system.model.job import Job, TaskGroup

ClientStatus = Literal["pending", "running", "complete", "failed", "unknown", "lost"]
DesiredStatus = Literal["run", "stop", "evict"]

# How far a reconnect has come. While it is `away` or `reported`, an agent does not restart a
# task that it found dead at restore. `restarting` lets it, with the replacement still running.
Reconnect = Literal["none", "away", "reported", "restarting"]

TaskEventType = Literal[
    "Received",
    "Started",
    "Driver Failure",
    "Terminated",
    "Restart Signaled",
    "Restarting",
    "Not Restarting",
    "Sibling Task Failed",
    "Leader Task Dead",
    "Main Tasks Dead",
    "Killing",
    "Killed",
]

_ENDED = ("complete", "failed", "lost")


class TaskEvent(ApiObject, frozen=True, kw_only=True, omit_defaults=True):
    type: TaskEventType
    time: int
    exit_code: int = 0
    signal: int = 0


class TaskState(ApiObject, frozen=True, kw_only=True):
    state: Literal["pending", "running", "dead"] = "pending"
    failed: bool = False
    restarts: int = 0
    started_at: datetime | None = None  # Of its latest process.
    finished_at: datetime | None = None
    succeeded: bool = False  # It exited 0 by itself; nobody had asked it to stop.
    events: tuple[TaskEvent, ...] = ()


class DeploymentStatus(ApiObject, frozen=True, kw_only=True):
    healthy: bool | None = None
    canary: bool = False


class DesiredTransition(ApiObject, frozen=True, kw_only=True):
    migrate: bool = False
    migrate_disable_placement: bool = False  # Batch work cut short by a drain is not replaced.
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
    job_version: int = 0
    job_create_index: int = 0  # A job submitted after a purge is another job.
    task_group: str
    eval_id: str = ""
    desired_status: DesiredStatus = "run"
    desired_description: str = ""
    desired_transition: DesiredTransition = DesiredTransition()
    client_status: ClientStatus = "pending"
    task_states: dict[str, TaskState] = field(default_factory=dict)
    deployment_id: str = ""
    deployment_status: DeploymentStatus | None = None
    previous_allocation: str = ""
    next_allocation: str = ""
    preempted_allocations: tuple[str, ...] = ()  # It starts once they have ended.
    preempted_by_allocation: str = ""
    followup_eval_id: str = ""
    reschedule_tracker: RescheduleTracker | None = None
    metrics: Metrics = Metrics()
    reconnect: Reconnect = "none"
    lived_through: bool = True  # What the agent has said of it since it was marked `unknown`.
    waits_for: str = ""  # The predecessor that must end before it starts.
    restored: bool = False  # From a snapshot, so its agent may have been told to stop it since.
    # Moments in nanoseconds, 0 for none. They are kept here rather than in the follow-up eval, so
    # that every eval comes to the same decision.
    failed_at: int = 0  # Or when it was stopped to be rescheduled.
    replace_at: int = 0  # When a failed or `unknown` alloc is owed its replacement.
    expires_at: int = 0  # When an `unknown` alloc becomes `lost`.
    fenced_until: int = 0  # When `stop_on_client_after` has surely ended a `lost` alloc.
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
        return self.client_status in _ENDED

    @property
    def terminal(self) -> bool:
        return self.desired_status != "run" or self.client_status in _ENDED

    @property
    def spec(self) -> Job:
        assert self.job is not None, "only a stored or published alloc lacks its job"
        return self.job

    @property
    def group(self) -> TaskGroup:
        group = self.spec.group(self.task_group)
        assert group is not None, "an alloc carries the version of the job that it runs"
        return group

    @property
    def canary(self) -> bool:
        return self.deployment_status is not None and self.deployment_status.canary

    @property
    def healthy(self) -> bool | None:
        return self.deployment_status.healthy if self.deployment_status else None

    @property
    def away(self) -> bool:
        """Whether it was marked `unknown`, and its reconnect has not been settled yet."""
        return self.reconnect in ("away", "reported")

    @property
    def stopped_to_reschedule(self) -> bool:
        flags = self.desired_transition
        return flags.migrate and flags.reschedule and self.spec.type == "batch"

    @property
    def holds_up_successor(self) -> bool:
        may_run = self.client_status in ("pending", "running") and not self.away
        return may_run or self.fenced_until > 0

    @property
    def succeeded(self) -> bool:
        """Whether its leader task, or else every main task, exited 0 by itself."""
        if self.client_status != "complete":
            return False
        tasks = self.group.tasks
        deciding = [task for task in tasks if task.leader] or self.group.main_tasks
        return all(self.task_states.get(task.name, TaskState()).succeeded for task in deciding)
