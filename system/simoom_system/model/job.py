"""A job as the server stores it: every default filled in. Durations are nanoseconds."""

from typing import Any, Literal

from msgspec import field

from simoom_system.model.base import MINUTE, SECOND, ApiObject

JobType = Literal["service", "batch", "system", "sysbatch"]
Reconcile = Literal["best_score", "longest_running", "keep_original", "keep_replacement"]


class Constraint(ApiObject, frozen=True, kw_only=True):
    l_target: str = ""
    r_target: str = ""
    operand: str = "="


class Affinity(Constraint, frozen=True, kw_only=True):
    weight: int = 50


class SpreadTarget(ApiObject, frozen=True, kw_only=True):
    value: str
    percent: int = 0


class Spread(ApiObject, frozen=True, kw_only=True):
    attribute: str
    weight: int = 50
    spread_target: tuple[SpreadTarget, ...] = ()  # With none, it is even.


class Volume(ApiObject, frozen=True, kw_only=True):
    name: str = ""
    type: Literal["host"]
    source: str
    read_only: bool = False


class RestartPolicy(ApiObject, frozen=True, kw_only=True):
    attempts: int = 2
    interval: int = 30 * MINUTE
    delay: int = 15 * SECOND
    mode: Literal["fail", "delay"] = "fail"


class ReschedulePolicy(ApiObject, frozen=True, kw_only=True):
    attempts: int = 0
    interval: int = 0
    delay: int = 0
    delay_function: str = ""
    max_delay: int = 0
    unlimited: bool = False


class UpdateStrategy(ApiObject, frozen=True, kw_only=True):
    max_parallel: int = 1
    min_healthy_time: int = 10 * SECOND
    healthy_deadline: int = 5 * MINUTE
    progress_deadline: int = 10 * MINUTE
    canary: int = 0
    auto_promote: bool = False
    auto_revert: bool = False


class MigrateStrategy(ApiObject, frozen=True, kw_only=True):
    max_parallel: int = 1
    min_healthy_time: int = 10 * SECOND
    healthy_deadline: int = 5 * MINUTE


class DisconnectStrategy(ApiObject, frozen=True, kw_only=True):
    """The legacy group keys are folded into this when a job is registered."""

    lost_after: int = 0
    replace: bool = True
    reconcile: Reconcile = "best_score"
    stop_on_client_after: int | None = None


class Lifecycle(ApiObject, frozen=True, kw_only=True):
    hook: Literal["prestart", "poststart", "poststop"]
    sidecar: bool = False


class Resources(ApiObject, frozen=True, kw_only=True):
    cpu: int = 100
    memory_mb: int = 300


class Task(ApiObject, frozen=True, kw_only=True):
    name: str
    driver: str = "raw_exec"
    config: dict[str, Any] = field(default_factory=dict)
    env: dict[str, str] = field(default_factory=dict)
    meta: dict[str, str] = field(default_factory=dict)
    constraints: tuple[Constraint, ...] = ()
    affinities: tuple[Affinity, ...] = ()
    resources: Resources = Resources()
    restart_policy: RestartPolicy = RestartPolicy()
    lifecycle: Lifecycle | None = None
    leader: bool = False
    kill_timeout: int = 5 * SECOND
    shutdown_delay: int = 0


class TaskGroup(ApiObject, frozen=True, kw_only=True):
    name: str
    count: int = 1
    tasks: tuple[Task, ...]
    constraints: tuple[Constraint, ...] = ()
    affinities: tuple[Affinity, ...] = ()
    spreads: tuple[Spread, ...] = ()
    meta: dict[str, str] = field(default_factory=dict)
    restart_policy: RestartPolicy = RestartPolicy()
    reschedule_policy: ReschedulePolicy | None = None
    update: UpdateStrategy | None = None
    migrate: MigrateStrategy | None = None
    disconnect: DisconnectStrategy = DisconnectStrategy()
    shutdown_delay: int | None = None
    networks: tuple[dict[str, Any], ...] = ()  # All but the static ports is only compared.
    volumes: dict[str, Volume] = field(default_factory=dict)

    @property
    def static_ports(self) -> list[int]:
        return [port["Value"] for each in self.networks for port in each.get("ReservedPorts", ())]

    @property
    def main_tasks(self) -> list[Task]:
        """The tasks without a lifecycle block or, if every task has one, all."""
        return [task for task in self.tasks if task.lifecycle is None] or list(self.tasks)


class Periodic(ApiObject, frozen=True, kw_only=True):
    enabled: bool = True
    spec: str = ""
    specs: tuple[str, ...] = ()
    spec_type: str = "cron"
    prohibit_overlap: bool = False
    time_zone: str = "UTC"

    @property
    def expressions(self) -> tuple[str, ...]:
        return (self.spec,) if self.spec else self.specs


class Parameterized(ApiObject, frozen=True, kw_only=True):
    payload: Literal["optional", "required", "forbidden"] = "optional"
    meta_required: tuple[str, ...] = ()
    meta_optional: tuple[str, ...] = ()


class TimeRange(ApiObject, frozen=True, kw_only=True):
    """A range of wall-clock time, in whole seconds."""

    start: int
    through: int


class Job(ApiObject, frozen=True, kw_only=True):
    id: str
    name: str
    type: JobType = "service"
    priority: int = 50
    datacenters: tuple[str, ...] = ("*",)
    node_pool: str = "default"
    constraints: tuple[Constraint, ...] = ()
    affinities: tuple[Affinity, ...] = ()
    spreads: tuple[Spread, ...] = ()
    meta: dict[str, str] = field(default_factory=dict)
    task_groups: tuple[TaskGroup, ...]
    periodic: Periodic | None = None
    parameterized_job: Parameterized | None = None
    parent_id: str = ""
    dispatched: bool = False
    dispatch_idempotency_token: str = ""
    payload: bytes | None = None
    launched: tuple[TimeRange, ...] = ()  # The times whose launches have been made or skipped.
    stop: bool = False
    stable: bool = False
    status: Literal["pending", "running", "dead"] = "pending"
    version: int = 0
    submit_time: int = 0
    create_index: int = 0
    modify_index: int = 0
    job_modify_index: int = 0

    @property
    def runs_to_completion(self) -> bool:
        return self.type in ("batch", "sysbatch")

    @property
    def on_every_node(self) -> bool:
        return self.type in ("system", "sysbatch")

    @property
    def takes_dispatches(self) -> bool:
        return self.parameterized_job is not None and not self.dispatched

    @property
    def is_parent(self) -> bool:
        """Whether it is periodic or parameterized, and so has children and no allocs."""
        return self.periodic is not None or self.takes_dispatches

    @property
    def launches(self) -> bool:
        """Whether it launches children. If it is parameterized too, its children do that."""
        is_on = self.periodic is not None and self.periodic.enabled
        return is_on and not self.stop and not self.takes_dispatches

    def group(self, name: str) -> TaskGroup | None:
        for group in self.task_groups:
            if group.name == name:
                return group
        return None
