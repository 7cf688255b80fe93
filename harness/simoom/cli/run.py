"""`simoom run`."""

from typing import Annotated

import typer

from simoom.cli import options

_LARGEST_SEED = 2**53 - 1  # JSON readers lose digits beyond it.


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
        int, typer.Option(metavar="N", min=0, max=_LARGEST_SEED, help="The first seed.")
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
    keep: Annotated[
        bool, typer.Option("--keep", help="Leave each cluster of containers up afterwards.")
    ] = False,
    out: options.Out = options.DEFAULT_OUT,
    checks: options.Checks = None,
    as_json: options.Json = False,
) -> int:
    """Run scenarios, and judge what happened."""
    from simoom.cli.plan import Request, plan
    from simoom.cli.selection import select

    request = Request(
        targets=options.distinct(targets) or ("sim",),
        defects=options.distinct(defects),
        seed=seed,
        repeat=repeat,
        keep=keep,
        out=out,
        checks=checks,
    )
    series = plan(select(scenarios or [], out), request)
    options.prepare_out(out)

    from simoom.cli.batch import run_batch

    return run_batch(series, workers=workers, as_json=as_json)
