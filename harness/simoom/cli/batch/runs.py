"""One run of a batch, and the little of it that comes back from a worker.

The engine and the reports load with the first run, so that bad input is refused without them.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from simoom.checks.findings import Judgement, Verdict
from simoom.engine.header import header_of
from simoom.engine.result import RunOptions, RunResult
from simoom.history.history import History
from simoom.history.records import Aborted, AnyRecord, StepStarted
from simoom.scenario.model import Scenario


@dataclass(frozen=True, kw_only=True)
class Outcome:
    verdict: Verdict
    known: bool
    violated: tuple[str, ...]
    told: str
    fields: dict[str, Any]  # Its line of `--json`.
    kept: str | None
    failed_to_start: bool  # As with no engine or binary: the reason is all there is to tell.


@dataclass(frozen=True, kw_only=True)
class Run:
    label: str  # The scenario's name, or its path if another has the same.
    scenario: Scenario
    options: RunOptions
    by_name: bool  # And not by its folder or by default, in which case it may be unsupported.
    identity: str | None = None  # In reports, if no file holds the scenario.

    def perform(self, say: Callable[[str], None] | None) -> Outcome:
        """`say` hears of each step as it starts."""
        from simoom.engine.runner import run_scenario

        def narrate(record: AnyRecord) -> None:
            if say and isinstance(record, StepStarted):
                say(f"{record.at:7.1f}s  {'(closing) ' if record.closing else ''}{record.text}")

        return self.conclude(run_scenario(self.scenario, self.options, narrate if say else None))

    def give_up(self, reason: str) -> Outcome:
        history = History(header_of(self.scenario, self.options), ())
        result = RunResult(
            history=history,
            judgement=Judgement("error", f"the run was lost: {reason}"),
            wall_seconds=0.0,
            scenario=self.scenario,
        )
        return self.conclude(result)

    def conclude(self, result: RunResult) -> Outcome:
        """Also writes the run's timeline and Allure result."""
        from simoom.report.allure.results import RESULTS_FOLDER
        from simoom.report.publish import publish
        from simoom.report.text import format_result

        judgement, out = result.judgement, self.options.out
        known_as = {"identity": self.identity} if self.identity else {}
        publish(result, allure_results=out / RESULTS_FOLDER if out else None, **known_as)
        only_aborted = {type(record) for record in result.history.records} == {Aborted}
        return Outcome(
            verdict=judgement.verdict,
            known=judgement.known and not judgement.errors,  # A known bug explains no crash.
            violated=tuple(sorted({violation.check for violation in judgement.violations})),
            told=format_result(result),
            fields=result.as_json(),
            kept=result.kept,
            failed_to_start=judgement.verdict == "error" and only_aborted,
        )
