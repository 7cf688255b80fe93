"""One run of a batch, and its outcome.

The engine and the reports load with the first run, so that bad input is refused without them.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from simoom.checks.findings import Judgement, Verdict
from simoom.engine.header import header_of
from simoom.engine.result import RunOptions, RunResult
from simoom.errors import HarnessError
from simoom.history.history import History
from simoom.history.records import Aborted, AnyRecord, StepStarted
from simoom.scenario.model import Scenario


@dataclass(frozen=True, kw_only=True)
class Outcome:
    verdict: Verdict
    known: bool
    violated: tuple[str, ...]
    text: str  # As the terminal shows it.
    fields: dict[str, Any]  # Its line of `--json`.
    kept: str | None
    failed_to_start: bool  # As with no engine or binary. Only the reason is printed.


@dataclass(frozen=True, kw_only=True)
class Run:
    label: str  # The scenario's name, or its path if another has the same.
    scenario: Scenario
    options: RunOptions
    by_name: bool  # Asked for by name, so that `unsupported` counts against the exit code.
    identity: str | None = None  # In reports, if no file holds the scenario.

    def perform(self, say: Callable[[str], None] | None) -> Outcome:
        """Run it and write its results. `say` is given a line as each step starts."""
        return self.conclude(_run(self.scenario, self.options, say))

    def perform_remotely(self, say: Callable[[str], None] | None) -> RunResult:
        """Run it on a Dask worker, writing nothing. The result goes to `store_and_conclude`."""
        from simoom.remote.worker import worker_name

        result = _run(self.scenario, replace(self.options, out=None), say)
        judgement, where = result.judgement, worker_name()
        if _failed_to_start(result):
            judgement = replace(judgement, reason=f"on {where}: {judgement.reason}")
        return replace(
            result,
            history=History(result.history.header, result.history.records),  # Less its indexes.
            judgement=judgement,
            kept=result.kept and f"On {where}:\n{result.kept}",
        )

    def store_and_conclude(self, result: RunResult) -> Outcome:
        """Write the files that the run would have written here, and then its reports."""
        from simoom.engine.folder import store_run

        assert self.options.out is not None
        try:
            path = store_run(self.options.out, result.history, self.scenario, result.logs)
        except HarnessError as error:
            if result.judgement.verdict not in ("violation", "error"):
                judgement = replace(result.judgement, verdict="error", reason=str(error))
                result = replace(result, judgement=judgement)
            return self.conclude(result)
        return self.conclude(replace(result, history_path=path))

    def conclude_lost(self, reason: str) -> Outcome:
        """The outcome of a run whose worker gave no result. It is stored, for the index to show."""
        history = History(header_of(self.scenario, self.options), ())
        result = RunResult(
            history=history,
            judgement=Judgement("error", f"the run was lost: {reason}"),
            wall_seconds=0.0,
            scenario=self.scenario,
        )
        return self.store_and_conclude(result)

    def conclude(self, result: RunResult) -> Outcome:
        """Write the run's timeline and Allure result, and return what the terminal needs."""
        from simoom.report.allure.results import RESULTS_FOLDER
        from simoom.report.publish import publish
        from simoom.report.text import format_result

        judgement, out = result.judgement, self.options.out
        known_as = {"identity": self.identity} if self.identity else {}
        publish(result, allure_results=out / RESULTS_FOLDER if out else None, **known_as)
        return Outcome(
            verdict=judgement.verdict,
            known=judgement.known and not judgement.errors,  # A known bug explains no crash.
            violated=tuple(sorted({violation.check for violation in judgement.violations})),
            text=format_result(result),
            fields=result.as_json(),
            kept=result.kept,
            failed_to_start=_failed_to_start(result),
        )


def _run(scenario: Scenario, options: RunOptions, say: Callable[[str], None] | None) -> RunResult:
    from simoom.engine.runner import run_scenario

    def narrate(record: AnyRecord) -> None:
        if say and isinstance(record, StepStarted):
            say(f"{record.at:7.1f}s  {'(closing) ' if record.closing else ''}{record.text}")

    return run_scenario(scenario, options, narrate if say else None)


def _failed_to_start(result: RunResult) -> bool:
    only_aborted = {type(record) for record in result.history.records} == {Aborted}
    return result.judgement.verdict == "error" and only_aborted
