"""What a job or a drain asks for, as the target obeys it. Durations are seconds."""

from typing import Literal

from msgspec import Struct

JobType = Literal["service", "batch", "system", "sysbatch"]
Reconcile = Literal["best_score", "longest_running", "keep_original", "keep_replacement"]


class Behaviour(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What a stand-in task does."""

    runs_for: float | None = None  # None is forever.
    exit_code: int = 0
    ignores_stop: bool = False
    stops_after: float = 0.0  # From the first time that it is asked to.
    fails_to_start: bool = False  # The driver cannot launch it, so there is no run.


class Script(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """As JSON, the stand-in's first argument."""

    usually: Behaviour = Behaviour()
    by_node: dict[str, Behaviour] = {}
    marks: bool = False  # It leaves a mark in the alloc's data folder, and looks for one.

    def on(self, node: str) -> Behaviour:
        return self.by_node.get(node, self.usually)


class Restart(Struct, frozen=True, kw_only=True):
    attempts: int = 2
    interval: float = 1800.0
    delay: float = 15.0
    mode: Literal["fail", "delay"] = "fail"


class Reschedule(Struct, frozen=True, kw_only=True):
    """The default allows none."""

    attempts: int = 0
    interval: float = 0.0
    delay: float = 0.0
    delay_function: str = "constant"
    max_delay: float = 0.0
    unlimited: bool = False


class Update(Struct, frozen=True, kw_only=True):
    max_parallel: int = 1
    min_healthy_time: float = 10.0
    healthy_deadline: float = 300.0
    progress_deadline: float = 600.0
    canary: int = 0
    auto_promote: bool = False
    auto_revert: bool = False
    stagger: float | None = None  # Of a system job.


class Migrate(Struct, frozen=True, kw_only=True):
    max_parallel: int = 1
    min_healthy_time: float = 10.0
    healthy_deadline: float = 300.0


class Disconnect(Struct, frozen=True, kw_only=True):
    lost_after: float | None = None
    replace: bool = True
    reconcile: Reconcile = "best_score"
    stop_on_client_after: float | None = None


class Constraint(Struct, frozen=True, omit_defaults=True):
    attribute: str
    operator: str
    value: str
    whole_job: bool | None = None  # Whether a `distinct_*` rule counts the job's other groups too.


class Affinity(Struct, frozen=True):
    rule: Constraint
    weight: int


class Spread(Struct, frozen=True, omit_defaults=True):
    attribute: str
    weight: int
    targets: tuple[tuple[str, int], ...] = ()  # Each value with its percent. With none, it is even.


class EphemeralDisk(Struct, frozen=True, kw_only=True, omit_defaults=True):
    sticky: bool = False
    migrate: bool = False


class Scaling(Struct, frozen=True, kw_only=True):
    least: int
    most: int


class Service(Struct, frozen=True, omit_defaults=True):
    name: str
    task: str | None = None  # None for the group's.


class Periodic(Struct, frozen=True, kw_only=True, omit_defaults=True):
    crons: tuple[str, ...]
    time_zone: str = "UTC"
    prohibit_overlap: bool = False
    enabled: bool = True


class TaskPolicy(Struct, frozen=True, kw_only=True, omit_defaults=True):
    name: str
    script: Script = Script()
    restart: Restart = Restart()
    hook: Literal["prestart", "poststart", "poststop"] | None = None
    sidecar: bool = False
    leader: bool = False
    kill_timeout: float = 5.0
    shutdown_delay: float = 0.0
    cpu: int = 100
    memory: int = 300
    cores: int = 0  # Reserved whole, in place of `cpu`.


class GroupPolicy(Struct, frozen=True, kw_only=True, omit_defaults=True):
    name: str
    tasks: tuple[TaskPolicy, ...]
    count: int = 1
    reschedule: Reschedule = Reschedule()
    update: Update | None = None
    migrate: Migrate | None = None
    disconnect: Disconnect = Disconnect()
    shutdown_delay: float = 0.0
    constraints: tuple[Constraint, ...] = ()  # The job's, the group's and its tasks'.
    affinities: tuple[Affinity, ...] = ()  # Likewise.
    spreads: tuple[Spread, ...] = ()
    host_volumes: tuple[str, ...] = ()
    static_ports: tuple[int, ...] = ()
    ephemeral_disk: EphemeralDisk | None = None  # None unless it is sticky or migrates.
    services: tuple[Service, ...] = ()  # Those of Nomad's own provider.
    scaling: Scaling | None = None
    max_run_duration: float | None = None
    # Differs between two versions exactly when the update must replace the group's allocs.
    fingerprint: str = ""


class JobPolicy(Struct, frozen=True, kw_only=True, omit_defaults=True):
    kind: JobType
    groups: tuple[GroupPolicy, ...]
    priority: int | None = None
    datacenters: tuple[str, ...] = ()
    pool: str | None = None
    periodic: Periodic | None = None
    parameterized: bool = False


class Drain(Struct, frozen=True, kw_only=True, omit_defaults=True):
    deadline: float | None = None  # From its start. Zero forces it, and None is no deadline.
    ignore_system: bool = False
