"""Where the commands are registered."""

from collections.abc import Callable
from typing import Annotated

import typer

from simoom.cli import (
    check,
    clean,
    doctor,
    down,
    drill,
    explore,
    inspect,
    listing,
    report,
    run,
    shrink,
    snapshot,
    up,
)
from simoom.cli.exits import with_exit_code
from simoom.cli.index import refreshing_the_index

# Each returns its exit code.
COMMANDS: dict[str, Callable[..., int]] = {
    "run": refreshing_the_index(run.run),
    "snapshot": snapshot.snapshot,
    "drill": refreshing_the_index(drill.drill),
    "inspect": inspect.inspect,
    "explore": refreshing_the_index(explore.explore),
    "shrink": refreshing_the_index(shrink.shrink),
    "check": check.check,
    "report": report.report,
    "list": listing.listing,
    "up": up.up,
    "down": down.down,
    "doctor": doctor.doctor,
    "clean": clean.clean,
}

app = typer.Typer(
    add_completion=False,
    context_settings={"help_option_names": ["-h", "--help"]},
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,  # Rich would double the start-up, and read users' brackets as markup.
)

for name, command in COMMANDS.items():
    app.command(name)(with_exit_code(command))


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"simoom {version('simoom')}")
        raise typer.Exit


@app.callback()
def simoom(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the release."),
    ] = False,
) -> None:
    """A chaos test harness for Nomad-style schedulers.

    Exit codes: 0 pass, 1 violation, 2 bad input, 125 no verdict.
    """
