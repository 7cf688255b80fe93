"""What a worker is given, and what it sends back. All of it pickles."""

import gc
from collections.abc import Mapping
from dataclasses import dataclass, field

from simoom.bugs import diagnose
from simoom.checks.findings import Check, Judgement, Verdict, Violation
from simoom.engine.result import RunOptions, RunResult
from simoom.explore.compare import compared
from simoom.explore.exercised import Exercised
from simoom.explore.failure import Symptom
from simoom.explore.generator import run_seed
from simoom.explore.guidance.points import Points, points_of
from simoom.explore.reach import Reach
from simoom.explore.recipe import Recipe
from simoom.explore.shrink_tasks import ShrinkResult, ShrinkTask
from simoom.garbage import collect_rarely
from simoom.history.records import AnyRecord, StepStarted
from simoom.pool import Say
from simoom.scenario.model import ScenarioJob


@dataclass(frozen=True)
class TrySeed:
    """One run on the target. The recipe gives the scenario, and the seed the target's timing."""

    seed: int
    recipe: Recipe
    is_retry: bool = False


@dataclass(frozen=True, kw_only=True)
class Tried:
    verdict: Verdict
    cluster_seconds: float
    records: int
    exercised: Exercised
    points: Points = frozenset()  # Only for a guide.
    known: tuple[str, ...] = ()  # The catalogue's name of each known bug that it shows.
    failures: Mapping[Symptom, Violation] = field(default_factory=dict)  # The other ones.
    result: RunResult | None = None  # Unless it passed.

    @property
    def why_no_verdict(self) -> str | None:
        """A known bug is no failure, so it does not make up for what could not be judged."""
        if self.verdict == "pass" or self.failures:
            return None
        judgement = self.result.judgement if self.result else Judgement(self.verdict)
        if self.verdict == "violation":
            return ": ".join(judgement.obstacle) if judgement.obstacle else None
        return f"{judgement.verdict}: {judgement.reason}"

    @property
    def has_verdict(self) -> bool:
        return self.why_no_verdict is None


@dataclass(frozen=True)
class Rehearse:
    """A run on `sim` of what the recipe would draw for a container target."""

    seed: int
    recipe: Recipe


@dataclass(frozen=True, kw_only=True)
class Rehearsal:
    passed: bool
    cluster_seconds: float
    points: Points


@dataclass(frozen=True)
class Shrink:
    shrinking: int  # Which of the campaign's it belongs to.
    task: ShrinkTask


Task = TrySeed | Rehearse | Shrink
TaskResult = Tried | Rehearsal | ShrinkResult


@dataclass(frozen=True, kw_only=True)
class Exploration:
    target: str
    reach: Reach
    defects: tuple[str, ...] = ()
    checks: Mapping[str, Check] = field(default_factory=dict)
    own_jobs: Mapping[str, ScenarioJob] = field(default_factory=dict)
    guided: bool = False
    compare: bool = False

    def work(self, task: Task, say: Say) -> TaskResult:
        collect_rarely()
        gc.collect(0)  # The last cluster: all of it is garbage, and still in the processor's cache.
        if isinstance(task, Shrink):
            return task.task.run(self._options(task.task.seed), say)
        return self._try(task, say) if isinstance(task, TrySeed) else self._rehearse(task)

    def _try(self, task: TrySeed, say: Say) -> Tried:
        def narrate(record: AnyRecord) -> None:
            if isinstance(record, StepStarted):
                say(f"seed {task.seed}: {record.text}")

        observer = narrate if self.reach.real_time else None
        options = self._options(task.seed)
        result = run_seed(options, self.reach, self.own_jobs, observer, task.recipe)
        if self.compare:
            result = compared(result, options)
        judgement = result.judgement
        known, failures = _sorted_out(result, jobs_are_unrelated=self.reach.packed)
        return Tried(
            verdict=judgement.verdict,
            cluster_seconds=judgement.cluster_seconds,
            records=len(result.history.records),
            exercised=Exercised.of(result),
            points=points_of(result.history) if self.guided else frozenset(),
            known=known,
            failures=failures,
            result=None if judgement.verdict == "pass" else result,
        )

    def _rehearse(self, task: Rehearse) -> Rehearsal:
        options = RunOptions(target="sim", seed=task.seed)
        result = run_seed(options, self.reach, self.own_jobs, recipe=task.recipe)
        return Rehearsal(
            passed=result.judgement.verdict == "pass",
            cluster_seconds=result.judgement.cluster_seconds,
            points=points_of(result.history),
        )

    def _options(self, seed: int) -> RunOptions:
        return RunOptions(target=self.target, seed=seed, defects=self.defects, checks=self.checks)


def _sorted_out(
    result: RunResult, *, jobs_are_unrelated: bool
) -> tuple[tuple[str, ...], dict[Symptom, Violation]]:
    """The run's known bugs, and its earliest other violation, since later ones mostly follow.

    Where the jobs have nothing to do with each other, each job has an earliest of its own.
    """
    diagnoses = diagnose(result.history, result.judgement.violations)
    earliest: dict[str | None, Violation] = {}
    for diagnosis in diagnoses:
        if diagnosis.known is None:
            earliest.setdefault(diagnosis.job if jobs_are_unrelated else None, diagnosis.violation)
    failures: dict[Symptom, Violation] = {}
    for violation in earliest.values():
        failures.setdefault(Symptom.of(result.history, violation), violation)
    return tuple(dict.fromkeys(each.known for each in diagnoses if each.known)), failures
