"""`simoom drill`."""

from pathlib import Path
from typing import Annotated

import typer

from simoom.cli import options


def drill(
    paths: Annotated[
        list[Path],
        typer.Argument(metavar="JOBFILE|FOLDER", help="Nomad jobs, or folders to search for them."),
    ],
    variables: options.Variables = None,
    variable_files: options.VariableFiles = None,
    targets: options.Targets = None,
    max_wait: Annotated[
        str | None,
        typer.Option(
            metavar="DURATION",
            help="Shorten policies longer than this. 5m; on sim, never less than 6h.",
        ),
    ] = None,
    strict: Annotated[
        bool, typer.Option("--strict", help="Fail on violations that an open Nomad bug explains.")
    ] = False,
    workers: options.Workers = 1,
    out: options.Out = options.DEFAULT_OUT,
    checks: options.Checks = None,
    as_json: options.Json = False,
) -> int:
    """Put jobs through a standard set of faults, and say what happens to them."""
    from simoom.drill.files import find_job_files, read_job_files
    from simoom.drill.pace import USUAL_MAX_WAIT_SECONDS, read_max_wait

    seconds = USUAL_MAX_WAIT_SECONDS if max_wait is None else read_max_wait(max_wait, "--max-wait")
    found = find_job_files(paths, leave_out=[out, options.DEFAULT_OUT])
    files = read_job_files(found, options.assignments(variables), variable_files or ())

    # A bad file need not wait for these to load.
    from simoom.checks.custom import load_checks
    from simoom.cli.batch.drill_tally import DrillTally, runs_of
    from simoom.cli.batch.in_order import run_in_order
    from simoom.drill.plan import plan_drill
    from simoom.engine.result import RunOptions

    drills = [
        plan_drill(file, target, seconds)
        for file in files
        for target in options.distinct(targets) or ("sim",)
    ]
    runs = list(runs_of(drills, RunOptions(out=out, checks=load_checks(checks)), named=paths))
    options.prepare_out(out)
    tally = DrillTally(drills, strict=strict, as_json=as_json)
    tally.announce(workers)
    run_in_order(runs, len(runs), tally, workers=workers)
    return tally.exit_code
