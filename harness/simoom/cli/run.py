"""`simoom run`."""

from itertools import chain
from typing import Annotated

import typer

from simoom.cli import options


def run(
    scenarios: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="FILE|FOLDER|NAME",
            help="Scenario files, folders of them, or catalogue names. With none, the catalogue.",
        ),
    ] = None,
    targets: options.Targets = None,
    defects: options.Defects = None,
    seed: Annotated[
        int, typer.Option(metavar="N", min=0, max=options.SEED_LIMIT - 1, help="The first seed.")
    ] = 0,
    repeat: Annotated[
        int | None,
        typer.Option(
            metavar="N",
            min=1,
            help="Run each with this many seeds. By default 1, or 5 if a known bug is racy.",
        ),
    ] = None,
    workers: options.Workers = 1,
    dask: options.Dask = None,
    keep: Annotated[
        bool, typer.Option("--keep", help="Leave each cluster of containers up afterwards.")
    ] = False,
    out: options.Out = options.DEFAULT_OUT,
    checks: options.Checks = None,
    as_json: options.Json = False,
) -> int:
    """Run scenarios, and judge what happened."""
    from simoom.checks.custom import load_checks
    from simoom.cli.batch.plan import plan
    from simoom.cli.batch.selection import select
    from simoom.engine.result import RunOptions

    asked = RunOptions(
        seed=seed, defects=options.distinct(defects), out=out, checks=load_checks(checks), keep=keep
    )
    chosen_targets = options.distinct(targets) or ("sim",)
    planned = plan(select(scenarios or [], out), chosen_targets, asked, repeat)
    options.prepare_out(out)

    # Bad input need not wait for these to load.
    from simoom.cli.batch.in_order import run_in_order
    from simoom.cli.batch.tally import Tally
    from simoom.cli.workers import open_workers

    firsts = [series.first for series in planned]
    tally = Tally(firsts, as_json=as_json)
    total = sum(series.length for series in planned)
    with open_workers(workers, dask, chosen_targets, (run.scenario for run in firsts)) as pool:
        return run_in_order(chain.from_iterable(planned), total, tally, pool)
