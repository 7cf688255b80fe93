"""From the arguments of `simoom shrink` to the failures that it works on."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from simoom.bugs import most_useful
from simoom.checks.findings import Violation
from simoom.checks.judge import judge
from simoom.cli.batch.plan import plan
from simoom.cli.batch.selection import select
from simoom.engine.folder import HISTORY_FILE
from simoom.engine.result import RunOptions, RunResult
from simoom.engine.runner import run_scenario
from simoom.errors import BadInput
from simoom.explore.shrinker import usual_attempts
from simoom.history.file import read_history
from simoom.report.stored import saved_scenario
from simoom.scenario.reader import read_scenario
from simoom.targets.names import check_target


def stored_run(folder: Path, given: RunOptions) -> RunResult:
    if not (folder / HISTORY_FILE).exists():
        raise BadInput(f"{folder} is a folder, but not that of a run: it has no {HISTORY_FILE}")
    history = read_history(folder / HISTORY_FILE)
    if (path := saved_scenario(folder, history.header)) is None:
        raise BadInput(f"{folder}: the run's scenario was not saved, so there is nothing to edit")
    check_target(history.header.target, history.header.defects)
    return RunResult(
        history=history,
        judgement=judge(history, given.checks),
        wall_seconds=0.0,
        scenario=replace(read_scenario(path, given.checks), known=()),
    )


def failing_run(
    file: str,
    given: RunOptions,
    attempts: int | None,
    out: Path,
    amend: Callable[[RunResult], RunResult],
) -> RunResult:
    """Or else the last that did not fail."""
    [series] = plan(select([file], out), [given.target], given, repeat=1)
    # What is known of the whole scenario need not hold for a part of it.
    scenario = replace(series.first.scenario, known=())
    for _ in range(attempts or usual_attempts(given.target)):
        result = amend(run_scenario(scenario, given))
        if result.judgement.violations:
            break
    return result


def worth_shrinking(run: RunResult, only: str | None) -> list[Violation]:
    return [each.violation for each in most_useful(run.history, run.judgement.violations, only)]
