"""`simoom check`."""

import shlex
import time
from pathlib import Path
from typing import Annotated

import typer

from simoom.cli import options
from simoom.cli.exits import exit_code
from simoom.cli.output import complain, show_json, show_run
from simoom.errors import BadInput


def check(
    path: Annotated[
        Path,
        typer.Argument(metavar="HISTORY", help="A run's history.jsonl, or the folder holding it."),
    ],
    checks: options.Checks = None,
    without: Annotated[
        list[str] | None,
        typer.Option(
            "--without",
            metavar="NAME",
            help="Do without a check of your own that judged the run. Repeatable.",
        ),
    ] = None,
    as_json: options.Json = False,
) -> int:
    """Judge a stored history again."""
    from simoom.checks.custom import files_of, load_checks
    from simoom.checks.judge import judge
    from simoom.engine.folder import HISTORY_FILE
    from simoom.engine.result import RunResult
    from simoom.history.file import read_history
    from simoom.report.stored import own_checks_of
    from simoom.report.text import format_result

    began = time.perf_counter()
    if path.is_dir():
        path /= HISTORY_FILE
    own_checks = load_checks(checks)
    history = read_history(path)
    required = own_checks_of(path, history.header, own_checks)
    for name in without or ():
        if name not in required:
            judged = f"these did: {', '.join(required)}" if required else "none did"
            raise BadInput(f"--without {name}: no such check of yours judged this run; {judged}")
    required = [name for name in required if name not in (without or ())]
    result = RunResult(
        history=history,
        judgement=judge(history, own_checks, required),
        wall_seconds=time.perf_counter() - began,
        history_path=path,
        check_files=files_of(own_checks),
    )
    if as_json:
        show_json(result.as_json())
    else:
        show_run(format_result(result), result.judgement.verdict)
    if result.judgement.left_out:
        complain(_how_to_include(path.parent, result.judgement.left_out))
    return exit_code([result.judgement.verdict])


def _how_to_include(folder: Path, names: tuple[str, ...]) -> str:
    from simoom.report.stored import saved_checks

    without = shlex.join(word for name in names for word in ("--without", name))
    copies = shlex.join(word for file in saved_checks(folder) for word in ("--checks", str(file)))
    if not copies:
        return f"give your checks with --checks FILE.py, or do without them: {without}"
    return (
        f"stored code never runs unasked. If you trust the run's copy of your checks, add {copies}"
        f"\nTo do without them, add {without}"
    )
