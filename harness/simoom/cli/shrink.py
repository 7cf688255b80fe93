"""`simoom shrink`."""

import math
import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from simoom.cli import options
from simoom.cli.exits import VIOLATION, exit_code
from simoom.cli.explore import read_budget
from simoom.cli.output import complain, show_run
from simoom.errors import BadInput

if TYPE_CHECKING:
    from simoom.engine.result import RunResult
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
        typer.Option(metavar="NAME", help="Only the failures of this check, job or known bug."),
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
    from simoom.cli.shrink_inputs import failing_run, stored_run, worth_shrinking
    from simoom.cli.status import Status
    from simoom.engine.result import RunOptions
    from simoom.explore.compare import with_differences
    from simoom.explore.failure import scenario_of
    from simoom.explore.shrinking import Shrinking, shrink_side_by_side
    from simoom.explore.summary import counted
    from simoom.pool import LocalWorkers
    from simoom.targets.names import capabilities_of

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
    stored = {file: stored_run(Path(file), given) for file in files if Path(file) in folders}
    if compare:
        targets = [run.history.header.target for run in stored.values()]
        _check_comparable(targets + [given.target] * (len(stored) < len(files)), no_screening)
    options.prepare_out(out)
    amend = with_differences if compare else lambda run: run
    runs = [
        amend(stored[file]) if file in stored else failing_run(file, given, attempts, out, amend)
        for file in files
    ]
    failures = [(run, found) for run in runs for found in worth_shrinking(run, only)]
    if not failures:
        return _nothing_to_shrink(runs, only, as_json=as_json)

    status = Status()
    # Unless they are screened, failures queue for a worker, and each turn gets its share of time.
    is_screened = not no_screening and all(
        capabilities_of(run.history.header.target).containers for run, _ in failures
    )
    turns = 1 if is_screened else math.ceil(len(failures) / workers)
    shrinkings = [
        Shrinking(
            run,
            violation,
            workers=workers,
            attempts=attempts,
            within_seconds=(deadline - time.monotonic()) / turns,
            not_after=deadline,
            screened=False if no_screening else None,
        )
        for run, violation in failures
    ]
    for each in shrinkings:
        name, check = scenario_of(each.best).name, each.symptom.kind.check
        status.say(f"{name}: shrinking {check} from {counted(each.steps, 'step')}")
    try:
        shrink_side_by_side(shrinkings, LocalWorkers(workers), given.checks, status.say)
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


def _nothing_to_shrink(runs: list["RunResult"], only: str | None, *, as_json: bool) -> int:
    from simoom.bugs import diagnose
    from simoom.report.text import format_result

    for run in runs:
        judgement = run.judgement
        if judgement.violations:
            found = diagnose(run.history, judgement.violations)
            names = (
                name for each in found for name in (each.violation.check, each.job, each.known)
            )
            failed = ", ".join(sorted(set(filter(None, names))))
            raise BadInput(f"--only {only}: nothing of that name failed. These did: {failed}")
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
