"""`settle`: waiting until nothing changes, and nothing is about to.

Quiet alone would return in the middle of a restart delay. So each thing that is known to be on
its way holds the step up until it has happened, or until it is overdue: whether it should have
happened is for the checks to say.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial

from simoom.checks.claims.margins import STAMP_ROUNDING_SECONDS
from simoom.durations import format_duration
from simoom.engine.context import RunContext
from simoom.engine.launches import PeriodicLaunches
from simoom.engine.pending import (
    LATENESS_SECONDS,
    Pending,
    expected,
    given_up_at,
    of_node,
    of_servers,
)
from simoom.engine.watchers import RestartWatcher
from simoom.errors import Inconclusive
from simoom.history import records
from simoom.history.policy import GroupPolicy, JobType, TaskPolicy
from simoom.history.records import AllocChanged, AnyRecord
from simoom.history.timing import RESTART_JITTER, orderly_stop_seconds
from simoom.scenario.steps import Settle

_EXPIRY = "max-disconnect-timeout"
_RESCHEDULING = ("alloc-failure", "alloc-reschedule")
_ALWAYS_CHANGES = {
    records.PowerChanged,
    records.AgentChanged,
    records.LinkChanged,
    records.ClockShifted,
    records.DiskChanged,
    records.LeaderChanged,
    records.FaultLanded,
    records.NodeChanged,
    records.JobSubmitted,
    records.Restored,
}


def _keeps_failing(kind: JobType, task: TaskPolicy, node: str) -> bool:
    behaviour = task.script.on(node)
    meant_to_last = task.sidecar or (kind in ("service", "system") and task.hook is None)
    ends_badly = behaviour.runs_for is not None and (behaviour.exit_code != 0 or meant_to_last)
    return ends_badly or behaviour.fails_to_start


class Settler:
    def __init__(self, context: RunContext, restarts: RestartWatcher) -> None:
        self._context = context
        self._view = context.view
        self._restarts = restarts
        self._failing_allocs: dict[str, bool] = {}
        self._failing_jobs: set[str] = set()
        self._unknown_since: dict[str, dict[str, float]] = defaultdict(dict)  # By job, alloc.
        self._restored_at: float | None = None
        self.launches = PeriodicLaunches()
        self.changed_at = 0.0
        self.drain_deadlines: dict[str, float] = {}
        context.journal.listeners.append(self._on_records)

    async def settle(self, step: Settle) -> None:
        context = self._context
        began = context.now()
        deadline = began + step.within
        while True:
            now = await context.catch_up() + STAMP_ROUNDING_SECONDS
            obstacle = self._obstacle(step, began, now)
            if obstacle is None:
                return
            if now >= deadline:
                within = format_duration(step.within)
                raise Inconclusive(f"the cluster did not settle in {within}: {obstacle.what}")
            heard = self._progress()
            if now < self.changed_at + step.quiet:
                await context.sleep_until(min(obstacle.overdue, deadline))
            else:
                await context.until(
                    lambda: self._progress() != heard,  # noqa: B023
                    min(obstacle.overdue, deadline),
                )

    def _progress(self) -> tuple[int, bool]:
        """Returns a value that changes with each record, and when a server answers again."""
        return len(self._context.journal.records), self._context.follows_leader

    def _obstacle(self, step: Settle, began: float, now: float) -> Pending | None:
        if now < self.changed_at + step.quiet:
            what = f"it kept changing, and was never quiet for {format_duration(step.quiet)}"
            return Pending(what, now, self.changed_at + step.quiet)
        for pending in self._pending(began):
            # Each of a row of idle timers would bring the next one within the horizon.
            horizon = (began if pending.is_idle else now) + step.horizon
            if pending.due <= horizon and now < pending.overdue:
                return pending
        return None

    def _on_records(self, batch: Sequence[AnyRecord]) -> None:
        for record in batch:
            if type(record) is AllocChanged:
                self._is_failing(record)  # Noted for launches too, which are passed over below.
                unknown = self._unknown_since[record.job]
                if record.status == "unknown" and record.desired == "run":
                    unknown.setdefault(record.id, record.earliest)
                else:
                    unknown.pop(record.id, None)
            elif type(record) is records.Restored:
                self._restored_at = record.at
            if not self.launches.note(record) and self._is_a_change(record):
                self.changed_at = max(self.changed_at, record.at)

    def _is_a_change(self, record: AnyRecord) -> bool:
        if type(record) is AllocChanged:
            return not self._is_failing(record)
        if type(record) is records.RunStarted or type(record) is records.RunEnded:
            run = self._view.runs[record.run]
            return not (self._failing_allocs.get(run.alloc) or self.launches.is_launch(run.job))
        if type(record) is records.EvalChanged:
            return not self._is_idle(record) and record.job not in self._failing_jobs
        if type(record) is records.DeploymentChanged:
            return record.job not in self._failing_jobs
        if type(record) is records.JobChanged:
            return record.id not in self._failing_jobs
        return type(record) in _ALWAYS_CHANGES

    def _is_idle(self, evaluation: records.EvalChanged) -> bool:
        """Whether it is the `lost_after` eval of allocs that are back, which stays pending."""
        if evaluation.triggered_by != _EXPIRY:
            return False
        unknown = self._unknown_since[evaluation.job].values()
        return all(evaluation.at + LATENESS_SECONDS < since for since in unknown)

    def _is_failing(self, alloc: AllocChanged) -> bool:
        if alloc.id not in self._failing_allocs:
            policy = self._view.policy(alloc)
            failing = policy is not None and any(
                _keeps_failing(policy[0], task, alloc.node) for task in policy[1].tasks
            )
            self._failing_allocs[alloc.id] = failing
            if failing:
                self._failing_jobs.add(alloc.job)
        return self._failing_allocs[alloc.id]

    def _pending(self, began: float) -> Iterator[Pending]:
        """Yields all that is on its way, but for periodic launches after the step `began`."""
        view, is_later = self._view, partial(self.launches.launched_after, at=began)
        if view.has_quorum:
            yield from of_servers(self._context)
        if view.has_quorum and view.leader is not None:
            yield from self._nodes()
            yield from self._evaluations(is_later)
            yield from self._deployments()
        for name in self._restarts.awaited:
            overdue = given_up_at(view, self._context.shape, name)
            yield Pending("a restarted agent has not said what it holds", 0.0, overdue)
        for alloc in view.allocs.values():
            policy = None if is_later(alloc.job) else view.policy(alloc)
            if policy and view.machines[alloc.node].agent == "up" and not self._is_failing(alloc):
                yield from self._alloc(alloc, policy[1])

    def _nodes(self) -> Iterator[Pending]:
        view = self._view
        for name, machine in view.machines.items():
            if name not in view.servers:
                yield from of_node(view, self._context.shape, name, self._restored_at)
            if machine.node and machine.node.draining and name in self.drain_deadlines:
                yield expected(f"the drain of {name} is due to end", self.drain_deadlines[name])

    def _evaluations(self, is_later: Callable[[str], bool]) -> Iterator[Pending]:
        for job, evals in self._view.open_evals.items():
            for evaluation in () if is_later(job) else evals.values():
                excused = job in self._failing_jobs and evaluation.triggered_by in _RESCHEDULING
                if evaluation.status == "pending" and not excused:
                    what = f"a {evaluation.triggered_by} evaluation of {job} is pending"
                    due = evaluation.wait_until or 0.0
                    # By a clock that has jumped since, it may be due days later than recorded.
                    is_sure = self._view.shifted_at is None or evaluation.wait_until is None
                    overdue = math.inf if is_sure else max(due, evaluation.at) + LATENESS_SECONDS
                    yield Pending(what, due, overdue, self._is_idle(evaluation))

    def _deployments(self) -> Iterator[Pending]:
        for job, deployment in self._view.deployments.items():
            for group in deployment.groups.values():
                unfinished = deployment.status == "running" and group.healthy < group.desired_total
                if unfinished and group.progress_by is not None:
                    yield expected(f"the deployment of {job} nears its deadline", group.progress_by)

    def _alloc(self, alloc: AllocChanged, group: GroupPolicy) -> Iterator[Pending]:
        view = self._view
        runs = view.latest_runs.get(alloc.id, {}).values()
        since = max(alloc.at, view.steady_since(alloc.node))
        wanted = alloc.desired == "run" and alloc.status not in ("complete", "failed", "lost")
        lives = any(run.alive for run in runs)
        if not view.is_reachable(alloc.node):
            if lives and (stop_after := group.disconnect.stop_on_client_after):
                due = view.steady_since(alloc.node) + stop_after + orderly_stop_seconds(group)
                yield expected(f"{alloc.name} is due to stop itself", due)
        elif not wanted:
            if lives:
                yield expected(f"{alloc.name} is stopping", since + orderly_stop_seconds(group))
        elif alloc.status == "unknown" or not runs:
            yield expected(f"{alloc.name} is {alloc.status}", since)
        else:
            yield from self._wanted_alloc(alloc, group, since)

    def _wanted_alloc(
        self, alloc: AllocChanged, group: GroupPolicy, since: float
    ) -> Iterator[Pending]:
        runs = self._view.latest_runs[alloc.id]
        for task in group.tasks:
            run, report = runs.get(task.name), alloc.tasks.get(task.name)
            if run and run.ended_at is not None and (report is None or report.state != "dead"):
                due = max(since, run.ended_at) + task.restart.delay * RESTART_JITTER
                yield expected(f"{alloc.name} is due to restart {task.name}", due)
        if alloc.healthy is None and (health := self._health_rule(alloc, group)) is not None:
            yield expected(f"{alloc.name} is not yet healthy", since + health)

    def _health_rule(self, alloc: AllocChanged, group: GroupPolicy) -> float | None:
        """Returns how long the alloc must run before a deployment or a drain goes on."""
        deployment = self._view.deployments.get(alloc.job)
        if group.update and deployment and deployment.id == alloc.deployment:
            return group.update.min_healthy_time if deployment.status == "running" else None
        nodes = (self._view.machines[name].node for name in self.drain_deadlines)
        if group.migrate and any(node and node.draining for node in nodes):
            return group.migrate.min_healthy_time
        return None
