"""Results go to standard output, and everything else to standard error."""

import io
import json
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, redirect_stdout
from contextvars import ContextVar
from typing import TextIO

import typer

from simoom.printable import printable

_COLOURS = {"pass": "green", "violation": "red", "unsupported": "cyan"}
_results: ContextVar[TextIO] = ContextVar("results")


@contextmanager
def results_only() -> Iterator[None]:
    """Send every other `print`, such as one in a user's check, to standard error."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    _results.set(sys.stdout)
    with redirect_stdout(sys.stderr):
        yield


def show(text: str = "") -> None:
    typer.echo(_printable_lines(text), file=_results.get())


def show_json(fields: Mapping[str, object], indent: int | None = None) -> None:
    typer.echo(json.dumps(fields, indent=indent), file=_results.get())


def show_run(text: str, verdict: str) -> None:
    headline, _, rest = text.partition("\n")
    typer.secho(headline, fg=_COLOURS.get(verdict, "yellow"), bold=True, file=_results.get())
    show(rest)


def show_removed(removed: list[str], *, as_json: bool) -> None:
    for name in removed:
        if as_json:
            show_json({"removed": name})
        else:
            show(f"Removed {name}")
    if not removed and not as_json:
        show("Nothing to remove.")


def complain(message: str) -> None:
    typer.echo(f"simoom: {_printable_lines(message)}", err=True)


def _printable_lines(text: str) -> str:
    return "\n".join(map(printable, text.split("\n")))
