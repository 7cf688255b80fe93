"""The parts of a job that its policy is read from. Durations are nanoseconds."""

from typing import Annotated, Any, Literal

from msgspec import Meta as Limits
from msgspec import Struct

from simoom.history import policy


class Constraint(Struct, kw_only=True):
    LTarget: str = ""
    Operand: str
    RTarget: str = ""


class Affinity(Constraint, kw_only=True):
    Weight: int = 50


class Target(Struct, kw_only=True):
    Value: str
    Percent: int = 0


class Spread(Struct, kw_only=True):
    Attribute: str
    Weight: int = 50
    SpreadTarget: list[Target] | None = None


class Restart(Struct, kw_only=True):
    Attempts: int
    Interval: int = 0
    Delay: int = 0
    Mode: Literal["fail", "delay"]


class Reschedule(Struct, kw_only=True):
    Attempts: int = 0
    Interval: int = 0
    Delay: int = 0
    DelayFunction: Literal["", "constant", "exponential", "fibonacci"] = ""
    MaxDelay: int = 0
    Unlimited: bool = False


class MigrateBlock(Struct, kw_only=True):
    """A `migrate` block, which is also the start of an `update` block."""

    MaxParallel: int = 0
    MinHealthyTime: int = 0
    HealthyDeadline: int = 0


class UpdateBlock(MigrateBlock, kw_only=True):
    ProgressDeadline: int = 0
    Stagger: int = 0
    Canary: int = 0
    AutoPromote: bool = False
    AutoRevert: bool = False


class DisconnectBlock(Struct, kw_only=True):
    LostAfter: int | None = None
    StopOnClientAfter: int | None = None
    Replace: bool | None = None
    Reconcile: policy.Reconcile | Literal[""] = ""


class LifecycleBlock(Struct, kw_only=True):
    Hook: Literal["", "prestart", "poststart", "poststop"] = ""
    Sidecar: bool = False


class Size(Struct, kw_only=True):
    CPU: int = 0
    Cores: int = 0
    MemoryMB: int


class Service(Struct, kw_only=True):
    Name: str = ""
    Provider: str = ""


class Task(Struct, kw_only=True):
    Name: str
    Config: dict[str, Any]
    Resources: Size
    Env: dict[str, str] | None = None
    Meta: dict[str, str] | None = None
    Constraints: list[Constraint] | None = None
    Affinities: list[Affinity] | None = None
    RestartPolicy: Restart | None = None
    Lifecycle: LifecycleBlock | None = None
    Services: list[Service] | None = None
    Leader: bool = False
    KillTimeout: int | None = None
    ShutdownDelay: int | None = None


class Volume(Struct, kw_only=True):
    Type: str = ""
    Source: str
    ReadOnly: bool = False


class Port(Struct, kw_only=True):
    Label: str = ""
    Value: int


class Network(Struct, kw_only=True):
    ReservedPorts: list[Port] | None = None


class Disk(Struct, kw_only=True):
    Sticky: bool = False
    Migrate: bool = False
    SizeMB: int = 300


class Bounds(Struct, kw_only=True):
    Min: int | None = None
    Max: int


class PeriodicBlock(Struct, kw_only=True):
    Enabled: bool = True
    Spec: str = ""
    Specs: list[str] | None = None
    ProhibitOverlap: bool = False
    TimeZone: str = ""


class Group(Struct, kw_only=True):
    Name: str
    Count: int
    Tasks: Annotated[list[Task], Limits(min_length=1)]
    Meta: dict[str, str] | None = None
    Constraints: list[Constraint] | None = None
    Affinities: list[Affinity] | None = None
    Spreads: list[Spread] | None = None
    RestartPolicy: Restart | None = None
    ReschedulePolicy: Reschedule | None = None
    Update: UpdateBlock | None = None
    Migrate: MigrateBlock | None = None
    Disconnect: DisconnectBlock | None = None
    MaxClientDisconnect: int | None = None
    StopAfterClientDisconnect: int | None = None
    PreventRescheduleOnLost: bool | None = None
    ShutdownDelay: int | None = None
    Volumes: dict[str, Volume] | None = None
    Networks: list[Network] | None = None
    Services: list[Service] | None = None
    EphemeralDisk: Disk | None = None
    Scaling: Bounds | None = None
    MaxRunDuration: int | None = None


class JobSpec(Struct, kw_only=True):
    """What a job asks for, as it is sent and as it is stored."""

    Type: policy.JobType
    TaskGroups: Annotated[list[Group], Limits(min_length=1)]
    Priority: int = 50
    Datacenters: list[str] | None = None
    NodePool: str = ""
    Meta: dict[str, str] | None = None
    Constraints: list[Constraint] | None = None
    Affinities: list[Affinity] | None = None
    Spreads: list[Spread] | None = None
    Update: UpdateBlock | None = None
    Periodic: PeriodicBlock | None = None
    ParameterizedJob: dict[str, Any] | None = None
    Dispatched: bool = False  # Such a child keeps its parent's `ParameterizedJob`.
