"""`simoom shrink`."""

import math
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from simoom.cli import options
from simoom.cli.exits import VIOLATION, exit_code
from simoom.cli.explore import read_budget
from simoom.cli.output import complain, show_run
from simoom.errors import BadInput

if TYPE_CHECKING:
    from simoom.checks.findings import Violation
    from simoom.engine.result import RunOptions, RunResult
    from simoom.explore.shrinking import Shrinking


def shrink(
    files: Annotated[
        list[str],
        typer.Argument(
            metavar="FILE...",
            help="A scenario that fails, a catalogue name, or the folder of a failed run.",
        ),
    ],
    target: Annotated[
        str | None,
        typer.Option("--target", metavar="TARGET", help="Where a scenario fails. sim by default."),
    ] = None,
    defects: options.Defects = None,
    seed: Annotated[
        int | None,
        typer.Option(metavar="N", min=0, max=options.SEED_LIMIT - 1, help="The seed that fails."),
    ] = None,
    only: Annotated[
        str | None,
        typer.Option(metavar="CHECK|JOB", help="Keep only the failures of this check or job."),
    ] = None,
    attempts: Annotated[
        int | None,
        typer.Option(
            metavar="N", min=1, help="Runs in which an edit may fail again. 3 on containers."
        ),
    ] = None,
    budget: Annotated[
        str | None,
        typer.Option(metavar="DURATION", help="Stop after this long, with the best yet."),
    ] = None,
    workers: options.Workers = 1,
    no_screening: Annotated[
        bool,
        typer.Option("--no-screening", help="On containers, run each single edit there. Slow."),
    ] = False,
    compare: options.Compare = False,
    out: options.Out = options.DEFAULT_OUT,
    checks: options.Checks = None,
    as_json: options.Json = False,
) -> int:
    """Make a failing scenario as small as it can be while it shows the same bug."""
    from simoom.checks.custom import load_checks
    from simoom.cli.status import Status
    from simoom.engine.result import RunOptions
    from simoom.explore.account import counted
    from simoom.explore.compare import with_differences
    from simoom.explore.failure import scenario_of
    from simoom.explore.shrinking import Shrinking, shrink_side_by_side
    from simoom.pool import LocalWorkers

    deadline = time.monotonic() + read_budget(budget, math.inf)
    given = RunOptions(
        target=target or "sim",
        seed=seed or 0,
        defects=options.distinct(defects),
        checks=load_checks(checks),
    )
    folders = [Path(file) for file in files if Path(file).is_dir()]
    if folders and (target or defects or seed is not None):
        raise BadInput(f"{folders[0]}: a stored run has its own --target, --defect and --seed")
    stored = {file: _stored_run(Path(file), given) for file in files if Path(file) in folders}
    if compare:
        targets = [run.history.header.target for run in stored.values()]
        _check_comparable(targets + [given.target] * (len(stored) < len(files)), no_screening)
    options.prepare_out(out)
    amend = with_differences if compare else lambda run: run
    runs = [
        amend(stored[file]) if file in stored else _failing_run(file, given, attempts, out, amend)
        for file in files
    ]
    failures = [(run, found) for run in runs for found in _worth_shrinking(run, only)]
    if not failures:
        return _nothing_to_shrink(runs, only, as_json=as_json)

    status = Status()
    # Those that wait for a worker begin later, and so each turn gets its share.
    turns = math.ceil(len(failures) / workers)
    shrinkings = [
        Shrinking(
            run,
            violation,
            workers=workers,
            attempts=attempts,
            within_seconds=(deadline - time.monotonic()) / turns,
            screened=False if no_screening else None,
        )
        for run, violation in failures
    ]
    names = [scenario_of(run).name for run, _ in failures]
    for name, each in zip(names, shrinkings, strict=True):
        check = each.symptom.kind.check
        status.say(f"{name}: shrinking {check} from {counted(each.steps, 'step')}")

    def tell_progress(each: Shrinking) -> None:
        name = names[shrinkings.index(each)]
        status.say(f"{name}: {each.symptom.kind.check} fails in {counted(each.steps, 'step')}")

    try:
        shrink_side_by_side(shrinkings, LocalWorkers(workers), given.checks, tell_progress)
    finally:  # After an interrupt too.
        status.erase()
        _report(shrinkings, out, as_json=as_json)
    return VIOLATION


def _check_comparable(targets: list[str], no_screening: bool) -> None:
    from simoom.explore.compare import check_comparable

    if no_screening:
        raise BadInput("--no-screening cannot go with --compare")
    for target in targets:
        check_comparable(target)


def _stored_run(folder: Path, given: "RunOptions") -> "RunResult":
    from simoom.checks.judge import judge
    from simoom.engine.folder import HISTORY_FILE
    from simoom.engine.result import RunResult
    from simoom.history.file import read_history
    from simoom.report.stored import saved_scenario
    from simoom.scenario.reader import read_scenario
    from simoom.targets.names import check_target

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


def _failing_run(
    file: str,
    given: "RunOptions",
    attempts: int | None,
    out: Path,
    amend: "Callable[[RunResult], RunResult]",
) -> "RunResult":
    """Or else the last that did not fail."""
    from simoom.cli.batch.plan import plan
    from simoom.cli.batch.selection import select
    from simoom.engine.runner import run_scenario
    from simoom.explore.shrinker import usual_attempts

    [series] = plan(select([file], out), [given.target], given, repeat=1)
    # What is known of the whole scenario need not hold for a part of it.
    scenario = replace(series.first.scenario, known=())
    for _ in range(attempts or usual_attempts(given.target)):
        result = amend(run_scenario(scenario, given))
        if result.judgement.violations:
            break
    return result


def _worth_shrinking(run: "RunResult", only: str | None) -> list["Violation"]:
    """Each check's first. Known bugs yield to new ones, and an `expect` to any check."""
    from simoom.bugs import diagnose
    from simoom.checks.expect import EXPECT

    found = [
        each
        for each in diagnose(run.history, run.judgement.violations)
        if only in (None, each.violation.check, each.violation.finding.job)
    ]
    firsts: dict[str, Violation] = {}
    for each in [each for each in found if each.known is None] or found:
        firsts.setdefault(each.violation.check, each.violation)
    return [each for check, each in firsts.items() if check != EXPECT] or list(firsts.values())


def _nothing_to_shrink(runs: list["RunResult"], only: str | None, *, as_json: bool) -> int:
    from simoom.report.text import format_result

    for run in runs:
        judgement = run.judgement
        if judgement.violations:
            names = (name for v in judgement.violations for name in (v.check, v.finding.job))
            failed = ", ".join(sorted(set(filter(None, names))))
            raise BadInput(f"--only {only}: no such check or job failed. These did: {failed}")
        if not as_json:
            show_run(format_result(run), judgement.verdict)
        reason = f" ({judgement.reason})" if judgement.reason else ""
        seed = run.history.header.seed
        complain(f"nothing to shrink: with seed {seed} the verdict is {judgement.verdict}{reason}")
    return exit_code([run.judgement.verdict for run in runs])


def _report(shrinkings: list["Shrinking"], out: Path, *, as_json: bool) -> None:
    from simoom.cli.exploring import show_failure
    from simoom.explore.failure import scenario_of
    from simoom.explore.keeping import keep

    reported = []
    for each in shrinkings:
        if (scenario := scenario_of(each.best)) not in reported:
            reported.append(scenario)
            kept = keep(each.best, f"shrunk-{scenario.name}", out)
            show_failure(kept, shrunk=each.finished, as_json=as_json)
