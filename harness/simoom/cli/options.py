"""Options that several commands share."""

import os
from pathlib import Path
from typing import Annotated

import typer

from simoom.errors import BadInput

DEFAULT_OUT = Path("simoom-results")
SEED_LIMIT = 2**53  # JSON readers lose digits from here on.

Targets = Annotated[
    list[str] | None,
    typer.Option(
        "--target",
        metavar="TARGET",
        help="sim (the default), docker, nomad:VERSION or nomad:PATH. Repeatable.",
    ),
]
Defects = Annotated[
    list[str] | None,
    typer.Option(
        "--defect", metavar="NAME", help="Put a known bug into the reference system. Repeatable."
    ),
]
Compare = Annotated[
    bool, typer.Option("--compare", help="On Nomad, an outcome that is not sim's fails too.")
]
Workers = Annotated[
    int, typer.Option("--workers", metavar="N", min=1, help="Run this many at a time.")
]
Dask = Annotated[
    str | None,
    typer.Option("--dask", metavar="ADDRESS", help="Run on the workers of this Dask scheduler."),
]
Out = Annotated[Path, typer.Option("--out", metavar="FOLDER", help="Where results are written.")]
Checks = Annotated[
    list[Path] | None,
    typer.Option("--checks", metavar="FILE.py", help="Your own checks, run as well. Repeatable."),
]
Variables = Annotated[
    list[str] | None,
    typer.Option("--var", metavar="KEY=VALUE", help="Set a job's variable. Repeatable."),
]
VariableFiles = Annotated[
    list[Path] | None,
    typer.Option("--var-file", metavar="FILE", help="Set variables from a file. Repeatable."),
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object a line.")]


def distinct(values: list[str] | None) -> tuple[str, ...]:
    return tuple(dict.fromkeys(values or ()))


def assignments(variables: list[str] | None) -> dict[str, str]:
    """Parse the values of `--var`. The last one for a key wins."""
    values = {}
    for assignment in variables or ():
        key, equals, value = assignment.partition("=")
        if not (key and equals):
            raise BadInput(f"--var takes KEY=VALUE, not {assignment!r}")
        values[key] = value
    return values


def prepare_out(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise BadInput(f"{folder}: cannot make the results folder: {error.strerror}") from None
    if not os.access(folder, os.W_OK | os.X_OK):
        raise BadInput(f"{folder}: cannot write results there; choose another with --out")
