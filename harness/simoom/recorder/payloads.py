"""The parts of Nomad's API objects that the history keeps.

A field that the history cannot do without has no default. `| None` marks where a null is usual,
which only makes it quicker to read: `decoding` takes one anywhere.
"""

from datetime import datetime
from typing import Any, Literal

from msgspec import Raw, Struct

from simoom.history import records
from simoom.recorder.job_payloads import JobSpec

DeploymentStatus = Literal[
    "initializing", "pending", "running", "paused", "blocked", "unblocking",
    "successful", "failed", "cancelled",
]  # fmt: skip


class Present(Struct):
    """An object of which it only matters that it is there."""


class Listed(Struct, kw_only=True):
    ID: str
    ModifyIndex: int
    CreateIndex: int = 0


class ListedWithStatus(Listed, kw_only=True):
    Status: str = ""
    ClientStatus: str = ""  # An alloc's.


Stubs: Any = list[Listed] | None
StatusStubs: Any = list[ListedWithStatus] | None


class CpuShare(Struct):
    CpuShares: int = 0
    ReservableCpuCores: list[int] | None = None
    TotalCpuCores: int = 0


class MemoryShare(Struct):
    MemoryMB: int = 0


class NodeShares(Struct):
    Cpu: CpuShare | None = None
    Memory: MemoryShare | None = None


class NodeSize(Struct):
    """The older spelling, which the reference system keeps."""

    CPU: int = 0
    MemoryMB: int = 0


class Node(Listed, kw_only=True):
    Name: str
    Status: records.NodeStatus
    SchedulingEligibility: Literal["eligible", "ineligible"] = "eligible"
    DrainStrategy: Present | None = None
    Datacenter: str = ""
    NodePool: str = ""
    NodeClass: str = ""
    Attributes: dict[str, str] | None = None
    Meta: dict[str, str] | None = None
    HostVolumes: dict[str, Present] | None = None
    NodeResources: NodeShares | None = None
    ReservedResources: NodeShares | None = None
    Resources: NodeSize | None = None


class Job(JobSpec, kw_only=True):
    TaskGroups: Raw  # type: ignore[assignment]  # Left for `job_policy`, which caches it.
    ID: str
    ModifyIndex: int
    CreateIndex: int
    Version: int
    Status: records.JobStatus
    Stop: bool = False
    Stable: bool = False
    ParentID: str = ""
    DispatchIdempotencyToken: str = ""


class VersionId(Struct, order=True):
    """One version of one job."""

    CreateIndex: int
    Version: int


class TaskEvent(Struct):
    Type: str
    ExitCode: int = 0
    Signal: int = 0


class TaskState(Struct):
    State: Literal["", "pending", "running", "dead"]
    Failed: bool = False
    Restarts: int = 0
    StartedAt: datetime | None = None
    FinishedAt: datetime | None = None
    Events: list[TaskEvent] | None = None


class Health(Struct):
    Healthy: bool | None = None
    Canary: bool = False


class Transition(Struct):
    Migrate: bool | None = None


class NodeScore(Struct):
    NodeID: str = ""
    NormScore: float | None = None


class Placement(Struct):
    ScoreMetaData: list[NodeScore] | None = None


class Allocation(Listed, kw_only=True):
    Name: str
    NodeID: str
    NodeName: str
    JobID: str
    Job: VersionId | None = None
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
    # The reference system gives these two where Nomad gives no `Job`.
    JobCreateIndex: int = 0
    JobVersion: int = 0


class Evaluation(Listed, kw_only=True):
    JobID: str = ""
    Status: records.EvalStatus
    TriggeredBy: str
    PreviousEval: str = ""
    WaitUntil: datetime | None = None
    FailedTGAllocs: dict[str, Present] | None = None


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
    Status: DeploymentStatus
    TaskGroups: dict[str, DeploymentState] | None = None


class Service(Listed, kw_only=True):
    ServiceName: str
    JobID: str
    AllocID: str
    NodeID: str


class ServiceName(Struct):
    ServiceName: str


class Namespace(Struct):
    Services: list[ServiceName] | None = None


Namespaces: Any = list[Namespace] | None
Registrations: Any = list[Service] | None

ApiObject = Node | Job | Allocation | Evaluation | Deployment | Service


class Payload(Struct, rename="pascal"):
    node: Node | None = None
    job: Job | None = None
    allocation: Allocation | None = None
    evaluation: Evaluation | None = None
    deployment: Deployment | None = None
    service: Service | None = None

    @property
    def content(self) -> ApiObject | None:
        of_work = self.allocation or self.evaluation or self.deployment
        return of_work or self.node or self.job or self.service


class Event(Struct, rename="pascal"):
    type: str
    payload: Payload


class EventBatch(Struct, rename="pascal"):
    """One write. The stream's keep-alive is an empty one."""

    index: int = 0
    events: list[Event] | None = None

    def __post_init__(self) -> None:
        if bool(self.index) != bool(self.events):
            raise ValueError("a write has both an index and events")
