"""What the server said. Each record is the whole object, written when any field here changed."""

from typing import Literal

from msgspec import Struct

from simoom.history.policy import GroupPolicy, JobType, Periodic
from simoom.history.records.base import Record

NodeStatus = Literal["initializing", "ready", "disconnected", "down"]
AllocStatus = Literal["pending", "running", "complete", "failed", "unknown", "lost"]
DesiredStatus = Literal["run", "stop", "evict"]
JobStatus = Literal["pending", "running", "dead"]
EvalStatus = Literal["pending", "blocked", "complete", "failed", "canceled"]
ObjectKind = Literal["node", "job", "alloc", "eval", "deployment", "service"]


class NodeOffer(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What a node registered."""

    cpu: int  # For allocs, so without what is reserved.
    memory: int
    cores: int = 0  # Those that a task may reserve, each of `core_mhz`.
    core_mhz: int = 0
    # Under the names that constraints use, such as `node.datacenter` and `attr.kernel.name`.
    attributes: dict[str, str] = {}
    host_volumes: tuple[str, ...] = ()


class NodeChanged(Record, frozen=True, kw_only=True, tag="node"):
    index: int
    id: str  # A machine whose data directory is wiped comes back under a new ID.
    node: str
    status: NodeStatus
    eligible: bool = True
    draining: bool = False
    offer: NodeOffer | None = None


class JobChanged(Record, frozen=True, kw_only=True, tag="job"):
    index: int
    id: str
    created: int  # Its CreateIndex: a job submitted after a purge is another job.
    version: int
    kind: JobType
    status: JobStatus
    stopped: bool = False
    stable: bool = False
    groups: tuple[GroupPolicy, ...] = ()
    priority: int | None = None
    datacenters: tuple[str, ...] = ()
    pool: str | None = None
    # A job with either of these has no allocs: its children do. A child is periodic only if it
    # was dispatched from a job that is both, and is never parameterized.
    periodic: Periodic | None = None
    parameterized: bool = False
    parent: str | None = None
    launch_time: int | None = None  # Of a periodic child: the Unix time in its ID.
    token: str | None = None  # Of a dispatched child.


class TaskEvent(Struct, frozen=True, omit_defaults=True):
    type: str  # In Nomad's words, such as `Restarting`.
    exit_code: int | None = None  # Of `Terminated`.
    signal: int = 0


class TaskReport(Struct, frozen=True, kw_only=True, omit_defaults=True):
    state: Literal["pending", "running", "dead"]
    failed: bool = False
    restarts: int = 0
    started_at: float | None = None
    finished_at: float | None = None
    events: tuple[TaskEvent, ...] = ()  # Oldest first. Nomad keeps the last ten.

    @property
    def exit_code(self) -> int | None:
        """The exit code of the last run that it reports as ended."""
        codes = (event.exit_code for event in reversed(self.events))
        return next((code for code in codes if code is not None), None)


class AllocChanged(Record, frozen=True, kw_only=True, tag="alloc"):
    index: int
    id: str
    name: str
    job: str
    job_created: int
    version: int  # Rises with an update in place.
    group: str
    node: str
    node_id: str
    desired: DesiredStatus
    status: AllocStatus
    description: str = ""  # The server's words for `desired`: for stories, never for verdicts.
    previous: str | None = None
    next: str | None = None
    eval: str | None = None
    followup_eval: str | None = None
    deployment: str | None = None
    canary: bool = False
    healthy: bool | None = None
    migrate: bool = False
    score: float | None = None  # Its node's NormScore at placement.
    tasks: dict[str, TaskReport] = {}


class EvalChanged(Record, frozen=True, kw_only=True, tag="eval"):
    index: int
    id: str
    job: str
    status: EvalStatus
    triggered_by: str
    previous: str | None = None
    wait_until: float | None = None
    unplaced_groups: tuple[str, ...] = ()  # Those for which it found no room.


class DeploymentGroup(Struct, frozen=True, kw_only=True, omit_defaults=True):
    desired_total: int = 0
    desired_canaries: int = 0
    placed: int = 0
    healthy: int = 0
    unhealthy: int = 0
    promoted: bool = False
    auto_promote: bool = False
    progress_by: float | None = None


class DeploymentChanged(Record, frozen=True, kw_only=True, tag="deployment"):
    index: int
    id: str
    job: str
    job_created: int
    version: int
    status: str  # `paused` too.
    groups: dict[str, DeploymentGroup] = {}


class ServiceChanged(Record, frozen=True, kw_only=True, tag="service"):
    """A registration with Nomad's own provider. It stands until it is `Removed`."""

    index: int
    id: str
    name: str
    job: str
    alloc: str
    node_id: str


class Restored(Record, frozen=True, kw_only=True, tag="restored"):
    """The servers went back to a snapshot. `slack` reaches back to the request.

    Next come `Removed` for what the snapshot lacks, and every object that it holds. Indexes from
    here on are raised by `offset`, so a series keeps its order, but not its rules: a version may
    fall, and an alloc that had ended may run.
    """

    write: int  # The `restore-snapshot` that brought it about.
    offset: int


class WallClock(Record, frozen=True, kw_only=True, tag="wall-clock"):
    """The Unix time at `at`, on a clock that no fault shifts. It precedes any periodic job."""

    unix: float


class Removed(Record, frozen=True, kw_only=True, tag="removed"):
    """The server no longer has it: purged, or collected."""

    kind: ObjectKind
    id: str


class Forgot(Record, frozen=True, kw_only=True, tag="forgot"):
    """It listed an older state of the object than it had shown, or one that it had removed."""

    kind: ObjectKind
    id: str
    shown: int  # The two indexes.
    listed: int


ServerChange = (
    NodeChanged | JobChanged | AllocChanged | EvalChanged | DeploymentChanged | ServiceChanged
)
