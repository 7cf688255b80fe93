"""`simoom check`."""

import time
from pathlib import Path
from typing import Annotated

import typer

from simoom.cli import options
from simoom.cli.exits import exit_code
from simoom.cli.output import show_json, show_run


def check(
    path: Annotated[
        Path,
        typer.Argument(metavar="HISTORY", help="A run's history.jsonl, or the folder holding it."),
    ],
    checks: options.Checks = None,
    as_json: options.Json = False,
) -> int:
    """Judge a stored history again."""
    from simoom.checks.custom import files_of, load_checks
    from simoom.checks.judge import judge
    from simoom.engine.folder import HISTORY_FILE
    from simoom.engine.result import RunResult
    from simoom.history.file import read_history
    from simoom.report.text import tell

    began = time.perf_counter()
    if path.is_dir():
        path /= HISTORY_FILE
    own_checks = load_checks(checks)
    history = read_history(path)
    result = RunResult(
        history=history,
        judgement=judge(history, own_checks),
        wall_seconds=time.perf_counter() - began,
        history_path=path,
        check_files=files_of(own_checks),
    )
    if as_json:
        show_json(result.as_json())
    else:
        show_run(tell(result), result.judgement.verdict)
    return exit_code([result.judgement.verdict])
