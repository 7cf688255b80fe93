"""The lines of a history.

Times are seconds on the cluster's clock. A record's event happened in `[at - slack, at]`, and a
verdict must hold for every order that this allows. Two orders are exact whatever the slack: that
of one machine's run records, and that of the server's changes, which carry its `index`.
"""

from typing import Any, Literal

from msgspec import Struct

from simoom.history.policy import GroupPolicy, JobType

FORMAT = 1
SERVER = "server-1"

AgentState = Literal["up", "paused", "down"]
NodeStatus = Literal["initializing", "ready", "disconnected", "down"]
AllocStatus = Literal["pending", "running", "complete", "failed", "unknown", "lost"]
DesiredStatus = Literal["run", "stop", "evict"]
JobStatus = Literal["pending", "running", "dead"]
EvalStatus = Literal["pending", "blocked", "complete", "failed", "canceled"]
ObjectKind = Literal["node", "job", "alloc", "eval", "deployment"]
StepOutcome = Literal["done", "failed", "inconclusive", "unsupported", "error"]


class ClusterShape(Struct, frozen=True, kw_only=True):
    clients: int = 2
    cpu: int = 4000
    memory: int = 4096
    heartbeat: float = 1.0  # The least TTL; a granted one is up to twice this.
    heartbeat_grace: float = 2.0

    @property
    def client_names(self) -> list[str]:
        return [f"client-{number}" for number in range(1, self.clients + 1)]

    @property
    def failover_heartbeat(self) -> float:
        """The TTL that a restarted server gives every node: time for agents to dial again."""
        return max(30.0, 30 * self.heartbeat)


class Known(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """An expected violation: with all of `defects` on, or on any of `targets`."""

    violates: tuple[str, ...]
    defects: tuple[str, ...] = ()
    targets: tuple[str, ...] = ()
    racy: bool = False


class Header(Struct, frozen=True, kw_only=True, tag="header", omit_defaults=True):
    """The first line. No check may read `scenario`, `defects` or `known`."""

    format: int
    release: str  # Simoom's.
    scenario: str
    target: str
    seed: int
    cluster: ClusterShape
    defects: tuple[str, ...] = ()
    nomad_version: str | None = None
    title: str | None = None
    source: str | None = None
    skip_checks: dict[str, str] = {}
    known: tuple[Known, ...] = ()


class Record(Struct, frozen=True, kw_only=True, omit_defaults=True):
    at: float
    slack: float = 0.0

    @property
    def earliest(self) -> float:
        return self.at - self.slack


# What the harness did.


class StepStarted(Record, frozen=True, kw_only=True, tag="step-started"):
    step: int  # Counts from 1, in the order of starting.
    keyword: str
    text: str  # As the user would write it.
    options: dict[str, Any] = {}  # With machine names, alloc IDs and job IDs in place of labels.
    parent: int | None = None  # The `together` or `repeat` that holds it.
    closing: bool = False  # The harness's own healing and settling, after the last step.


class StepEnded(Record, frozen=True, kw_only=True, tag="step-ended"):
    step: int
    outcome: StepOutcome  # Only an `expect` can be `failed`.
    message: str | None = None


class JobSubmitted(Record, frozen=True, kw_only=True, tag="job-submitted"):
    label: str
    job: dict[str, Any]  # As sent, with secrets masked.
    set_aside: tuple[str, ...] = ()


class FaultLanded(Record, frozen=True, kw_only=True, tag="fault"):
    """`slack` reaches back to the start of its step."""

    step: int
    keyword: str
    options: dict[str, Any] = {}  # As in StepStarted.


class Claim(Record, frozen=True, kw_only=True, tag="claim"):
    """How an `expect` or a `never` came out."""

    step: int
    held: bool
    message: str


class Remark(Record, frozen=True, kw_only=True, tag="remark"):
    """For the reader; it changes no verdict."""

    message: str


# What the machines did. None of this comes from the scheduler.


class PowerChanged(Record, frozen=True, kw_only=True, tag="power"):
    """Every machine's first record. Going off comes with the end of its agent and its runs."""

    node: str
    on: bool


class AgentChanged(Record, frozen=True, kw_only=True, tag="agent"):
    """The scheduler's process on a machine; on the server's machine, the server."""

    node: str
    state: AgentState
    crashed: bool = False  # It exited, and no step had asked for that.
    detail: str | None = None  # Of a crash: the exit status and its last words.


class LinkChanged(Record, frozen=True, kw_only=True, tag="link"):
    """All that now stands on a client's link."""

    node: str
    server: str = SERVER
    cut: Literal["stall", "drop", "refuse"] | None = None
    direction: Literal["both", "out", "in"] = "both"
    delay: float = 0.0
    jitter: float = 0.0
    rate_kb_per_s: int | None = None


class RunStarted(Record, frozen=True, kw_only=True, tag="run-started"):
    """One life of one task process began. It names itself from its NOMAD_* environment."""

    run: str  # Unique in the history, such as `client-1/3`.
    node: str
    pid: int
    alloc: str
    name: str
    job: str
    group: str
    task: str


class RunSignalled(Record, frozen=True, kw_only=True, tag="run-signalled"):
    """It was asked to stop, by SIGINT or SIGTERM."""

    run: str


class RunEnded(Record, frozen=True, kw_only=True, tag="run-ended"):
    run: str
    # `exited` by its own script; `stopped` when asked, which is exit code 0; `killed` without a
    # word, as by SIGKILL; or lost with the machine's `power`.
    cause: Literal["exited", "stopped", "killed", "power"]
    exit_code: int | None = None


class AgentHolds(Record, frozen=True, kw_only=True, tag="agent-holds"):
    """Of the allocs ever placed on a node: which have a runner, and which a directory."""

    node: str
    after: Literal["gc", "start"]
    runners: tuple[str, ...] = ()
    directories: tuple[str, ...] = ()


# What the server said. Each record is the whole object, written when any field here changed.


class NodeChanged(Record, frozen=True, kw_only=True, tag="node"):
    index: int
    id: str  # A machine whose data directory is wiped comes back under a new ID.
    node: str
    status: NodeStatus
    eligible: bool = True
    draining: bool = False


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


class TaskReport(Struct, frozen=True, kw_only=True, omit_defaults=True):
    state: Literal["pending", "running", "dead"]
    failed: bool = False
    restarts: int = 0
    started_at: float | None = None
    finished_at: float | None = None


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
    status: str
    groups: dict[str, DeploymentGroup] = {}


class Removed(Record, frozen=True, kw_only=True, tag="removed"):
    """The server no longer has it: purged, or collected."""

    kind: ObjectKind
    id: str


# How far the record can be trusted.


class Gap(Record, frozen=True, kw_only=True, tag="gap"):
    """Between `earliest` and `at`, things may have happened that the history lacks.

    After a break in the `server`'s stream everything is listed again: `jobs` and `nodes` name
    those that had changed unseen, whose new state follows with the gap's slack. For `runs`,
    `nodes` names the machine whose records were lost. `clock` is a jump, or a stalled host.
    For `processor` nothing is missing, but the machine was too starved to be blamed for a delay.
    """

    of: Literal["server", "runs", "clock", "processor"]
    reason: str
    jobs: tuple[str, ...] = ()
    nodes: tuple[str, ...] = ()


class Aborted(Record, frozen=True, kw_only=True, tag="aborted"):
    """The run could not go on, for a reason outside any step."""

    outcome: Literal["inconclusive", "unsupported", "error"]
    message: str


class End(Record, frozen=True, kw_only=True, tag="end"):
    """The last line: every live machine was heard from after `at`. Without it, no pass."""

    settled: bool


ServerChange = NodeChanged | JobChanged | AllocChanged | EvalChanged | DeploymentChanged
AnyRecord = (
    StepStarted
    | StepEnded
    | JobSubmitted
    | FaultLanded
    | Claim
    | Remark
    | PowerChanged
    | AgentChanged
    | LinkChanged
    | RunStarted
    | RunSignalled
    | RunEnded
    | AgentHolds
    | ServerChange
    | Removed
    | Gap
    | Aborted
    | End
)
