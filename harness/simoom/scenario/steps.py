"""The operator and control steps. Faults, which are steps too, live in `simoom_faults`."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Annotated, Any, ClassVar, Literal

from simoom.history.records.steps import Query as Query
from simoom.history.records.steps import Subject as Subject
from simoom.scenario.filters import FILTERS as FILTERS
from simoom.scenario.filters import Job as Job
from simoom_faults.step import Alloc, Client, ClientKeys, Node, Positive, Role, Seconds, Step

# A NODE may be one of these, which the engine resolves when the step starts.
LEADER = "leader"
FOLLOWER = "follower"

Via = Node | None  # Whom the operator asks, if not a server that is in touch with a majority.


@dataclass(frozen=True)
class Submit(Step):
    """Submit a job, or submit it again to update it."""

    keyword: ClassVar[str] = "submit"
    job: Job
    count: int | None = None
    env: Mapping[str, str] | None = None
    wait: bool = True
    within: Seconds = 300.0
    via: Via = None


@dataclass(frozen=True)
class StopJob(Step):
    """Stop a job, and with `purge` delete it."""

    keyword: ClassVar[str] = "stop_job"
    job: Job
    purge: bool = False
    via: Via = None


@dataclass(frozen=True)
class Promote(Step):
    """Promote the canaries of a job's deployment."""

    keyword: ClassVar[str] = "promote"
    job: Job
    via: Via = None


@dataclass(frozen=True)
class Evaluate(Step):
    """Force an evaluation of a job."""

    keyword: ClassVar[str] = "evaluate"
    job: Job
    via: Via = None


@dataclass(frozen=True)
class StopAlloc(Step):
    """Ask the server to stop an alloc and place it anew."""

    keyword: ClassVar[str] = "stop_alloc"
    alloc: Alloc
    via: Via = None


@dataclass(frozen=True)
class Dispatch(Step):
    """Dispatch a parameterized job, once or several times at the same moment."""

    keyword: ClassVar[str] = "dispatch"
    job: Job
    token: str | None = None
    at_once: Positive = 1
    meta: Mapping[str, str] | None = None
    via: Via = None


@dataclass(frozen=True)
class Launch(Step):
    """Force a launch of a periodic job."""

    keyword: ClassVar[str] = "launch"
    job: Job
    via: Via = None


@dataclass(frozen=True)
class Scale(Step):
    """Set the count of a job's group."""

    keyword: ClassVar[str] = "scale"
    job: Job
    group: str | None = None  # Its only one, unless given.
    count: int = field(kw_only=True)
    via: Via = None


@dataclass(frozen=True)
class Revert(Step):
    """Make an earlier version of a job its newest."""

    keyword: ClassVar[str] = "revert"
    job: Job
    version: int
    via: Via = None


@dataclass(frozen=True)
class PauseDeployment(Step):
    """Pause a job's newest deployment."""

    keyword: ClassVar[str] = "pause_deployment"
    job: Job
    via: Via = None


@dataclass(frozen=True)
class ResumeDeployment(Step):
    """Resume a job's newest deployment."""

    keyword: ClassVar[str] = "resume_deployment"
    job: Job
    via: Via = None


@dataclass(frozen=True)
class FailDeployment(Step):
    """Fail a job's newest deployment."""

    keyword: ClassVar[str] = "fail_deployment"
    job: Job
    via: Via = None


@dataclass(frozen=True)
class RestartAlloc(Step):
    """Restart an alloc's running tasks, or one of them, in place."""

    keyword: ClassVar[str] = "restart_alloc"
    alloc: Alloc
    task: str | None = None
    via: Via = None


@dataclass(frozen=True)
class Drain(Step):
    """Move a node's allocs elsewhere."""

    keyword: ClassVar[str] = "drain"
    node: Client
    deadline: Seconds = 3600.0
    force: bool = False
    ignore_system: bool = False
    via: Via = None


@dataclass(frozen=True)
class Cordon(Step):
    """Make a node ineligible for new allocs."""

    keyword: ClassVar[str] = "cordon"
    node: Client
    via: Via = None


@dataclass(frozen=True)
class Uncordon(Step):
    """Make a node eligible again, and cancel its drain."""

    keyword: ClassVar[str] = "uncordon"
    node: Client
    via: Via = None


@dataclass(frozen=True)
class Gc(Step):
    """Collect garbage on the servers or on a client."""

    keyword: ClassVar[str] = "gc"
    node: Node


@dataclass(frozen=True)
class SaveSnapshot(Step):
    """Save the servers' state."""

    keyword: ClassVar[str] = "save_snapshot"
    name: str = "snapshot"
    via: Via = None


@dataclass(frozen=True)
class RestoreSnapshot(Step):
    """Return the servers to the state that was last saved under that name."""

    keyword: ClassVar[str] = "restore_snapshot"
    name: str = "snapshot"
    via: Via = None


@dataclass(frozen=True)
class Api(Step):
    """Make any other call to the HTTP API of one of the cluster's agents."""

    keyword: ClassVar[str] = "api"
    path: str
    method: Literal["GET", "PUT", "POST", "DELETE"] = "GET"
    body: Any = field(default=None, hash=False)  # Plain data, sent as JSON.
    node: Node | None = None  # The leader, unless given.
    status: int | None = None  # A claim on the reply.


@dataclass(frozen=True)
class AddClient(Step):
    """Join a new client to the cluster."""

    keyword: ClassVar[str] = "add_client"
    name: Annotated[str, Role.NEW_CLIENT]
    keys: ClientKeys = field(default_factory=dict, hash=False)  # In a file, beside `name`.


@dataclass(frozen=True)
class RemoveClient(Step):
    """Cut a client's power for good."""

    keyword: ClassVar[str] = "remove_client"
    node: Client


@dataclass(frozen=True)
class Sleep(Step):
    """Let time pass."""

    keyword: ClassVar[str] = "sleep"
    duration: Seconds


@dataclass(frozen=True)
class Settle(Step):
    """Wait until nothing changes and nothing is about to."""

    keyword: ClassVar[str] = "settle"
    quiet: Seconds = 5.0
    horizon: Seconds = 60.0
    within: Seconds = 300.0


@dataclass(frozen=True)
class Together(Step):
    """Run steps at the same time; a list inside runs in order."""

    keyword: ClassVar[str] = "together"
    steps: tuple[tuple[Step, ...], ...]


@dataclass(frozen=True)
class Repeat(Step):
    """Run steps several times over."""

    keyword: ClassVar[str] = "repeat"
    times: int
    steps: tuple[Step, ...]


@dataclass(frozen=True)
class Watch(Step):
    """In a file the query's keys stand beside `within`, `for` (`hold`) and `as` (`label`)."""

    query: Query
    within: Seconds = 60.0
    hold: Seconds = 0.0
    label: Annotated[str, Role.NEW_LABEL] | None = None


@dataclass(frozen=True)
class Wait(Watch):
    """Wait for a precondition; if it fails, the run is inconclusive."""

    keyword: ClassVar[str] = "wait"


@dataclass(frozen=True)
class Expect(Watch):
    """Claim that a query comes true; if it does not, that is a violation."""

    keyword: ClassVar[str] = "expect"


@dataclass(frozen=True)
class Never(Step):
    """Claim that a query holds at no moment from here on (with `for`, never for that long)."""

    keyword: ClassVar[str] = "never"
    query: Query
    hold: Seconds = 0.0


OPERATOR_STEPS: tuple[type[Step], ...] = (
    Submit,
    StopJob,
    Promote,
    Evaluate,
    StopAlloc,
    Dispatch,
    Launch,
    Scale,
    Revert,
    PauseDeployment,
    ResumeDeployment,
    FailDeployment,
    RestartAlloc,
    Drain,
    Cordon,
    Uncordon,
    Gc,
    SaveSnapshot,
    RestoreSnapshot,
    Api,
    AddClient,
    RemoveClient,
)
CONTROL_STEPS: tuple[type[Step], ...] = (Sleep, Settle, Together, Repeat, Wait, Expect, Never)
