"""What the runs of an exploration add up to."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field

from simoom.checks.findings import Violation
from simoom.engine.result import RunResult
from simoom.explore.candidates import SHORT_ENOUGH_STEPS
from simoom.explore.exercised import Exercised
from simoom.explore.failure import Symptom, in_general, scenario_of
from simoom.explore.tasks import Tried
from simoom.pool import Lost

# A shrink can end in a long scenario that no single edit improves, where another seed's would not.
MOST_SHRINKS_PER_FAILURE = 4
_MOST_REASONS = 20
_MOST_SEEDS_LISTED = 10


@dataclass(kw_only=True)
class Sightings:
    """How many runs showed one bug, and which was the first."""

    first_seed: int
    first_seconds: float | None  # Into the exploration. None on `sim`, where results must repeat.
    runs: int = 0


@dataclass(kw_only=True)
class Failure:
    """A bug that the catalogue does not have for this target."""

    symptom: Symptom
    best: RunResult
    sightings: Sightings
    shrunk: bool = False  # The shrinker got as far with `best` as it can.
    busy: bool = False
    unshrunk: deque[tuple[RunResult, Violation]] = field(default_factory=deque)

    @property
    def check(self) -> str:
        return self.symptom.kind.check

    @property
    def name(self) -> str:
        return self.symptom.diagnosis or f"{self.check}: {self.symptom.kind.promise}".rstrip(": ")

    @property
    def steps(self) -> int:
        return len(scenario_of(self.best).steps)

    @property
    def is_final(self) -> bool:
        return self.shrunk and self.steps <= SHORT_ENOUGH_STEPS

    @property
    def wants_another_seed(self) -> bool:
        stayed_long = self.shrunk and not (self.is_final or self.busy or self.unshrunk)
        return stayed_long and self.sightings.runs < MOST_SHRINKS_PER_FAILURE

    def offer(self, result: RunResult, *, finished: bool) -> bool:
        """Take the outcome of a shrink as `best` if it is better, and say whether it was."""
        steps = len(scenario_of(result).steps)
        same_run = result.history.header.seed == self.best.history.header.seed
        if is_better := same_run or (steps, not finished) < (self.steps, not self.shrunk):
            self.best, self.shrunk = result, finished
        return is_better


@dataclass
class NoVerdict:
    """The seeds that had none, for one reason."""

    reason: str
    example: RunResult | None
    count: int = 0
    seeds: list[int] = field(default_factory=list)  # The first few.


class Findings:
    def __init__(self) -> None:
        self.histories = 0
        self.inconclusive = 0
        self.broken = 0  # Runs that ended in `error` or `unsupported`, or were lost.
        self.cluster_seconds = 0.0
        self.exercised = Exercised()
        self.known: dict[str, Sightings] = {}
        self.failures: dict[Symptom, Failure] = {}
        self.no_verdicts: dict[str, NoVerdict] = {}

    def count(self, seed: int, tried: Tried | Lost, seconds: float | None) -> list[Failure]:
        """Returns the failures that no earlier run has shown."""
        self.histories += 1
        if isinstance(tried, Lost):
            self.broken += 1
            self._no_verdict(seed, f"lost twice: {tried.reason}", None)
            return []
        self.cluster_seconds += tried.cluster_seconds
        self.exercised.add(tried.exercised)
        self.broken += tried.verdict in ("error", "unsupported")
        if reason := tried.why_no_verdict:
            self._no_verdict(seed, reason, tried.result)
        return list(self._sight(seed, tried, seconds))

    def _sight(self, seed: int, tried: Tried, seconds: float | None) -> Iterator[Failure]:
        for name in tried.known:
            first = Sightings(first_seed=seed, first_seconds=seconds)
            self.known.setdefault(name, first).runs += 1
        for symptom, violation in tried.failures.items():
            assert tried.result is not None
            if symptom not in self.failures:
                first = Sightings(first_seed=seed, first_seconds=seconds)
                self.failures[symptom] = Failure(
                    symptom=symptom, best=tried.result, sightings=first
                )
            failure = self.failures[symptom]
            failure.sightings.runs += 1
            if failure.sightings.runs <= MOST_SHRINKS_PER_FAILURE:
                failure.unshrunk.append((tried.result, violation))
            if failure.sightings.runs == 1:
                yield failure

    def _no_verdict(self, seed: int, reason: str, result: RunResult | None) -> None:
        self.inconclusive += 1
        key = in_general(reason.partition(";")[0])
        if key not in self.no_verdicts and len(self.no_verdicts) >= _MOST_REASONS:
            key = reason = "other reasons"
        alike = self.no_verdicts.setdefault(key, NoVerdict(reason, result))
        alike.count += 1
        if len(alike.seeds) < _MOST_SEEDS_LISTED:
            alike.seeds.append(seed)
