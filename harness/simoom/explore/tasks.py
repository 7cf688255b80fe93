"""What a worker is given, and what it sends back. All of it pickles."""

import gc
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from simoom.checks.findings import Check, Verdict
from simoom.engine.result import RunOptions, RunResult
from simoom.explore.coverage import Coverage
from simoom.explore.failure import Kind, Symptom, scenario_of
from simoom.explore.generator import run_seed
from simoom.explore.reach import Reach
from simoom.explore.shrinker import Shrinker, usual_attempts
from simoom.history.history import History
from simoom.history.records import AnyRecord, StepStarted
from simoom.pool import Say
from simoom.scenario.model import ScenarioJob

# Python's own threshold has the collector go through each cluster dozens of times while it lives.
_OBJECTS_BETWEEN_COLLECTIONS = 200_000

# On `sim`, a failure gets so much shrinking even if the budget is spent. Most need a tenth of it.
ASSURED_RECORDS = 100_000


@dataclass(frozen=True)
class TrySeed:
    seed: int
    is_retry: bool = False


@dataclass(frozen=True)
class Shrink:
    kind: Kind
    failing: RunResult
    within_seconds: float


@dataclass(frozen=True, kw_only=True)
class Tried:
    verdict: Verdict
    cluster_seconds: float
    coverage: Coverage
    result: RunResult | None  # Unless it passed.


@dataclass(frozen=True)
class Shrunk:
    result: RunResult
    finished: bool


Task = TrySeed | Shrink


@dataclass(frozen=True, kw_only=True)
class Exploration:
    target: str
    reach: Reach
    defects: tuple[str, ...] = ()
    checks: Mapping[str, Check] = field(default_factory=dict)
    own_jobs: Mapping[str, ScenarioJob] = field(default_factory=dict)

    def work(self, task: Task, say: Say) -> Tried | Shrunk:
        gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
        gc.collect(0)  # The last cluster: all of it is garbage, and still in the processor's cache.
        return self._try(task.seed, say) if isinstance(task, TrySeed) else self._shrink(task, say)

    def _try(self, seed: int, say: Say) -> Tried:
        def narrate(record: AnyRecord) -> None:
            if isinstance(record, StepStarted):
                say(f"seed {seed}: {record.text}")

        observer = narrate if self.reach.real_time else None
        result = run_seed(self._options(seed), self.reach, self.own_jobs, observer)
        judgement = result.judgement
        return Tried(
            verdict=judgement.verdict,
            cluster_seconds=judgement.cluster_seconds,
            coverage=Coverage.of(result),
            result=None if judgement.verdict == "pass" else portable(result),
        )

    def _shrink(self, task: Shrink, say: Say) -> Shrunk:
        seed = task.failing.history.header.seed

        def narrate(best: RunResult) -> None:
            if self.reach.real_time:
                say(f"seed {seed}: {task.kind.check} fails in {len(scenario_of(best).steps)} steps")

        shrinker = Shrinker(
            portable(task.failing),
            Symptom.of(task.failing.history, task.failing.judgement.violations[0]),
            self._options(seed),
            attempts=usual_attempts(self.target),
            within_seconds=task.within_seconds,
            assured_records=0 if self.reach.real_time else ASSURED_RECORDS,
            on_progress=narrate,
        )
        finished = shrinker.shrink()
        return Shrunk(portable(shrinker.best), finished)

    def _options(self, seed: int) -> RunOptions:
        return RunOptions(target=self.target, seed=seed, defects=self.defects, checks=self.checks)


def portable(result: RunResult) -> RunResult:
    """Without the indexes that the checks built over its history."""
    return replace(result, history=History(result.history.header, result.history.records))
