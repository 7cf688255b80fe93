"""Which task an exploration hands out next, and what becomes of each result.

On `sim`, results are counted in the order of their seeds, however they arrive. So the same seeds
give the same failures, shrunk from the same runs, on any number of workers. On containers, where
no run repeats anyway, each counts as it arrives.
"""

import time
from collections import Counter, deque
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from typing import Protocol

from simoom.explore.findings import Failure, Findings
from simoom.explore.guidance.guide import Guide
from simoom.explore.shrinking import Shrinking
from simoom.explore.tasks import Rehearsal, Rehearse, Shrink, Task, TaskResult, Tried, TrySeed
from simoom.pool import Lost

Executor = Callable[[Iterable[Task | None]], Generator[tuple[Task, TaskResult | Lost], None, None]]

# The time that shrinking has once the budget is spent: this share of it, or at least so long.
OVERTIME_SHARE = 0.1
LEAST_OVERTIME_SECONDS = 3.0
# On `sim`, a failure gets so much shrinking even if the budget is spent. Most need a tenth of it.
ASSURED_RECORDS = 100_000
# When the first seeds all end in `error` or `unsupported`, so will the rest.
HOPELESS_AFTER_SEEDS = 3


@dataclass(frozen=True, kw_only=True)
class Settings:
    seeds: range
    budget_seconds: float
    real_time: bool = False
    workers: int = 1  # The most clusters that one shrink may use at a time.
    shrink: bool = True
    exit_first: bool = False


class Listener(Protocol):
    def ran(self, seed: int, tried: Tried, seconds: float) -> None: ...

    def found(self, failure: Failure) -> None: ...

    def shrunk(self, failure: Failure) -> None: ...

    def lost(self, task: Task, lost: Lost) -> None: ...

    def advanced(self, campaign: "Campaign") -> None: ...


class Campaign:
    def __init__(self, settings: Settings, guide: Guide, listener: Listener) -> None:
        self.settings = settings
        self.guide = guide
        self.findings = Findings()
        self._listener = listener
        self._began = time.monotonic()
        self._next_seed = settings.seeds.start
        self._retries: deque[TrySeed] = deque()
        self._early: dict[int, Tried | Lost] = {}
        self._in_hand: Counter[type[Task]] = Counter()
        self._shrinkings: dict[int, tuple[Failure, Shrinking]] = {}  # Those that are not over.
        self._shrinkings_begun = 0

    @property
    def wall_seconds(self) -> float:
        return time.monotonic() - self._began

    @property
    def seeds_begun(self) -> range:
        return range(self.settings.seeds.start, self._next_seed)

    def run(self, execute: Executor) -> None:
        try:
            with closing(execute(self._tasks())) as results:
                for task, result in results:
                    self._take(task, result)
                    self._listener.advanced(self)
        finally:  # An interrupt leaves holes, and what lies beyond them still counts.
            for seed in sorted(self._early):
                self._count(seed, self._early.pop(seed))
            for number in list(self._shrinkings):
                self._end_shrinking(number)
            self.guide.finish()

    def _tasks(self) -> Iterator[Task | None]:
        """None waits for the next result, which may call for more work."""
        while (task := self._next_task()) is not None or self._in_hand.total():
            if task is not None:
                self._in_hand[type(task)] += 1
            yield task

    def _next_task(self) -> Task | None:
        if self._retries:
            return self._retries.popleft()
        # Half the workers go on seeking, however many failures there are to shrink.
        has_its_half = 2 * self._in_hand[Shrink] > self._in_hand.total()
        if not (has_its_half and self._is_seeking()) and (shrink := self._next_shrink()):
            return shrink
        task = self.guide.plan(self._next_seed) if self._is_seeking() else None
        self._next_seed += isinstance(task, TrySeed)
        return task

    def _is_seeking(self) -> bool:
        findings, settings = self.findings, self.settings
        hopeless = findings.broken == findings.histories >= HOPELESS_AFTER_SEEDS
        failures = findings.failures.values()
        content = settings.exit_first and not all(each.wants_another_seed for each in failures)
        in_time = self.wall_seconds < settings.budget_seconds or not self.seeds_begun
        return self._next_seed < settings.seeds.stop and in_time and not (hopeless or content)

    def _next_shrink(self) -> Shrink | None:
        for number in list(self._shrinkings):
            if task := self._go_on_shrinking(number):
                return task
        for failure in self.findings.failures.values() if self.settings.shrink else ():
            while failure.unshrunk and not (failure.busy or failure.is_final):
                if task := self._go_on_shrinking(self._begin_shrinking(failure)):
                    return task
        return None

    def _begin_shrinking(self, failure: Failure) -> int:
        """Even with no time left, since on `sim` some shrinking is assured."""
        settings = self.settings
        left = settings.budget_seconds - self.wall_seconds
        overtime = max(LEAST_OVERTIME_SECONDS, OVERTIME_SHARE * settings.budget_seconds)
        shrinking = Shrinking(
            *failure.unshrunk.popleft(),
            workers=settings.workers,
            # Only half, or on containers the first failure would be the last one sought.
            within_seconds=overtime + min(left, left / 2),
            assured_records=0 if settings.real_time else ASSURED_RECORDS,
        )
        failure.busy = True
        self._shrinkings_begun += 1
        self._shrinkings[self._shrinkings_begun] = failure, shrinking
        return self._shrinkings_begun

    def _go_on_shrinking(self, number: int) -> Shrink | None:
        _, shrinking = self._shrinkings[number]
        task = shrinking.next_task()
        if shrinking.is_over:
            self._end_shrinking(number)
        return None if task is None else Shrink(number, task)

    def _end_shrinking(self, number: int) -> None:
        failure, shrinking = self._shrinkings.pop(number)
        failure.busy = False
        if failure.offer(shrinking.best, finished=shrinking.finished):
            self._listener.shrunk(failure)

    def _take(self, task: Task, result: TaskResult | Lost) -> None:
        self._in_hand[type(task)] -= 1
        if isinstance(result, Lost):
            self._listener.lost(task, result)
        if isinstance(task, TrySeed):
            assert isinstance(result, Tried | Lost)
            self._take_run(task, result)
        elif isinstance(task, Rehearse):
            assert isinstance(result, Rehearsal | Lost)
            self.guide.take_rehearsal(task, result)
        elif task.shrinking in self._shrinkings:
            assert not isinstance(result, Tried | Rehearsal)
            _, shrinking = self._shrinkings[task.shrinking]
            shrinking.take(task.task, result)
            if shrinking.is_over:
                self._end_shrinking(task.shrinking)

    def _take_run(self, task: TrySeed, tried: Tried | Lost) -> None:
        if isinstance(tried, Lost) and not task.is_retry:
            self._retries.append(replace(task, is_retry=True))
            return
        self.guide.take_run(task, tried)
        if self.settings.real_time:
            self._count(task.seed, tried)
            return
        self._early[task.seed] = tried
        while (seed := self.settings.seeds.start + self.findings.histories) in self._early:
            self._count(seed, self._early.pop(seed))

    def _count(self, seed: int, tried: Tried | Lost) -> None:
        seconds = self.wall_seconds
        found = self.findings.count(seed, tried, seconds if self.settings.real_time else None)
        if isinstance(tried, Tried):
            self._listener.ran(seed, tried, seconds)
        for failure in found:
            self._listener.found(failure)
