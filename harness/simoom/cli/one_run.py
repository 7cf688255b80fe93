"""One run of a batch, and the little of it that comes back from a worker."""

from dataclasses import dataclass
from typing import Any

from simoom.checks.custom import load_checks
from simoom.checks.findings import Judgement, Verdict
from simoom.cli.plan import Series, header_before_start
from simoom.engine.result import RunOptions, RunResult
from simoom.engine.runner import run_scenario
from simoom.history.file import digest
from simoom.history.history import History
from simoom.history.records import Aborted, AnyRecord, StepStarted
from simoom.pool import Lost, Say
from simoom.report.allure.results import RESULTS_FOLDER
from simoom.report.publish import publish
from simoom.report.text import tell
from simoom.targets.names import is_simulated


@dataclass(frozen=True)
class Run:
    number: int  # Its place in the batch.
    series: Series
    seed: int
    narrate: bool  # Say each step as it starts.


@dataclass(frozen=True, kw_only=True)
class Outcome:
    verdict: Verdict
    known: bool
    violated: tuple[str, ...]
    told: str
    fields: dict[str, Any]
    kept: str | None
    failed_to_start: bool  # As with no engine or binary: the reason is all there is to tell.


def perform(run: Run, say: Say) -> Outcome:
    return outcome_of(run, make_run(run, say))


def make_run(run: Run, say: Say) -> RunResult:
    series, request = run.series, run.series.request

    def narrate(record: AnyRecord) -> None:
        if isinstance(record, StepStarted):
            say(f"{record.at:7.1f}s  {'(closing) ' if record.closing else ''}{record.text}")

    options = RunOptions(
        target=series.target,
        seed=run.seed,
        defects=request.defects,
        out=request.out,
        checks=load_checks(request.checks) if request.checks else {},
        keep=request.keep and not is_simulated(series.target),
    )
    return run_scenario(series.scenario, options, narrate if run.narrate else None)


def outcome_of(run: Run, result: RunResult) -> Outcome:
    """Also writes the run's timeline and Allure result."""
    nothing_ran = all(isinstance(record, Aborted) for record in result.history.records)
    failed = result.judgement.verdict == "error"
    return _outcome(run, result, failed_to_start=failed and nothing_ran)


def outcome_of_loss(run: Run, lost: Lost) -> Outcome:
    series = run.series
    header = header_before_start(series.scenario, series.target, series.request, run.seed)
    history = History(header, ())
    result = RunResult(
        history=history,
        judgement=Judgement("error", f"the run was lost: {lost.reason}"),
        digest=digest(history),
        wall_seconds=0.0,
        scenario=series.scenario,
    )
    return _outcome(run, result, failed_to_start=False)


def _outcome(run: Run, result: RunResult, *, failed_to_start: bool) -> Outcome:
    judgement, request = result.judgement, run.series.request
    publish(result, request.checks, allure_results=request.out / RESULTS_FOLDER)
    return Outcome(
        verdict=judgement.verdict,
        known=judgement.known,
        violated=tuple(sorted({violation.check for violation in judgement.violations})),
        told=tell(result, request.checks),
        fields=result.as_json(),
        kept=result.kept,
        failed_to_start=failed_to_start,
    )
