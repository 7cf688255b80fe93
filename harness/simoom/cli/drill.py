"""`simoom drill`."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from simoom.cli import options
from simoom.cli.exits import BAD_INPUT
from simoom.cli.output import complain
from simoom.errors import BadInput

if TYPE_CHECKING:
    from simoom.drill.files import JobFile
    from simoom.drill.options import DrillOptions
    from simoom.drill.plan import Drill

MOST_REPEATS = 1000


def _duration(help: str) -> object:
    return typer.Option(metavar="DURATION", help=help)


def drill(
    paths: Annotated[
        list[Path],
        typer.Argument(metavar="JOBFILE|FOLDER", help="Nomad jobs, or folders to search for them."),
    ],
    cluster: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Your cluster, from `simoom snapshot` or by hand."),
    ] = None,
    max_outage: Annotated[str | None, _duration("Fail if a fault causes a longer outage.")] = None,
    max_twice: Annotated[str | None, _duration("Fail if work runs twice for longer.")] = None,
    start_time: Annotated[
        str | None, _duration("How long a task takes to be of use. Outages include it.")
    ] = None,
    faults: Annotated[
        list[str] | None,
        typer.Option(
            "--fault",
            metavar="NAME[=DURATION]",
            help="Only this fault, such as dead-agent=10m. Repeatable.",
        ),
    ] = None,
    repeat: Annotated[
        int | None,
        typer.Option(
            metavar="N",
            min=1,
            max=MOST_REPEATS,
            help="Seeds for each fault, of which the worst counts. 1; on sim with a limit, 5.",
        ),
    ] = None,
    lose: Annotated[
        list[str] | None,
        typer.Option(
            "--lose",
            metavar="node|datacenter|meta.KEY",
            help="Run all the jobs together on --cluster, and lose each in turn. Repeatable.",
        ),
    ] = None,
    variables: options.Variables = None,
    variable_files: options.VariableFiles = None,
    targets: options.Targets = None,
    max_wait: Annotated[
        str | None, _duration("Shorten policies longer than this. 5m; on sim, never less than 6h.")
    ] = None,
    strict: Annotated[
        bool, typer.Option("--strict", help="Fail on violations that an open Nomad bug explains.")
    ] = False,
    workers: options.Workers = 1,
    dask: options.Dask = None,
    out: options.Out = options.DEFAULT_OUT,
    checks: options.Checks = None,
    as_json: options.Json = False,
) -> int:
    """Put jobs through faults, say what happens to them, and fail if that exceeds your limits."""
    from simoom.drill.files import find_job_files, read_job_files

    if lose:
        fault_options = {
            "--target": set(targets or ()) - {"sim"},
            "--fault": faults,
            "--checks": checks,
            "--max-outage": max_outage,
            "--max-twice": max_twice,
            "--start-time": start_time,
            "--max-wait": max_wait,
        }
        if given := [name for name, value in fault_options.items() if value]:
            raise BadInput(f"--lose asks what is stranded, on sim, and does not go with {given[0]}")
    found = find_job_files(paths, leave_out=[out, options.DEFAULT_OUT])
    assigned = options.assignments(variables)
    files, unread = read_job_files(found, assigned, variable_files or (), described=bool(cluster))

    # A bad file need not wait for the rest to load.
    if lose:
        from simoom.cli.losses import drill_losses

        _complain_of(unread)
        code = drill_losses(
            files,
            cluster,
            lose,
            repeat=repeat,
            workers=workers,
            dask=dask,
            out=out,
            as_json=as_json,
            unread=unread,
        )
        return BAD_INPUT if unread else code

    from simoom.checks.custom import load_checks
    from simoom.cli.batch.drill_tally import DrillTally, runs_of
    from simoom.cli.batch.in_order import run_in_order
    from simoom.cli.workers import open_workers
    from simoom.drill.options import read_drill_options
    from simoom.engine.result import RunOptions

    drill_options = read_drill_options(
        lambda name: "--" + name.replace("_", "-").removesuffix("s"),
        max_wait=max_wait,
        cluster=cluster,
        max_outage=max_outage,
        max_twice=max_twice,
        start_time=start_time,
        faults=faults or (),
        repeat=repeat,
    )
    drills, unfit = _plan(files, options.distinct(targets) or ("sim",), drill_options)
    unread |= unfit
    if not drills:
        raise BadInput("\n".join(dict.fromkeys(unread.values())))
    own_checks = load_checks(checks)
    options.prepare_out(out)
    _complain_of(unread)
    tally = DrillTally(
        drills,
        unread,
        out=out,
        own_checks=own_checks,
        is_folder=any(map(os.path.isdir, paths)),
        strict=strict,
        as_json=as_json,
    )
    runs = runs_of(drills, RunOptions(out=out, checks=own_checks), named=paths)
    scenarios = (trial.scenario for each in drills for trial in each.trials)
    with open_workers(workers, dask, {each.target for each in drills}, scenarios) as pool:
        tally.announce(pool.size)
        return run_in_order(runs, sum(each.runs for each in drills), tally, pool)


def _plan(
    files: "list[JobFile]", targets: tuple[str, ...], drill_options: "DrillOptions"
) -> "tuple[list[Drill], dict[Path, str]]":
    from simoom.drill.plan import plan_drill
    from simoom.targets.names import check_target

    for target in targets:
        check_target(target)
    drills, unfit = [], {}
    for file in files:
        try:
            drills += [plan_drill(file, target, drill_options) for target in targets]
        except BadInput as error:
            unfit[file.path] = str(error)
    return drills, unfit


def _complain_of(unread: dict[Path, str]) -> None:
    for problem in dict.fromkeys(unread.values()):
        complain(problem)
