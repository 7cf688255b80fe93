"""The work that a shrink hands to workers, and what they send back. All of it pickles."""

from dataclasses import dataclass, replace

from simoom.checks.findings import SAME_AS_SIM, Judgement
from simoom.engine.result import RunOptions, RunResult
from simoom.engine.runner import run_scenario
from simoom.explore.compare import with_differences
from simoom.explore.failure import Symptom, scenario_of
from simoom.explore.screening import Approach, ladder
from simoom.explore.shrinker import Shrinker
from simoom.explore.simpler_steps import stuck_step
from simoom.history.history import History
from simoom.history.records import Aborted, Header
from simoom.pool import Lost, Say
from simoom.scenario.model import Scenario
from simoom.targets.names import capabilities_of


def _say_nothing(news: str) -> None:
    pass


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

    def progress(self, best: RunResult) -> str:
        steps = len(scenario_of(best).steps)
        return f"{self.check} fails in {steps} step{'s' * (steps != 1)}"


@dataclass(frozen=True)
class ShrinkWhole(_Task):
    """Edit by edit, on the target itself."""

    failing: RunResult
    attempts: int
    within_seconds: float
    assured_records: int

    def run(self, options: RunOptions, say: Say = _say_nothing) -> Shrunk:
        def tell(best: RunResult) -> None:
            if capabilities_of(options.target).containers:
                say(self.progress(best))

        shrinker = Shrinker(
            self.failing,
            self.symptom,
            options,
            attempts=self.attempts,
            within_seconds=self.within_seconds,
            assured_records=self.assured_records,
            on_progress=tell,
        )
        try:
            finished = shrinker.shrink()
        except KeyboardInterrupt:  # The pool raises it again, once it has handed this over.
            finished = False
        return Shrunk(shrinker.best, finished)


@dataclass(frozen=True)
class Screen(_Task):
    failing: RunResult
    approach: Approach

    def run(self, options: RunOptions, say: Say = _say_nothing) -> list[Scenario]:
        return ladder(self.failing, self.symptom, options, self.approach)


@dataclass(frozen=True)
class TryCandidate(_Task):
    candidate: Scenario

    def run(self, options: RunOptions, say: Say = _say_nothing) -> RunResult | Lost | None:
        """Returns None if the run does not show the bug, and `Lost` if it cannot tell."""

        def has_shown(history: History, judgement: Judgement) -> bool:
            return self.symptom.violation_among(history, judgement.violations) is not None

        options = replace(options, awaits_admission=True)
        if self.check == SAME_AS_SIM:  # Only a whole run has an outcome.
            result = with_differences(run_scenario(self.candidate, options))
        else:
            result = run_scenario(self.candidate, replace(options, ends_once=has_shown))
        if self.symptom.violation_in(result):
            return result
        verdict = result.judgement.verdict
        # A step that gets stuck is the candidate's own fault, unless the whole run broke off.
        is_stuck = stuck_step(result) is not None and not result.history.of(Aborted)
        if verdict in ("pass", "violation") or is_stuck:
            return None
        return Lost(f"a candidate's run was {verdict}: {result.judgement.reason}")


ShrinkTask = ShrinkWhole | Screen | TryCandidate
ShrinkResult = Shrunk | list[Scenario] | RunResult | Lost | None
