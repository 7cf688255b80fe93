"""`simoom inspect`."""

from pathlib import Path
from typing import Annotated

import typer

from simoom.cli import options
from simoom.cli.exits import OK
from simoom.cli.output import show_json


def inspect(
    path: Annotated[Path, typer.Argument(metavar="JOBFILE", help="A Nomad job, in HCL or JSON.")],
    variables: options.Variables = None,
    variable_files: options.VariableFiles = None,
    as_json: options.Json = False,
) -> int:
    """Print a job in Nomad's API form, with its defaults."""
    from simoom.jobspec import JobSource, read_job, with_defaults

    source = JobSource.from_file(path, options.assignments(variables), variable_files or ())
    show_json({"Job": with_defaults(read_job(source))}, indent=None if as_json else 2)
    return OK
