"""The shrinking of one failure, as tasks for any pool of workers.

`Shrinking` runs nothing itself, so an exploration can mix its tasks with seeds. Where runs are
cheap, one task does it all, and the result is the same with any number of workers. On containers
a task either screens candidates on `sim`, or runs one candidate on one cluster.
"""

import math
import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial

from simoom.checks.findings import Check, Judgement, Violation
from simoom.engine.result import RunOptions, RunResult
from simoom.engine.runner import run_scenario
from simoom.explore.candidates import SHORT_ENOUGH_STEPS, size_of
from simoom.explore.failure import Symptom, scenario_of
from simoom.explore.screening import ladder
from simoom.explore.shrinker import Shrinker, usual_attempts
from simoom.explore.simpler_steps import stuck_step
from simoom.history.history import History
from simoom.history.records import Header
from simoom.pool import Lost, Say, Workers
from simoom.scenario.model import Scenario
from simoom.targets.names import capabilities_of

# A shrink on containers ends when so many runs in a row, for each attempt, have gained nothing.
_PATIENCE_WHILE_LONG = 4
_PATIENCE_ONCE_SHORT = 1


@dataclass(frozen=True)
class Shrunk:
    result: RunResult
    finished: bool


@dataclass(frozen=True)
class _Task:
    symptom: Symptom
    header: Header  # Of the run that failed.

    @property
    def seed(self) -> int:
        return self.header.seed

    @property
    def check(self) -> str:
        return self.symptom.kind.check


@dataclass(frozen=True)
class ShrinkWhole(_Task):
    """Edit by edit, on the target itself."""

    failing: RunResult
    attempts: int
    within_seconds: float
    assured_records: int

    def run(self, options: RunOptions) -> Shrunk:
        shrinker = Shrinker(
            self.failing,
            self.symptom,
            options,
            attempts=self.attempts,
            within_seconds=self.within_seconds,
            assured_records=self.assured_records,
        )
        finished = shrinker.shrink()
        return Shrunk(shrinker.best, finished)


@dataclass(frozen=True)
class Screen(_Task):
    failing: RunResult

    def run(self, options: RunOptions) -> list[Scenario]:
        return ladder(self.failing, self.symptom, options)


@dataclass(frozen=True)
class TryCandidate(_Task):
    candidate: Scenario

    def run(self, options: RunOptions) -> RunResult | None:
        """None unless it shows the bug."""

        def has_shown(history: History, judgement: Judgement) -> bool:
            return self.symptom.violation_among(history, judgement.violations) is not None

        result = run_scenario(
            self.candidate, replace(options, ends_once=has_shown, awaits_admission=True)
        )
        return result if self.symptom.violation_in(result) else None


ShrinkTask = ShrinkWhole | Screen | TryCandidate
ShrinkResult = Shrunk | list[Scenario] | RunResult | None


class Shrinking:
    """`best` is always a run that shows the bug, so it may be stopped at any time."""

    def __init__(
        self,
        failing: RunResult,
        violation: Violation,
        *,
        workers: int = 1,
        attempts: int | None = None,
        within_seconds: float = math.inf,
        assured_records: int = 0,
        screened: bool | None = None,
    ) -> None:
        target = failing.history.header.target
        self.best = failing
        self.symptom = Symptom.of(failing.history, violation)
        self.is_over = False
        self.finished = False  # It is over, and not for want of time.
        self.runs = 0  # Of candidates that were screened.
        self._header = failing.history.header
        self._workers = workers
        self._attempts = attempts or usual_attempts(target)
        self._within_seconds = within_seconds
        self._deadline: float | None = None
        self._assured_records = assured_records
        self._screened = capabilities_of(target).containers if screened is None else screened
        self._ladder: list[Scenario] | None = None  # None until `best` has been screened.
        self._in_hand: list[ShrinkTask] = []
        self._tries: Counter[str] = Counter()
        self._misses_in_a_row = 0

    @property
    def steps(self) -> int:
        return len(scenario_of(self.best).steps)

    def next_task(self) -> ShrinkTask | None:
        """None if it awaits results, or is over."""
        if self._deadline is None:  # Its time begins when it first gets a worker.
            self._deadline = time.monotonic() + self._within_seconds
        task = None if self.is_over else self._choose(self._deadline - time.monotonic())
        if task is not None:
            self._in_hand.append(task)
        return task

    def take(self, task: ShrinkTask, result: ShrinkResult | Lost) -> None:
        self._in_hand.remove(task)
        if isinstance(task, TryCandidate):
            self._take_run(result if isinstance(result, RunResult) else None)
        elif isinstance(result, Shrunk):
            self.best = result.result
            self._end(finished=result.finished)
        elif not isinstance(result, list):
            self._end(finished=False)
        elif task.failing.scenario == self.best.scenario:
            self._ladder = result
        if not (
            self.is_over or self._awaits_a_gain() or self._ladder is None or self._worth_a_try()
        ):
            self._end(finished=True)

    def _choose(self, seconds_left: float) -> ShrinkTask | None:
        if not self._screened:
            limits = (self._attempts, seconds_left, self._assured_records)
            return (
                None
                if self._in_hand
                else ShrinkWhole(self.symptom, self._header, self.best, *limits)
            )
        if seconds_left <= 0:
            if not self._awaits_a_gain():
                self._end(finished=False)
            return None
        if len(self._in_hand) >= self._workers:
            return None
        if self._ladder is None:
            is_screening = any(isinstance(task, Screen) for task in self._in_hand)
            return None if is_screening else Screen(self.symptom, self._header, self.best)
        if not (candidates := self._worth_a_try()):
            return None
        candidate = min(candidates, key=lambda each: self._tries[repr(each)])
        self._tries[repr(candidate)] += 1
        return TryCandidate(self.symptom, self._header, candidate)

    def _worth_a_try(self) -> list[Scenario]:
        is_short = self.steps <= SHORT_ENOUGH_STEPS
        patience = self._attempts * (_PATIENCE_ONCE_SHORT if is_short else _PATIENCE_WHILE_LONG)
        if self._misses_in_a_row + len(self._candidates_in_hand()) >= max(patience, self._workers):
            return []
        return [each for each in self._ladder or () if self._tries[repr(each)] < self._attempts]

    def _candidates_in_hand(self) -> list[Scenario]:
        """Those that would be a gain."""
        candidates = (task.candidate for task in self._in_hand if isinstance(task, TryCandidate))
        return [each for each in candidates if size_of(each) < size_of(scenario_of(self.best))]

    def _awaits_a_gain(self) -> bool:
        return bool(self._candidates_in_hand())

    def _take_run(self, failing: RunResult | None) -> None:
        self.runs += 1
        if failing is None or (stuck_step(failing) is not None and stuck_step(self.best) is None):
            self._misses_in_a_row += 1
        elif size_of(scenario_of(failing)) < size_of(scenario_of(self.best)):
            self.best, self._ladder, self._misses_in_a_row = failing, None, 0

    def _end(self, *, finished: bool) -> None:
        self.is_over, self.finished = True, finished


def shrink_side_by_side(
    shrinkings: Sequence[Shrinking],
    pool: Workers,
    checks: Mapping[str, Check],
    on_progress: Callable[[Shrinking], None] = lambda shrinking: None,
) -> None:
    """Until all are over. The earlier ones have first call on a worker."""

    def tasks() -> Iterator[tuple[int, ShrinkTask] | None]:
        while not all(each.is_over for each in shrinkings):
            offered = ((n, task) for n, each in enumerate(shrinkings) if (task := each.next_task()))
            if (item := next(offered, None)) or not all(each.is_over for each in shrinkings):
                yield item

    with closing(pool.run_all(partial(_work, checks), tasks())) as results:
        for (index, task), result in results:
            shrinking, before = shrinkings[index], shrinkings[index].best
            shrinking.take(task, result)
            if shrinking.best is not before:
                on_progress(shrinking)
            if all(each.is_over for each in shrinkings):
                return


def _work(checks: Mapping[str, Check], item: tuple[int, ShrinkTask], _: Say) -> ShrinkResult:
    task = item[1]
    target, defects = task.header.target, task.header.defects
    return task.run(RunOptions(target=target, seed=task.seed, defects=defects, checks=checks))
