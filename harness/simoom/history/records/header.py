"""The first line of a history: what ran, and on what."""

from msgspec import Struct

from simoom.history.policy import Drain, JobType
from simoom.history.records.shape import ClusterShape

FORMAT = 2


class AgentSettings(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """Those of `server_config` and `client_config` that change what is right."""

    drain_on_shutdown: Drain | None = None  # Set only if a stop of the agent brings it about.
    max_kill_timeout: float = 30.0
    heartbeats_per_second: float = 50.0  # The server stretches the TTL to get no more than this.
    job_gc_threshold: float = 4 * 3600.0
    node_gc_threshold: float = 24 * 3600.0
    eval_gc_threshold: float = 3600.0  # An eval's terminal allocs go with it.
    batch_eval_gc_threshold: float = 24 * 3600.0
    deployment_gc_threshold: float = 3600.0
    unscheduled: tuple[JobType, ...] = ()  # The server takes no evals for jobs of these types.
    preempting: tuple[JobType, ...] = ("system",)  # Jobs of these types may evict others.
    default_priority: int = 50
    cordons_on_rejections: bool = False  # The server may make a node ineligible unasked.
    max_allocs_per_node: int | None = None
    limits_disk: bool = False  # A node may be full although it has CPU and memory to spare.


class Known(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """An expected violation: with all of `defects` on, or on any of `targets`."""

    violates: tuple[str, ...]
    defects: tuple[str, ...] = ()
    targets: tuple[str, ...] = ()
    racy: bool = False


class Requirements(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What the operator demands of the jobs, whatever their own policies allow. In seconds."""

    max_outage: float | None = None
    max_twice: float | None = None
    start_time: float = 0.0  # A process that starts after its job came up is of no use so long.
    # What the real work needs of a node, and no node of this cluster was asked for.
    another_node_has: tuple[str, ...] = ()

    @property
    def has_limits(self) -> bool:
        return self.max_outage is not None or self.max_twice is not None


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
    settings: AgentSettings = AgentSettings()
    requirements: Requirements = Requirements()
    own_checks: tuple[str, ...] = ()  # The names of the user's checks that judged the run.
