"""Reporting drills: an estimate first, each job's table once its runs are in, then the whole."""

import math
import time
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from simoom.cli.batch.runs import Outcome, Run
from simoom.cli.exits import BAD_INPUT, exit_code
from simoom.cli.output import complain, show, show_json
from simoom.drill.estimate import real_seconds
from simoom.drill.overview import Drilled, differences, summary
from simoom.drill.plan import Drill, Trial
from simoom.drill.results import Result, idle_checks
from simoom.drill.table import answer_of, format_drill
from simoom.durations import format_duration
from simoom.engine.result import RunOptions, RunResult
from simoom.printable import printable
from simoom.report.allure.results import RESULTS_FOLDER
from simoom.report.answers import Answer, format_answer, format_table
from simoom.report.publish import identity_of, publish_answer
from simoom.targets.names import capabilities_of


@dataclass(frozen=True, kw_only=True)
class DrillRun(Run):
    job_file: Path
    trial: Trial

    def conclude(self, result: RunResult) -> Outcome:
        outcome = super().conclude(self.trial.review(result))
        return replace(outcome, fields=outcome.fields | self.trial.fields(result, self.job_file))


def runs_of(
    drills: Sequence[Drill], options: RunOptions, named: Collection[Path]
) -> Iterator[DrillRun]:
    for drill in drills:
        job = identity_of(drill.path, Path.cwd())
        for trial in drill.trials:
            there = replace(options, target=trial.target, defects=trial.column.defects)
            for seed in range(drill.seeds):
                yield DrillRun(
                    label=trial.scenario.name,
                    identity=f"{job}::{trial.fault.key}" + f"-{trial.turn + 1}" * bool(trial.turn),
                    scenario=trial.scenario,
                    options=replace(there, seed=seed),
                    # A limit that the target could not test has not been met.
                    by_name=drill.path in named or drill.requirements.has_limits,
                    job_file=drill.path,
                    trial=trial,
                )


class DrillTally:
    def __init__(
        self,
        drills: Sequence[Drill],
        unread: Mapping[Path, str],
        *,
        out: Path,
        own_checks: Collection[str],
        is_folder: bool,
        strict: bool,
        as_json: bool,
    ) -> None:
        self._drills = {(drill.path, drill.target): Drilled(drill, []) for drill in drills}
        self._unread = unread
        self._out = out
        self._own_checks = own_checks
        self._is_folder = is_folder
        self._strict = strict
        self._as_json = as_json
        self._unshown: Drilled | None = None
        self._answers: list[Answer] = []
        self._counted: set[str] = set()

    def announce(self, workers: int) -> None:
        """Print how long the runs in containers will take, and what was changed in each job."""
        note = complain if self._as_json else show
        drills = [drilled.drill for drilled in self._drills.values()]
        real = [drill for drill in drills if not capabilities_of(drill.target).virtual_time]
        if real:
            runs = sum(drill.runs for drill in real)
            at_once = min(workers, runs)
            minutes = math.ceil(real_seconds(real, at_once) / 60)
            note(
                f"Estimate: about {format_duration(60 * minutes)} for {runs} runs in containers, "
                f"{at_once} at a time. More --workers or a lower --max-wait make it shorter."
            )
        for drill in drills if self._as_json else real:
            subject = drill.setting.subject
            for line in (*subject.changes, *subject.ignored):
                note(printable(f"{drill.path} on {drill.target}: {line}"))
        if real and not self._as_json:
            show()

    def add(self, run: DrillRun, outcome: Outcome) -> None:
        if outcome.known and not self._strict:
            self._counted.add("pass")
        elif run.by_name or outcome.verdict != "unsupported":
            self._counted.add(outcome.verdict)
        if self._as_json:
            show_json(outcome.fields)
        drilled = self._drills[run.job_file, run.trial.target]
        if drilled is not self._unshown:
            self._show_table()
        self._unshown = drilled
        text = "" if outcome.failed_to_start else outcome.text
        drilled.results.append(Result(run.trial, outcome.fields, text))
        if len(drilled.results) == drilled.drill.runs:
            self._show_table()

    def sum_up(self) -> None:
        self._show_table()
        drilled = [each for each in self._drills.values() if each.results]
        results = [result for each in drilled for result in each.results]
        idle = idle_checks(self._own_checks, [result.fields for result in results])
        answers = (answer_of(drill, results, self._out, idle) for drill, results in drilled)
        for answer in (*answers, *self._answers):
            publish_answer(self._out, answer, self._out / RESULTS_FOLDER)
        if idle:
            self._counted.add("inconclusive")
            complain(f"no pass, since your checks judged nothing in any run: {', '.join(idle)}")
        if self._as_json or not results:
            return
        if self._is_folder or len({each.drill.path for each in drilled} | set(self._unread)) > 1:
            show(f"{format_table(summary(drilled, self._unread))}\n")
        endings = Counter(r.ending.replace("known", "known bug") for r in results)
        counts = ", ".join(f"{count} {name}" for name, count in endings.most_common())
        show(f"{endings.total()} runs: {counts}")

    @property
    def exit_code(self) -> int:
        return BAD_INPUT if self._unread else exit_code(self._counted)

    def _show_table(self) -> None:
        drilled, self._unshown = self._unshown, None
        if drilled is None:
            return
        if not self._as_json:
            show(f"{format_drill(*drilled, self._out)}\n")
        same_job = [each for (path, _), each in self._drills.items() if path == drilled.drill.path]
        if len(same_job) > 1 and drilled is same_job[-1]:
            self._compare(same_job)

    def _compare(self, same_job: list[Drilled]) -> None:
        path, table = same_job[0].drill.path, differences(same_job)
        targets = [each.drill.target for each in same_job]
        count = {0: "no cell differs", 1: "1 cell differs"}.get(len(table.rows))
        answer = Answer(
            identity=identity_of(path, Path.cwd()),
            target=" and ".join(targets),
            headline=f"{path} on {' and '.join(targets)}: "
            + (count or f"{len(table.rows)} cells differ"),
            ending="pass",
            tables=[table],
            tested_nomad=any(capabilities_of(target).scheduler == "nomad" for target in targets),
            finished_at=time.time(),
            is_comparison=True,
        )
        self._answers.append(answer)
        if not self._as_json:
            show(f"{format_answer(answer)}\n")
