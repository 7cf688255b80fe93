"""The scheduler's side of a deployment: it begins one, and says when it has succeeded."""

from typing import Any

from msgspec.structs import replace

from simoom_system.model.alloc import Allocation
from simoom_system.model.base import to_datetime
from simoom_system.model.deployment import Deployment, DeploymentState
from simoom_system.model.job import Job, TaskGroup
from simoom_system.scheduler.draft import Draft


def cancel_outdated(draft: Draft) -> None:
    job = draft.snapshot.job
    for deployment in draft.snapshot.deployments:
        if deployment.active and not deployment.rolls_out(job):
            why = "because job is stopped" if not job or job.stop else "due to newer version of job"
            draft.plan.deployments.append(
                replace(deployment, status="cancelled", status_description=f"Cancelled {why}")
            )


class Rollout:
    """The newest deployment of the job's latest version, which may not exist yet."""

    def __init__(self, draft: Draft, job: Job) -> None:
        self._draft = draft
        self._job = job
        own = (each for each in draft.snapshot.deployments if each.rolls_out(job))
        self._stored = max(own, key=lambda each: each.create_index, default=None)
        self._deployment = self._stored
        self._awaited: set[str] = set()
        self._version_has_run = any(
            alloc.job_version == job.version and alloc.job_create_index == job.create_index
            for alloc in draft.snapshot.allocs
        )

    @property
    def active(self) -> bool:
        return self._deployment is not None and self._deployment.active

    @property
    def paused(self) -> bool:
        return self._deployment is not None and self._deployment.status == "paused"

    @property
    def failed(self) -> bool:
        return self._deployment is not None and self._deployment.status == "failed"

    def includes(self, alloc: Allocation) -> bool:
        return self._deployment is not None and alloc.deployment_id == self._deployment.id

    def state(self, group: TaskGroup) -> DeploymentState | None:
        return self._deployment.task_groups.get(group.name) if self._deployment else None

    def join(self, group: TaskGroup, *, updating: bool) -> str:
        """The ID of the deployment that new work of the group belongs to, if any."""
        if group.update is None or group.update.max_parallel == 0:
            return ""
        if self._deployment is None and (updating or not self._version_has_run):
            self._deployment = Deployment(
                id=self._draft.snapshot.new_id(),
                job_id=self._job.id,
                job_version=self._job.version,
                job_create_index=self._job.create_index,
            )
        if self._deployment is None or not self.active:
            return ""
        if self.state(group) is None:
            self._set(
                group.name,
                auto_revert=group.update.auto_revert,
                auto_promote=group.update.auto_promote,
                progress_deadline=group.update.progress_deadline,
                desired_total=group.count,
            )
        return self._deployment.id

    def require_canaries(self, group: TaskGroup) -> None:
        if group.update and group.update.canary and self.join(group, updating=True):
            self._set(group.name, desired_canaries=group.update.canary)

    def aim_for(self, group: TaskGroup, **desired: int) -> None:
        """Set a system job's desired numbers, which follow its nodes."""
        self._set(group.name, **desired)

    def begin_again_if_successful(self) -> None:
        """Nodes that a system job's deployment passed over are updated at the same pace."""
        if self._deployment is not None and self._deployment.status == "successful":
            self._deployment = None

    def await_progress(self, group: TaskGroup) -> None:
        self._awaited.add(group.name)

    def finish(self) -> None:
        if self._deployment is None or not self.active:
            return
        states = self._deployment.task_groups
        for name, state in states.items():
            if name not in self._awaited:
                self._set(name, require_progress_by=None)
            elif state.placed_allocs and state.progress_deadline and not state.require_progress_by:
                deadline = self._draft.now + state.progress_deadline
                self._set(name, require_progress_by=to_datetime(deadline))

        unpromoted = [state for state in states.values() if state.needs_promotion]
        deployment = self._deployment
        if unpromoted and not self.paused:
            how = "automatic" if all(state.auto_promote for state in unpromoted) else "manual"
            description = f"Deployment is running but requires {how} promotion"
            deployment = replace(deployment, status_description=description)
        elif self._awaited.isdisjoint(states) and not self.paused:
            description = "Deployment completed successfully"
            deployment = replace(deployment, status="successful", status_description=description)
        if deployment != self._stored:
            self._draft.plan.deployments.append(deployment)

    def _set(self, group: str, **fields: Any) -> None:
        assert self._deployment is not None
        states = self._deployment.task_groups
        state = replace(states.get(group, DeploymentState()), **fields)
        self._deployment = replace(self._deployment, task_groups=states | {group: state})
