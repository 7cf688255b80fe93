"""What a task's `restart` block allows after each of its exits.

The agent counts attempts in an interval that starts when it takes the task up, and again at the
first exit after the interval is over. No record has those moments exactly, so this follows every
count that the agent may have, and drops those that disagree with what it then did.
"""

from collections.abc import Iterator
from itertools import pairwise
from math import inf
from typing import NamedTuple

from simoom.checks.facts.faults import WRITE_SECONDS, Faults
from simoom.checks.facts.releases import is_the_reference
from simoom.checks.facts.tasks import cannot_start, is_one_shot
from simoom.checks.facts.versions import policies_from
from simoom.checks.graces import ROUNDING_SECONDS, Graces
from simoom.checks.wanted.writes import Writes
from simoom.history.history import History
from simoom.history.objects import Alloc
from simoom.history.policy import Restart, TaskPolicy
from simoom.history.runs import Run


class _Count(NamedTuple):
    spent: int
    began_after: float  # The interval began between the two.
    began_by: float


class Exit(NamedTuple):
    """An exit that the `restart` block answers: a failure, or the end of a long-running task."""

    run: Run
    restart: Run | None
    restart_from: float  # The earliest that the policy allows one. Infinite if it allows none.
    may_be_last: bool  # Its attempts may have been spent.

    @property
    def restarted_early(self) -> bool:
        return (
            self.restart is not None and self.restart.start + ROUNDING_SECONDS < self.restart_from
        )


class Restarts:
    def __init__(self, history: History) -> None:
        self._history = history
        self._faults = history.view(Faults)
        self._writes = history.view(Writes)
        self._exits: dict[tuple[Alloc, str], list[Exit]] = {}

    def exits(self, alloc: Alloc, task: TaskPolicy) -> list[Exit]:
        key = alloc, task.name
        if key not in self._exits:
            self._exits[key] = list(self._follow(alloc, task))
        return self._exits[key]

    def may_fail_at(self, alloc: Alloc, task: TaskPolicy) -> float:
        """Returns the earliest that the task may have failed for good, or infinity."""
        if cannot_start(alloc, task):
            return alloc.first.earliest
        exits = self.exits(alloc, task)
        moments = (
            [exits[-1].run.end] if exits and exits[-1].may_be_last and not exits[-1].restart else []
        )
        # Without its directory a launch fails, however much later. An agent that has lost its
        # records, or the executor, may count that as an exit. None of these leaves a run.
        last = alloc.task_runs.get(task.name, [])[-1:]
        began, over = (
            (last[0].started.earliest, last[0].end) if last else [alloc.first.earliest] * 2
        )
        hits = self._faults.on(alloc.node, "removes-directories", alloc.first.earliest)
        for hit in self._faults.on(alloc.node, "destroys-records", alloc.first.earliest):
            hits += [hit] if over <= self._history.view(Graces).due(alloc.node, hit.end) else []
        moments += (max(hit.start, over) for hit in hits)
        for hit in self._faults.on(alloc.id, "ends-executors", began):
            moments += [hit.start] if hit.task in (None, task.name) else []
        return min(moments, default=inf)

    def _follow(self, alloc: Alloc, task: TaskPolicy) -> Iterator[Exit]:
        runs = alloc.task_runs.get(task.name, [])
        one_shot = is_one_shot(alloc, task)
        if not any(_failed(run, one_shot) for run in runs):
            return
        counts = {_Count(0, alloc.first.earliest, runs[0].start)}
        later: list[Run | None] = [*runs, None]
        for run, restart in pairwise(later):
            assert run is not None
            over = min(run.gone_by, restart.start if restart else inf, self._history.ends_at)
            until = restart.start if restart else over + WRITE_SECONDS
            if self._is_disturbed(run, run.started.earliest, over):
                counts = self._counts_after_disturbance(alloc, run, counts, over)
            # An agent that has only just started finds the task dead, and saw no exit.
            watched_from = max(run.started.earliest, min(run.end, over) - WRITE_SECONDS)
            undisturbed = not self._is_disturbed(run, watched_from, until)
            # An orphan's end is not what the next start answers. `no-duplicates` judges the two.
            is_orphan = restart is not None and restart.start < run.end
            if _failed(run, one_shot) and not is_orphan:
                seen_by = (
                    run.gone_by + WRITE_SECONDS
                    if undisturbed
                    else max(until, run.gone_by)
                    if restart
                    else inf
                )
                if not undisturbed:
                    counts = self._counts_after_disturbance(alloc, run, counts, seen_by)
                groups = policies_from(self._history, alloc, run.end)
                policies = {t.restart for g in groups for t in g.tasks if t.name == task.name}
                ways = [
                    way
                    for count in counts
                    for policy in policies or {task.restart}
                    for way in _next_counts(count, policy, run.end, seen_by)
                ]
                waits = undisturbed or self._delay_outlasts_agent(run, until)
                soonest = min(allowed for _, allowed in ways) if waits else run.end
                yield Exit(run, restart, soonest, any(allowed == inf for _, allowed in ways))
                taken = {count for count, allowed in ways if allowed <= until + ROUNDING_SECONDS}
                counts = taken if undisturbed and taken else {count for count, _ in ways}
            if not undisturbed:
                counts = self._counts_after_disturbance(alloc, run, counts, until)

    def _is_disturbed(self, run: Run, start: float, end: float) -> bool:
        working = self._history.machine(run.node).working
        # A restart that finds no process to signal may cut short the next delay instead.
        since = run.started.earliest
        return bool(
            not working.covers(start, end)
            or self._faults.on_task(run, "ends-executors", since, end)
            or (not run.signalled and self._writes.restarts(run.alloc, run.task, since, end))
        )

    def _delay_outlasts_agent(self, run: Run, until: float) -> bool:
        """Whether the restart delay holds across a restart of the agent, as on the reference."""
        faults, machine, since = self._faults, self._history.machine(run.node), run.started.earliest
        is_written = faults.left_time_to_write(run.node, run.gone_by) and not machine.clock.changes
        return (
            is_the_reference(self._history)
            and faults.left_time_to_write(run.node, run.start)
            and (is_written or not faults.lost_power(run.node, run.end, until))
            and not faults.damaged(run.node, since, until)
            and not faults.on_task(run, "ends-executors", since, until)
            and not machine.full.touches(since, until)
            and not self._writes.restarts(run.alloc, run.task, since, until)
        )

    def _counts_after_disturbance(
        self, alloc: Alloc, run: Run, counts: set[_Count], by: float
    ) -> set[_Count]:
        """Returns the possible counts after a disturbance.

        A new agent counts from nothing, and a lost executor may count as an exit.
        """
        lost = self._faults.on_task(run, "ends-executors", run.started.earliest, by)
        most = max(count.spent for count in counts) + len(lost)
        limit = max(task.restart.attempts for task in alloc.task_policies(run.task)) + 1
        return {_Count(spent, alloc.first.earliest, by) for spent in range(min(most, limit) + 1)}


def _failed(run: Run, one_shot: bool) -> bool:
    if run.ended is None or run.signalled or run.ended.cause in ("stopped", "power"):
        return False
    return not (one_shot and run.succeeded)


def _next_counts(
    count: _Count, policy: Restart, exited_at: float, seen_by: float
) -> Iterator[tuple[_Count, float]]:
    """Yields each count that the agent may have after an exit, with the earliest restart."""
    counts = []
    if exited_at <= count.began_by + policy.interval + ROUNDING_SECONDS:
        counts.append(count._replace(spent=min(count.spent, policy.attempts) + 1))
    if seen_by >= count.began_after + policy.interval - ROUNDING_SECONDS:
        counts.append(_Count(1, exited_at, seen_by))
    for after in counts:
        if after.spent <= policy.attempts:
            yield after, exited_at + policy.delay
        else:
            yield after, after.began_after + policy.interval if policy.mode == "delay" else inf
