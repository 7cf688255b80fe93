"""The shrinking of one failure, as tasks for any pool of workers.

`Shrinking` runs nothing itself, so an exploration can mix its tasks with seeds. Where runs are
cheap, one task does it all, and the result is the same with any number of workers. On containers
a task either screens candidates on `sim`, or runs one candidate on one cluster.
"""

import math
import time
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from functools import partial
from itertools import chain, zip_longest

from simoom.checks.findings import SAME_AS_SIM, Check, Violation
from simoom.engine.result import RunOptions, RunResult
from simoom.explore.candidates import SHORT_ENOUGH_STEPS, outline_of, size_of
from simoom.explore.failure import Symptom, scenario_of
from simoom.explore.screening import Approach
from simoom.explore.shrink_tasks import (
    Screen,
    ShrinkResult,
    ShrinkTask,
    ShrinkWhole,
    Shrunk,
    TryCandidate,
)
from simoom.explore.shrinker import usual_attempts
from simoom.explore.simpler_steps import stuck_step
from simoom.pool import Lost, Say, Workers
from simoom.scenario.model import Scenario
from simoom.targets.names import capabilities_of

# A shrink on containers ends when so many runs in a row, for each attempt, have gained nothing.
_PATIENCE_WHILE_LONG = 4
_PATIENCE_ONCE_SHORT = 1


class Shrinking:
    """`best` is always a run that shows the bug, so it may be stopped at any time.

    It has `within_seconds` from when it first gets a worker, but starts no run after the
    `time.monotonic()` given as `not_after`.
    """

    def __init__(
        self,
        failing: RunResult,
        violation: Violation,
        *,
        workers: int = 1,
        attempts: int | None = None,
        within_seconds: float = math.inf,
        not_after: float = math.inf,
        assured_records: int = 0,
        screened: bool | None = None,
    ) -> None:
        target = failing.history.header.target
        self.best = failing
        self.symptom = Symptom.of(failing.history, violation)
        self.is_over = False
        self.finished = False  # It is over, and not for want of time or of verdicts.
        self.runs = 0  # Of candidates that were screened.
        self._header = failing.history.header
        self._workers = workers
        self._attempts = attempts or usual_attempts(target)
        self._within_seconds = within_seconds
        self._not_after = not_after
        self._deadline: float | None = None
        self._assured_records = assured_records
        self._screened = capabilities_of(target).containers if screened is None else screened
        assert self._screened or violation.check != SAME_AS_SIM
        self._ladders: dict[Approach, list[Scenario]] = {}  # Made from `best`.
        self._in_hand: list[ShrinkTask] = []
        self._tries: Counter[str] = Counter()
        self._misses_in_a_row = 0
        self._untested_in_a_row = 0  # Those of the misses that had no verdict.

    @property
    def steps(self) -> int:
        return len(scenario_of(self.best).steps)

    def next_task(self) -> ShrinkTask | None:
        """None if it awaits results, or is over."""
        if self._deadline is None:
            self._deadline = min(time.monotonic() + self._within_seconds, self._not_after)
        task = None if self.is_over else self._choose(self._deadline - time.monotonic())
        if task is not None:
            self._in_hand.append(task)
        return task

    def take(self, task: ShrinkTask, result: ShrinkResult) -> None:
        self._in_hand.remove(task)
        if isinstance(task, TryCandidate):
            self._take_run(task.candidate, result)
        elif isinstance(result, Shrunk):
            self.best = result.result
            self._end(finished=result.finished)
        elif not isinstance(result, list):
            self._end(finished=False)
        elif isinstance(task, Screen) and task.failing.scenario == self.best.scenario:
            self._ladders[task.approach] = result
        if not (self.is_over or self._has_hope()):
            self._end(finished=2 * self._untested_in_a_row <= self._misses_in_a_row)

    def _choose(self, seconds_left: float) -> ShrinkTask | None:
        about = (self.symptom, self._header)
        if not self._screened:
            whole = ShrinkWhole(
                *about, self.best, self._attempts, seconds_left, self._assured_records
            )
            return None if self._in_hand else whole
        if seconds_left <= 0:
            if not self._gains_in_hand():
                self._end(finished=False)
            return None
        misses_at_worst = self._misses_in_a_row + self._gains_in_hand()
        if len(self._in_hand) >= self._workers or misses_at_worst >= self._patience:
            return None
        candidate = min(self._candidates(), key=self._tries_of, default=None)
        screening = [task.approach for task in self._screens_in_hand()]
        has_untried = candidate is not None and not self._tries_of(candidate)
        for approach in Approach:
            is_due = approach is not Approach.SINGLE_EDITS or not (has_untried or screening)
            if is_due and approach not in (*self._ladders, *screening):
                return Screen(*about, self.best, approach)
        if candidate is None or (screening and not has_untried):
            return None
        self._tries[outline_of(candidate)] += 1
        return TryCandidate(*about, candidate)

    @property
    def _patience(self) -> int:
        each = _PATIENCE_ONCE_SHORT if self.steps <= SHORT_ENOUGH_STEPS else _PATIENCE_WHILE_LONG
        return max(self._attempts * each, self._workers)

    def _has_hope(self) -> bool:
        has_more = len(self._ladders) < len(Approach) or bool(self._candidates())
        return bool(self._gains_in_hand()) or (has_more and self._misses_in_a_row < self._patience)

    def _candidates(self) -> list[Scenario]:
        """The ladders take turns."""
        turns = chain(*zip_longest(*(each for _, each in sorted(self._ladders.items()))))
        return [each for each in turns if each and self._tries_of(each) < self._attempts]

    def _tries_of(self, candidate: Scenario) -> int:
        return self._tries[outline_of(candidate)]

    def _screens_in_hand(self) -> list[Screen]:
        screens = (task for task in self._in_hand if isinstance(task, Screen))
        return [task for task in screens if task.failing.scenario == self.best.scenario]

    def _gains_in_hand(self) -> int:
        """How many of the candidates that are running are smaller than the best."""
        candidates = (task.candidate for task in self._in_hand if isinstance(task, TryCandidate))
        return sum(size_of(each) < size_of(scenario_of(self.best)) for each in candidates)

    def _take_run(self, candidate: Scenario, failing: ShrinkResult) -> None:
        self.runs += 1
        if size_of(candidate) >= size_of(scenario_of(self.best)):
            return
        if not isinstance(failing, RunResult) or (
            stuck_step(failing) is not None and stuck_step(self.best) is None
        ):
            self._misses_in_a_row += 1
            self._untested_in_a_row += isinstance(failing, Lost)
        else:
            self.best, self._ladders = failing, {}
            self._misses_in_a_row = self._untested_in_a_row = 0

    def _end(self, *, finished: bool) -> None:
        self.is_over, self.finished = True, finished


def shrink_side_by_side(
    shrinkings: Sequence[Shrinking],
    pool: Workers,
    checks: Mapping[str, Check],
    say: Say,
) -> None:
    """Until all are over. They take turns, so each gets its likeliest candidate tried early."""
    begun: Counter[int] = Counter()

    def tasks() -> Iterator[tuple[int, ShrinkTask] | None]:
        while True:
            turns = sorted(range(len(shrinkings)), key=begun.__getitem__)
            item = next(((n, task) for n in turns if (task := shrinkings[n].next_task())), None)
            if item is not None:
                begun[item[0]] += isinstance(item[1], TryCandidate)
            elif all(each.is_over for each in shrinkings):
                return
            yield item

    def tell(item: tuple[int, ShrinkTask], news: str) -> None:
        say(f"{item[1].header.scenario}: {news}")

    with closing(pool.run_all(partial(_work, checks), tasks(), tell)) as results:
        for (index, task), result in results:
            shrinking, before = shrinkings[index], shrinkings[index].best
            shrinking.take(task, result)
            if isinstance(result, Lost):
                tell((index, task), result.reason)
            if shrinking.best is not before:
                tell((index, task), task.progress(shrinking.best))
            if all(each.is_over for each in shrinkings):
                return


def _work(checks: Mapping[str, Check], item: tuple[int, ShrinkTask], say: Say) -> ShrinkResult:
    task = item[1]
    target, defects = task.header.target, task.header.defects
    return task.run(RunOptions(target=target, seed=task.seed, defects=defects, checks=checks), say)
