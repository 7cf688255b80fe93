"""`simoom clean`."""

from typing import Annotated

import typer

from simoom.cli import options
from simoom.cli.exits import OK
from simoom.cli.output import show_removed


def clean(
    keep_caches: Annotated[
        bool, typer.Option("--keep-caches", help="Remove only what dead runs left behind.")
    ] = False,
    as_json: options.Json = False,
) -> int:
    """Remove the remains of dead runs, and the caches."""
    from simoom.targets.docker import cleaning

    show_removed(cleaning.clean(caches=not keep_caches), as_json=as_json)
    return OK
