"""The deployment watcher: promotion, pausing, the progress deadline, and reverting."""

from collections import Counter
from collections.abc import Sequence

from msgspec.structs import replace

from simoom_system.alarm import Reminder
from simoom_system.model.alloc import Allocation, DeploymentStatus
from simoom_system.model.base import from_datetime
from simoom_system.model.deployment import Deployment
from simoom_system.server import jobs
from simoom_system.server.derived import restart_deadline, restart_deadlines
from simoom_system.server.state import State
from simoom_system.server.store import Store
from simoom_system.server.write import Write


class DeploymentWatcher:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._state = store.state
        self._reminders: dict[str, Reminder] = {}
        store.observe(self._written)
        for deployment in self._state.deployments.values():
            self._watch(deployment)

    def _written(self, write: Write) -> None:
        # A canary that is back from `unknown` changes no count, but may complete the set.
        allocs = map(self._state.allocs.__getitem__, write.allocs)
        canaries = dict.fromkeys(alloc.deployment_id for alloc in allocs if alloc.canary)
        for deployment_id in write.deployments | canaries:
            if deployment := self._state.deployments.get(deployment_id):
                self._watch(deployment)

    def _watch(self, deployment: Deployment) -> None:
        key = deployment.id
        if deployment.status == "running":
            if key not in self._reminders:
                self._reminders[key] = self._store.reminder(lambda: self._review(key))
            self._reminders[key].ring_by(self._store.clock.monotonic())
        elif key in self._reminders:
            self._reminders.pop(key).cancel()

    def _review(self, deployment_id: str) -> None:
        deployment = self._state.deployments[deployment_id]
        if not deployment.rolls_out(self._state.jobs.get(deployment.job_id)):
            return  # An eval is on its way to cancel it.
        groups = deployment.task_groups
        deadlines = {
            name: from_datetime(group.require_progress_by)
            for name, group in groups.items()
            if group.require_progress_by
        }
        late = [name for name, deadline in deadlines.items() if deadline <= self._store.now()]
        unhealthy = [
            name
            for name, each in groups.items()
            if each.unhealthy_allocs and not each.progress_deadline
        ]
        unpromoted = [name for name, group in groups.items() if group.needs_promotion]
        automatic = all(groups[name].auto_promote for name in unpromoted)
        if late or unhealthy:
            cause = "progress deadline" if late else "unhealthy allocations"
            revert = any(groups[name].auto_revert for name in late or unhealthy)
            with self._store.write("DeploymentStatusUpdate") as write:
                fail(write, deployment, f"Failed due to {cause}", revert=revert)
        elif automatic and not why_not_promotable(self._state, deployment, unpromoted):
            with self._store.write("DeploymentPromotion") as write:
                promote(write, deployment, unpromoted)
        elif deadlines:
            first = self._store.clock.to_monotonic(min(deadlines.values()))
            self._reminders[deployment_id].ring_by(first)


def is_over(state: State, deployment: Deployment) -> bool:
    """It has ended, or an eval is on its way to cancel it."""
    return not deployment.active or not deployment.rolls_out(state.jobs.get(deployment.job_id))


def why_not_promotable(state: State, deployment: Deployment, groups: Sequence[str]) -> str | None:
    if is_over(state, deployment):
        return "can't promote terminal deployment"
    if not groups:
        return "no canaries to promote"
    healthy = Counter(
        alloc.task_group
        for alloc in _canaries(state, deployment, groups)
        if alloc.healthy and not alloc.terminal and not alloc.away
    )
    for name in groups:
        if healthy[name] < (desired := deployment.task_groups[name].desired_canaries):
            return f'Task group "{name}" has {healthy[name]}/{desired} healthy allocations'
    return None


def promote(write: Write, deployment: Deployment, groups: Sequence[str]) -> str:
    for alloc in _canaries(write.state, deployment, groups):
        if not alloc.server_terminal:
            status = DeploymentStatus(healthy=alloc.healthy)
            write.put_alloc(replace(alloc, deployment_status=status))
    states = deployment.task_groups | {
        name: replace(restart_deadline(deployment.task_groups[name], write.now), promoted=True)
        for name in groups
    }
    return _carry_on(write, replace(deployment, task_groups=states))


def pause(write: Write, deployment: Deployment) -> None:
    write.put_deployment(
        replace(deployment, status="paused", status_description="Deployment is paused")
    )


def resume(write: Write, deployment: Deployment) -> str:
    # The pause is not held against it: https://github.com/hashicorp/nomad/issues/27804
    if deployment.status == "paused":
        deployment = restart_deadlines(deployment, write.now)
    return _carry_on(write, replace(deployment, status="running"))


def _carry_on(write: Write, deployment: Deployment) -> str:
    description = f"Deployment is {deployment.status}"
    write.put_deployment(replace(deployment, status_description=description))
    job = write.state.jobs[deployment.job_id]
    return write.evaluate(job, "deployment-watcher", deployment_id=deployment.id)


def _canaries(state: State, deployment: Deployment, groups: Sequence[str]) -> list[Allocation]:
    ids = (each for name in groups for each in deployment.task_groups[name].placed_canaries)
    return [alloc for alloc in map(state.allocs.get, ids) if alloc]


def fail(
    write: Write, deployment: Deployment, description: str, *, revert: bool
) -> tuple[str, int | None]:
    """Returns the eval's ID, and the version that the job was reverted to."""
    job = write.state.jobs[deployment.job_id]
    stable = jobs.last_stable(write.state, job) if revert else None
    if stable and not jobs.same_spec(stable, job):
        description += f" - rolling back to job version {stable.version}"
        outcome: tuple[str, int | None] = jobs.register(write, stable), stable.version
    else:
        outcome = write.evaluate(job, "deployment-watcher", deployment_id=deployment.id), None
    write.put_deployment(replace(deployment, status="failed", status_description=description))
    return outcome
