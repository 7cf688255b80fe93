"""The parts of Nomad's API objects that the history keeps. Go writes null for what is empty."""

from datetime import datetime
from typing import Any, Literal

from msgspec import Struct

from simoom.history import records
from simoom.history.policy import JobType


class Listed(Struct, kw_only=True):
    ID: str
    ModifyIndex: int


class Node(Listed, kw_only=True):
    Name: str
    Status: records.NodeStatus
    SchedulingEligibility: str = "eligible"
    DrainStrategy: dict[str, Any] | None = None


class Job(Listed, kw_only=True):
    CreateIndex: int
    Version: int
    Type: JobType
    Status: records.JobStatus
    Stop: bool = False
    Stable: bool = False
    Meta: dict[str, str] | None = None
    Constraints: list[dict[str, Any]] | None = None
    TaskGroups: list[dict[str, Any]]


class JobVersion(Struct):
    CreateIndex: int
    Version: int


class TaskState(Struct):
    State: Literal["pending", "running", "dead"]
    Failed: bool = False
    Restarts: int = 0
    StartedAt: datetime | None = None
    FinishedAt: datetime | None = None


class Health(Struct):
    Healthy: bool | None = None
    Canary: bool = False


class Transition(Struct):
    Migrate: bool | None = None


class NodeScore(Struct):
    NodeID: str
    NormScore: float


class Placement(Struct):
    ScoreMetaData: list[NodeScore] | None = None


class Allocation(Listed, kw_only=True):
    Name: str
    NodeID: str
    NodeName: str
    JobID: str
    Job: JobVersion | None = None
    TaskGroup: str
    EvalID: str = ""
    DesiredStatus: records.DesiredStatus
    DesiredDescription: str = ""
    DesiredTransition: Transition | None = None
    ClientStatus: records.AllocStatus
    TaskStates: dict[str, TaskState] | None = None
    DeploymentID: str = ""
    DeploymentStatus: Health | None = None
    PreviousAllocation: str = ""
    NextAllocation: str = ""
    FollowupEvalID: str = ""
    Metrics: Placement | None = None
    AllocModifyIndex: int = 0


class Evaluation(Listed, kw_only=True):
    JobID: str = ""
    Status: records.EvalStatus
    TriggeredBy: str
    PreviousEval: str = ""
    WaitUntil: datetime | None = None
    FailedTGAllocs: dict[str, Any] | None = None


class DeploymentState(Struct):
    DesiredTotal: int = 0
    DesiredCanaries: int = 0
    PlacedAllocs: int = 0
    HealthyAllocs: int = 0
    UnhealthyAllocs: int = 0
    Promoted: bool = False
    AutoPromote: bool = False
    RequireProgressBy: datetime | None = None


class Deployment(Listed, kw_only=True):
    JobID: str
    JobCreateIndex: int
    JobVersion: int
    Status: str
    TaskGroups: dict[str, DeploymentState] | None = None


ApiObject = Node | Job | Allocation | Evaluation | Deployment


class Payload(Struct, rename="pascal"):
    node: Node | None = None
    job: Job | None = None
    allocation: Allocation | None = None
    evaluation: Evaluation | None = None
    deployment: Deployment | None = None

    @property
    def content(self) -> ApiObject | None:
        return self.allocation or self.evaluation or self.deployment or self.node or self.job


class Event(Struct, rename="pascal"):
    type: str
    payload: Payload


class EventBatch(Struct, rename="pascal"):
    """One write. The stream's keep-alive is an empty one."""

    index: int = 0
    events: list[Event] | None = None
