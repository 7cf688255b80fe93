"""A deployment: the rollout of one version of a service or system job."""

from datetime import datetime
from typing import Literal

from msgspec import field

from simoom_system.model.base import ApiObject
from simoom_system.model.job import Job


class DeploymentState(ApiObject, frozen=True, kw_only=True):
    """One group's part. The counts of allocs only ever rise."""

    auto_revert: bool = False
    auto_promote: bool = False
    progress_deadline: int = 0
    require_progress_by: datetime | None = None  # Unset while no alloc is awaited.
    promoted: bool = False
    desired_canaries: int = 0
    desired_total: int = 0
    placed_canaries: tuple[str, ...] = ()
    placed_allocs: int = 0
    healthy_allocs: int = 0
    unhealthy_allocs: int = 0

    @property
    def needs_promotion(self) -> bool:
        return self.desired_canaries > 0 and not self.promoted


class Deployment(ApiObject, frozen=True, kw_only=True):
    id: str
    job_id: str
    job_version: int
    job_create_index: int
    task_groups: dict[str, DeploymentState] = field(default_factory=dict)
    status: Literal["running", "paused", "successful", "failed", "cancelled"] = "running"
    status_description: str = "Deployment is running"
    create_index: int = 0
    modify_index: int = 0
    create_time: int = 0
    modify_time: int = 0

    @property
    def active(self) -> bool:
        return self.status in ("running", "paused")

    def rolls_out(self, job: Job | None) -> bool:
        return (
            job is not None
            and self.job_create_index == job.create_index
            and self.job_version == job.version
        )
