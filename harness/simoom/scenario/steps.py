"""The operator and control steps. Faults, which are steps too, live in `simoom_faults`."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Annotated, Any, ClassVar, Literal

from simoom.history.records import AllocStatus, DesiredStatus, EvalStatus, JobStatus, NodeStatus
from simoom.history.records.steps import Query as Query
from simoom.history.records.steps import Subject as Subject
from simoom_faults.step import Alloc, Client, ClientKeys, Node, Role, Seconds, Step

# A NODE may be one of these, which the engine resolves when the step starts.
LEADER = "leader"
FOLLOWER = "follower"

Job = Annotated[str, Role.JOB]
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
    Drain,
    Cordon,
    Uncordon,
    Gc,
    AddClient,
    RemoveClient,
)
CONTROL_STEPS: tuple[type[Step], ...] = (Sleep, Settle, Together, Repeat, Wait, Expect, Never)
