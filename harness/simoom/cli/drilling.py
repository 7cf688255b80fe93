"""Making the runs of drills, and reporting them in the planned order however they finish."""

import math
from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from simoom.cli.exits import exit_code
from simoom.cli.one_run import Outcome, Run, make_run, outcome_of, outcome_of_loss
from simoom.cli.output import complain, show, show_json
from simoom.cli.plan import Request, Series
from simoom.cli.progress import Progress
from simoom.drill.plan import Drill, Trial
from simoom.drill.results import Result
from simoom.drill.survivors import Survivor, survivors
from simoom.drill.table import tell_drill
from simoom.durations import format_duration
from simoom.pool import Lost, Say, run_all
from simoom.printable import printable
from simoom.targets.names import is_simulated

_Ending = tuple[Outcome, dict[str, list[Survivor]]]


class Reporter:
    def __init__(
        self, drills: Sequence[Drill], *, named: Collection[Path], strict: bool, as_json: bool
    ) -> None:
        self._drills = drills
        self._named = named
        self._strict = strict
        self._as_json = as_json
        self._drill: Drill | None = None
        self._results: list[Result] = []
        self._tally: Counter[str] = Counter()
        self._counted: set[str] = set()
        self._complaints: set[str] = set()
        self._note = complain if as_json else show

    def announce(self, workers: int) -> None:
        """Before anything starts: what real time will be spent, and on what."""
        real = [drill for drill in self._drills if not is_simulated(drill.target)]
        if real:
            runs = sum(len(drill.trials) for drill in real)
            at_once = min(workers, runs)
            minutes = math.ceil(sum(drill.real_seconds for drill in real) / at_once / 60)
            self._note(
                f"Estimate: about {format_duration(60 * minutes)} for {runs} runs in containers, "
                f"{at_once} at a time. More --workers or a lower --max-wait make it shorter."
            )
        for drill in self._drills if self._as_json else real:
            subject = drill.setting.subject
            for line in (*subject.changes, *subject.ignored):
                self._note(printable(f"{drill.path} on {drill.target}: {line}"))
        if real and not self._as_json:
            show()

    def add(self, drill: Drill, trial: Trial, ending: _Ending) -> None:
        outcome, found = ending
        result = Result(
            trial=trial,
            verdict=outcome.verdict,
            known=outcome.known,
            violated=outcome.violated,
            survivors=found,
            told="" if outcome.failed_to_start else outcome.told,
            fields=outcome.fields,
        )
        self._tally["known bug" if result.known else result.verdict] += 1
        if result.known and not self._strict:
            self._counted.add("pass")
        elif result.verdict != "unsupported" or drill.path in self._named:
            self._counted.add(result.verdict)
        if outcome.failed_to_start and outcome.fields["reason"] not in self._complaints:
            self._complaints.add(outcome.fields["reason"])
            complain(outcome.fields["reason"])
        if self._as_json:
            own = {"job": str(drill.path), "fault": trial.fault.name, "survivors": found}
            show_json(outcome.fields | own)
            return
        if drill is not self._drill:
            self._tell()
        self._drill = drill
        self._results.append(result)
        if len(self._results) == len(drill.trials):
            self._tell()

    def sum_up(self) -> None:
        self._tell()
        if self._tally and not self._as_json:
            counts = ", ".join(f"{count} {name}" for name, count in self._tally.most_common())
            show(f"{self._tally.total()} runs: {counts}")

    @property
    def exit_code(self) -> int:
        return exit_code(self._counted)

    def _tell(self) -> None:
        results, self._results = self._results, []
        if self._drill is not None and results:
            show(f"{tell_drill(self._drill, results)}\n")


@dataclass(frozen=True)
class _Work:
    run: Run
    trial: Trial


def run_drills(
    drills: Sequence[Drill], reporter: Reporter, *, workers: int, out: Path, checks: Path | None
) -> None:
    planned = [(drill, trial) for drill in drills for trial in drill.trials]
    workers = min(workers, len(planned))
    progress = Progress(len(planned), side_by_side=workers > 1)
    ahead: dict[int, _Ending] = {}
    reported = 0
    results = run_all(
        _perform,
        (_work(number, trial, out, checks) for number, (_, trial) in enumerate(planned)),
        workers=workers,
        on_news=lambda work, news: progress.step(work.run, news),
    )
    try:
        with closing(results):
            progress.count(0)
            for work, result in results:
                ahead[work.run.number] = (
                    (outcome_of_loss(work.run, result), {}) if isinstance(result, Lost) else result
                )
                while reported in ahead:
                    progress.erase()
                    reporter.add(*planned[reported], ahead.pop(reported))
                    reported += 1
                progress.count(reported + len(ahead))
    finally:  # After an interrupt too, what has finished is reported.
        progress.erase()
        for number in sorted(ahead):
            reporter.add(*planned[number], ahead[number])
        reporter.sum_up()


def _work(number: int, trial: Trial, out: Path, checks: Path | None) -> _Work:
    request = Request(
        targets=(trial.target,),
        defects=trial.column.defects,
        seed=0,
        repeat=1,
        keep=False,
        out=out,
        checks=checks,
    )
    series = Series(
        label=trial.scenario.name,
        scenario=trial.scenario,
        by_name=True,
        target=trial.target,
        seeds=range(1),
        request=request,
    )
    return _Work(Run(number, series, request.seed, narrate=not is_simulated(trial.target)), trial)


def _perform(work: _Work, say: Say) -> _Ending:
    result = work.trial.review(make_run(work.run, say))
    return outcome_of(work.run, result), survivors(result.history)
