"""One run from start to verdict, as blocking calls. Scenario files and Python tests share it."""

import contextlib
import logging
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from simoom.checks.claims import rows
from simoom.checks.custom import files_of
from simoom.checks.expect import EXPECT, expect
from simoom.checks.findings import Judgement, Violated
from simoom.checks.judge import judge
from simoom.engine.claims import Claims
from simoom.engine.closing import close_run, collect_logs
from simoom.engine.context import RunContext
from simoom.engine.folder import HISTORY_FILE, make_run_folder, save_run_files
from simoom.engine.header import header_of
from simoom.engine.journal import Journal
from simoom.engine.labels import Bound
from simoom.engine.opening import open_run
from simoom.engine.result import RunOptions, RunResult
from simoom.engine.step_runner import StepRunner, StepsEnded, outcome_of
from simoom.engine.support import Support
from simoom.engine.view import View
from simoom.errors import BadInput, HarnessError, Inconclusive
from simoom.history.history import History
from simoom.history.records import Aborted, AnyRecord
from simoom.printable import printable
from simoom.scenario.model import Scenario, ScenarioJob
from simoom.scenario.steps import Query, Wait
from simoom.targets.interface import Target, TargetSetup
from simoom.targets.names import open_target
from simoom.targets.tools.settings import cache_folder
from simoom_faults.step import Step

_NOT_REMOVED = "The cluster could not be removed; try `simoom clean`"

Observer = Callable[[AnyRecord], None]


class Session:
    """Use it in a `with`, which removes the cluster however the block ends."""

    def __init__(
        self, scenario: Scenario, options: RunOptions, observer: Observer | None = None
    ) -> None:
        self._scenario = scenario
        self._options = options
        self._began = time.perf_counter()
        self._journal = Journal()
        self._header = header_of(scenario, options)
        self._history_path: Path | None = None
        self._target: Target | None = None
        self._context: RunContext | None = None
        self._step_runner: StepRunner | None = None
        self._ended: StepsEnded | None = None
        self._kept: str | None = None
        self.taken: list[Step] = []
        self._is_judged = False
        self.is_over = False
        self.shape = scenario.cluster
        self.jobs: dict[str, ScenarioJob] = dict(scenario.jobs)
        if options.most_records is not None:
            self._journal.listeners.append(self._stop_a_runaway)
        if observer is not None:
            self._journal.listeners.append(lambda records: _tell(observer, records))

    def __enter__(self) -> "Session":
        return self

    def __exit__(self, *_: object) -> None:
        if not self._is_judged:
            self._journal.seal([self._aborted(Inconclusive("the run was interrupted"))])
            self._tell_failed_claims()
        try:
            self._remove_cluster(keep=False)
        except HarnessError as error:  # It must not take the place of an interrupt.
            logging.getLogger("simoom").warning("simoom: %s. %s", _NOT_REMOVED, error)

    @property
    def step_runner(self) -> StepRunner:
        if self.is_over:
            raise BadInput("the run has been judged and its cluster is gone")
        if self._ended is not None:
            raise self._ended
        assert self._step_runner is not None, "the session has not been started"
        return self._step_runner

    @property
    def records(self) -> Sequence[AnyRecord]:
        """The history so far. It grows in place, on containers from another thread."""
        return self._journal.records

    @property
    def resting_view(self) -> View | None:
        """The steps' own view, for reading only, if the cluster stands still between steps."""
        context = self._context
        return context.view if context and context.target.capabilities.virtual_time else None

    def start(self) -> None:
        """Raises `StepsEnded`."""
        with self._recording_failure():
            try:
                self._target = target = open_target(self._options.target, self._setup())
                self._header = header_of(self._scenario, self._options, target.nomad_version)
            finally:
                self._store_history()
            support = Support(self._scenario, self.jobs, target)
            support.require_scenario()
            with self._admitted(target):
                target.run(self._bring_up(target, support))

    def perform(self, step: Step) -> list[rows.Row]:
        """Returns what a query matched. Raises `StepsEnded`, then and for every later step."""
        step_runner = self.step_runner
        assert self._target is not None
        self.taken.append(step)
        with self._recording_failure():
            return self._target.run(step_runner.perform(step))

    def bind(self, label: str, row: Bound, found_by: Query) -> None:
        """Give a label to a row that Python code holds, and a replay a step that finds it."""
        self.step_runner.labels.bound[label] = row
        self.taken.append(Wait(found_by, label=label))

    def select(self, query: Query) -> list[rows.Row]:
        labels, context = self.step_runner.labels, self._context
        assert context is not None

        async def look() -> list[rows.Row]:
            await context.catch_up()
            return context.view.tables.select(await labels.resolve_query(query))

        with self._recording_failure():
            return context.target.run(look())

    def finish(self) -> RunResult:
        """Heal, settle, judge, and remove the cluster."""
        self.is_over = True
        scenario = self._scenario
        if not scenario.steps:  # A Python test gave them one by one.
            scenario = replace(scenario, jobs=self.jobs, steps=tuple(self.taken))
        judgement = None
        with contextlib.suppress(StepsEnded), self._recording_failure():
            judgement = self._close()
        logs = collect_logs(self._context) if self._context else {}
        self._journal.seal()
        failure = self._journal.write_failure
        try:
            self._remove_cluster(keep=self._options.keep)
        except HarnessError as error:
            failure = failure or str(error)
            self._kept = f"{_NOT_REMOVED}. {error}"
        if self._history_path is not None:
            save_run_files(self._history_path.parent, scenario, logs)
        history = History(self._header, self._journal.records)
        judgement = judgement or judge(history, self._options.checks)
        if failure and judgement.verdict not in ("violation", "error"):
            judgement = replace(judgement, verdict="error", reason=failure)
        self._is_judged = True
        return RunResult(
            history=history,
            judgement=judgement,
            wall_seconds=time.perf_counter() - self._began,
            history_path=self._history_path,
            scenario=scenario,
            logs=logs,
            epoch=-self._context.target.from_unix(0.0) if self._context else None,
            check_files=files_of(self._options.checks),
            kept=self._kept,
        )

    def _admitted(self, target: Target) -> contextlib.AbstractContextManager[None]:
        if not (self._options.awaits_admission and target.capabilities.containers):
            return contextlib.nullcontext()
        from simoom.engine.admission import Admission  # Slow to load.

        admission = Admission(cache_folder(), self.shape.servers + self.shape.clients)
        self._journal.listeners.append(admission.hear)
        return admission.turn_to_start()

    def _tell_failed_claims(self) -> None:
        """Logs the claims that had failed, for a run that is interrupted and gets no verdict."""
        if EXPECT in self._header.skip_checks:
            return
        for finding in expect(History(self._header, self._journal.records)):
            if isinstance(finding, Violated):
                told = f"{self._scenario.name} had violated {EXPECT} at {finding.at:.1f}s"
                kept = f". History: {self._history_path}" if self._history_path else ""
                text = printable(f"{told}: {finding.message}{kept}")
                logging.getLogger("simoom").warning("simoom: %s", text)

    def _stop_a_runaway(self, _: Sequence[AnyRecord]) -> None:
        most, context = self._options.most_records, self._context
        if most and context and not context.aborted and len(self._journal.records) > most:
            context.aborted = True  # Or the record below would bring us here again.
            reason = f"the run was cut short after {most:,} records"
            self._journal.add(self._aborted(Inconclusive(reason)))

    def _setup(self) -> TargetSetup:
        return TargetSetup(
            shape=self._scenario.cluster,
            seed=self._options.seed,
            defects=self._header.defects,
            record=self._journal.add,
            server_config=self._scenario.server_config,
            client_config=self._scenario.client_config,
        )

    def _store_history(self) -> None:
        if self._options.out is not None:
            path = make_run_folder(self._options.out, self._header) / HISTORY_FILE
            self._journal.store(self._header, path)
            self._history_path = path

    async def _bring_up(self, target: Target, support: Support) -> None:
        self._context = context = RunContext(target, self._journal, self._scenario.cluster)
        step_runner = StepRunner(context, self.jobs, support, Claims(context, self._header))
        step_runner.skips_unmet = self._scenario.skip_unmet
        await open_run(context)
        self._step_runner = step_runner

    def _close(self) -> Judgement | None:
        context, step_runner = self._context, self._step_runner
        if context is None or step_runner is None:
            return None

        def judge_with(tail: Sequence[AnyRecord]) -> Judgement:
            history = History(self._header, [*self._journal.records, *tail])
            return judge(history, self._options.checks)

        def is_enough(tail: Sequence[AnyRecord], judgement: Judgement) -> bool:
            assert self._options.ends_once is not None
            history = History(self._header, [*self._journal.records, *tail])
            return self._options.ends_once(history, judgement)

        outcome, judgement = self._ended.outcome if self._ended else None, None
        if not context.aborted and outcome not in ("unsupported", "error"):
            enough = is_enough if self._options.ends_once else None
            judgement = context.target.run(close_run(context, step_runner, judge_with, enough))
        if judgement is None:
            context.target.run(step_runner.claims.review())
        return judgement

    def _remove_cluster(self, *, keep: bool) -> None:
        target, self._target = self._target, None
        if target is not None:
            self._kept = target.close(keep=keep)

    def _aborted(self, error: Exception) -> Aborted:
        outcome, message = outcome_of(error)
        assert outcome != "done"
        assert outcome != "skipped"
        assert outcome != "failed"
        at = max((record.at for record in self._journal.records), default=0.0)
        if self._context is not None:
            at = max(at, round(self._context.complete_until, 6))
        return Aborted(at=at, outcome=outcome, message=message)

    @contextlib.contextmanager
    def _recording_failure(self) -> Iterator[None]:
        try:
            yield
        except StepsEnded as ended:
            self._ended = ended
            raise
        except Exception as error:
            # Off the target's loop nobody may be woken, so this is the last record.
            aborted = self._aborted(error)
            self._journal.seal([aborted])
            self._step_runner = None
            self._ended = StepsEnded(aborted.outcome, aborted.message)
            raise self._ended from error


def _tell(observer: Observer, records: Sequence[AnyRecord]) -> None:
    for record in records:
        observer(record)
