"""Making the planned runs, and reporting them in the planned order however they finish."""

from collections.abc import Iterable
from contextlib import closing
from typing import NamedTuple, Protocol, TypeVar

from simoom.cli.batch.progress import Progress
from simoom.cli.batch.runs import Outcome, Run
from simoom.cli.exits import NO_VERDICT
from simoom.cli.output import complain
from simoom.engine.result import RunResult
from simoom.errors import HarnessError
from simoom.pool import LocalWorkers, Lost, Say, Workers
from simoom.targets.names import capabilities_of

R = TypeVar("R", bound=Run, contravariant=True)


class Reporter(Protocol[R]):
    """Is given each outcome in turn, and then asked for a summary."""

    def add(self, run: R, outcome: Outcome) -> None: ...

    def sum_up(self) -> None: ...

    @property
    def exit_code(self) -> int: ...


class _Task(NamedTuple):
    number: int
    run: Run
    narrate: bool


def run_in_order(runs: Iterable[R], total: int, reporter: Reporter[R], workers: Workers) -> int:
    """Return the command's exit code."""
    if total == 1 and not workers.is_remote:
        workers = LocalWorkers(1)
    progress = Progress(total, side_by_side=min(workers.size, total) > 1)
    begun: dict[int, R] = {}  # Handed out and not yet reported, oldest first.
    finished: dict[int, Outcome] = {}
    complaints: set[str] = set()
    failure: HarnessError | None = None

    def tasks() -> Iterable[_Task]:
        for number, run in enumerate(runs):
            begun[number] = run
            # Simulated runs go by too fast to follow, unless there is only one.
            is_slow = not capabilities_of(run.options.target).virtual_time
            yield _Task(number, run, total == 1 or is_slow)

    def report(number: int) -> None:
        outcome = finished.pop(number)
        progress.erase()
        if outcome.failed_to_start and outcome.fields["reason"] not in complaints:
            complaints.add(outcome.fields["reason"])
            complain(outcome.fields["reason"])
        reporter.add(begun.pop(number), outcome)

    work = _perform_remotely if workers.is_remote else _perform
    results = workers.run_all(work, tasks(), lambda task, news: progress.step(task.run, news))
    try:
        with closing(results):
            progress.count(0)
            for done, (task, result) in enumerate(results, start=1):
                finished[task.number] = _outcome_of(task.run, result)
                while begun and (oldest := next(iter(begun))) in finished:
                    report(oldest)
                progress.count(done)
    except HarnessError as error:  # The workers failed. A violation found so far still counts.
        failure = error
    finally:  # After an interrupt too, what has finished is reported.
        progress.erase()
        for number in sorted(finished):
            report(number)
        reporter.sum_up()
    if failure is None:
        return reporter.exit_code
    complain(str(failure))
    return reporter.exit_code or NO_VERDICT


def _perform(task: _Task, say: Say) -> Outcome | RunResult:
    return task.run.perform(say if task.narrate else None)


def _perform_remotely(task: _Task, say: Say) -> Outcome | RunResult:
    return task.run.perform_remotely(say if task.narrate else None)


def _outcome_of(run: Run, result: Outcome | RunResult | Lost) -> Outcome:
    if isinstance(result, Lost):
        return run.conclude_lost(result.reason)
    return run.store_and_conclude(result) if isinstance(result, RunResult) else result
