"""Which task comes next, and what the results add up to.

Results are counted in the order of their seeds, however they arrive. So the same seeds give the
same failures, shrunk from the same runs, on any number of workers.
"""

import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from typing import Protocol

from simoom.engine.result import RunResult
from simoom.explore.candidates import SHORT_ENOUGH_STEPS
from simoom.explore.coverage import Coverage
from simoom.explore.failure import Kind, in_general, kind_of, scenario_of
from simoom.explore.tasks import Shrink, Shrunk, Task, Tried, TrySeed
from simoom.pool import Lost

Executor = Callable[[Iterable[Task]], Generator[tuple[Task, Tried | Shrunk | Lost], None, None]]

# A shrink can end in a long scenario that no single edit improves, where another seed's would not.
MOST_SHRINKS_PER_FAILURE = 4
# The time that shrinking has once the budget is spent: this share of it, or at least so long.
OVERTIME_SHARE = 0.1
LEAST_OVERTIME_SECONDS = 3.0
# When the first seeds all end in `error` or `unsupported`, so will the rest.
HOPELESS_AFTER_SEEDS = 3
_MOST_REASONS = 20
_MOST_SEEDS_LISTED = 10


@dataclass
class Failure:
    kind: Kind
    best: RunResult
    seeds: int = 0
    shrunk: bool = False  # The shrinker got as far with `best` as it can.
    busy: bool = False
    unshrunk: deque[RunResult] = field(default_factory=deque)

    @property
    def steps(self) -> int:
        return len(scenario_of(self.best).steps)

    @property
    def is_final(self) -> bool:
        return self.shrunk and self.steps <= SHORT_ENOUGH_STEPS

    @property
    def wants_another_seed(self) -> bool:
        stayed_long = self.shrunk and not (self.is_final or self.busy or self.unshrunk)
        return stayed_long and self.seeds < MOST_SHRINKS_PER_FAILURE


@dataclass
class NoVerdict:
    """The seeds that had none, for one reason."""

    reason: str
    example: RunResult | None
    count: int = 0
    seeds: list[int] = field(default_factory=list)  # The first few.


class Listener(Protocol):
    def found(self, failure: Failure) -> None: ...

    def shrunk(self, failure: Failure) -> None: ...

    def lost(self, task: Task, lost: Lost) -> None: ...

    def advanced(self, campaign: "Campaign") -> None: ...


class Campaign:
    def __init__(
        self, seeds: range, budget_seconds: float, listener: Listener, *, exit_first: bool = False
    ) -> None:
        self.histories = 0
        self.inconclusive = 0
        self.cluster_seconds = 0.0
        self.coverage = Coverage()
        self.failures: dict[Kind, Failure] = {}
        self.no_verdicts: dict[str, NoVerdict] = {}
        self.seeds = seeds
        self._listener = listener
        self._began = time.monotonic()
        self._budget_seconds = budget_seconds
        self._exit_first = exit_first
        self._next_seed = seeds.start
        self._retries: deque[TrySeed] = deque()
        self._early: dict[int, Tried | Lost] = {}
        self._broken = 0

    @property
    def wall_seconds(self) -> float:
        return time.monotonic() - self._began

    @property
    def seeds_begun(self) -> range:
        return range(self.seeds.start, self._next_seed)

    def run(self, execute: Executor) -> None:
        """The last results can call for more work, after the executor has run out of tasks."""
        try:
            while (first := self._next_task()) is not None:
                with closing(execute(self._tasks(first))) as results:
                    for task, result in results:
                        self._take(task, result)
                        self._listener.advanced(self)
        finally:  # An interrupt leaves holes, and what lies beyond them still counts.
            for seed in sorted(self._early):
                self._count(seed, self._early.pop(seed))

    def _tasks(self, first: Task) -> Iterator[Task]:
        yield first
        yield from iter(self._next_task, None)

    def _next_task(self) -> Task | None:
        if self._retries:
            return self._retries.popleft()
        seeking = self._is_seeking()
        seeds_in_hand = len(self.seeds_begun) - self.histories - len(self._early)
        shrinks_in_hand = sum(failure.busy for failure in self.failures.values())
        # Half the workers go on seeking, however many failures there are to shrink.
        if (shrinks_in_hand <= seeds_in_hand or not seeking) and (shrink := self._next_shrink()):
            return shrink
        if seeking:
            self._next_seed += 1
            return TrySeed(self._next_seed - 1)
        return None

    def _is_seeking(self) -> bool:
        hopeless = self._broken == self.histories >= HOPELESS_AFTER_SEEDS
        content = self._exit_first and not all(f.wants_another_seed for f in self.failures.values())
        in_time = self.wall_seconds < self._budget_seconds or not self.seeds_begun
        return self._next_seed < self.seeds.stop and in_time and not (hopeless or content)

    def _next_shrink(self) -> Shrink | None:
        """Even with no time left, since on `sim` some shrinking is assured."""
        for failure in self.failures.values():
            if failure.unshrunk and not (failure.busy or failure.is_final):
                failure.busy = True
                left = self._budget_seconds - self.wall_seconds
                overtime = max(LEAST_OVERTIME_SECONDS, OVERTIME_SHARE * self._budget_seconds)
                # Only half, or on containers the first failure would be the last one sought.
                return Shrink(
                    failure.kind, failure.unshrunk.popleft(), overtime + min(left, left / 2)
                )
        return None

    def _take(self, task: Task, result: Tried | Shrunk | Lost) -> None:
        if isinstance(result, Lost):
            self._listener.lost(task, result)
        if isinstance(task, Shrink):
            assert not isinstance(result, Tried)
            self._take_shrunk(self.failures[task.kind], result)
        elif isinstance(result, Lost) and not task.is_retry:
            self._retries.append(TrySeed(task.seed, is_retry=True))
        else:
            assert not isinstance(result, Shrunk)
            self._early[task.seed] = result
            while (seed := self.seeds.start + self.histories) in self._early:
                self._count(seed, self._early.pop(seed))

    def _take_shrunk(self, failure: Failure, shrunk: Shrunk | Lost) -> None:
        failure.busy = False
        if isinstance(shrunk, Shrunk):
            steps = len(scenario_of(shrunk.result).steps)
            first = shrunk.result.history.header.seed == failure.best.history.header.seed
            if first or (steps, not shrunk.finished) < (failure.steps, not failure.shrunk):
                failure.best, failure.shrunk = shrunk.result, shrunk.finished
                self._listener.shrunk(failure)

    def _count(self, seed: int, tried: Tried | Lost) -> None:
        self.histories += 1
        if isinstance(tried, Lost):
            self._broken += 1
            self._no_verdict(seed, f"lost twice: {tried.reason}", None)
            return
        self.cluster_seconds += tried.cluster_seconds
        self.coverage.add(tried.coverage)
        self._broken += tried.verdict in ("error", "unsupported")
        if tried.result is not None and tried.verdict == "violation":
            self._violation(tried.result)
        elif tried.result is not None:
            reason = f"{tried.verdict}: {tried.result.judgement.reason}"
            self._no_verdict(seed, reason, tried.result)

    def _violation(self, result: RunResult) -> None:
        """Only the earliest counts: the others mostly follow from it."""
        kind = kind_of(result.judgement.violations[0])
        failure = self.failures.setdefault(kind, Failure(kind, result))
        failure.seeds += 1
        if failure.seeds <= MOST_SHRINKS_PER_FAILURE:
            failure.unshrunk.append(result)
        if failure.seeds == 1:
            self._listener.found(failure)

    def _no_verdict(self, seed: int, reason: str, result: RunResult | None) -> None:
        self.inconclusive += 1
        key = in_general(reason.partition(";")[0])
        if key not in self.no_verdicts and len(self.no_verdicts) >= _MOST_REASONS:
            key = reason = "other reasons"
        alike = self.no_verdicts.setdefault(key, NoVerdict(reason, result))
        alike.count += 1
        if len(alike.seeds) < _MOST_SEEDS_LISTED:
            alike.seeds.append(seed)
