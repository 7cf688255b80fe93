"""Whether an alloc is healthy, for a deployment or for a drain that waits on it."""

from collections.abc import Callable, Sequence

from simoom_system.agent.clock import monotonic
from simoom_system.agent.task_runner import TaskRunner
from simoom_system.alarm import Alarm, is_due
from simoom_system.model.alloc import Allocation
from simoom_system.model.base import SECOND
from simoom_system.model.job import MigrateStrategy, UpdateStrategy


class HealthWatch:
    """Reaches one verdict for each deployment that the alloc is part of."""

    def __init__(self, look_again: Callable[[], None]) -> None:
        self.healthy: bool | None = None
        self._deployment_id = ""
        self._began: float | None = None
        self._alarm = Alarm(look_again)

    def follow(self, alloc: Allocation) -> None:
        if alloc.deployment_id != self._deployment_id:
            self._deployment_id = alloc.deployment_id
            self.healthy = self._began = None
        if alloc.deployment_status and alloc.deployment_status.healthy is not None:
            self.healthy = alloc.deployment_status.healthy

    def judge(self, alloc: Allocation, tasks: Sequence[TaskRunner]) -> None:
        self._alarm.cancel()
        strategy = _strategy(alloc)
        if self.healthy is not None or strategy is None:
            return
        now = monotonic()
        if self._began is None:
            self._began = now
        due, verdict = self._began + strategy.healthy_deadline / SECOND, False
        if any(task.state.failed for task in tasks):
            due = now
        elif all(task.is_running or task.state.succeeded for task in tasks):
            starts = [task.launched_at for task in tasks]
            healthy_at = max([self._began, *starts]) + strategy.min_healthy_time / SECOND
            if healthy_at <= due:
                due, verdict = healthy_at, True
        if is_due(due, now):
            self.healthy = verdict
        else:
            self._alarm.set(due - now)


def _strategy(alloc: Allocation) -> UpdateStrategy | MigrateStrategy | None:
    group = alloc.group
    if alloc.deployment_id:
        return group.update
    return group.migrate if alloc.spec.type == "service" else None
