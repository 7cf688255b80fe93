"""The runs that a results folder holds."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from msgspec import structs

from simoom.checks.judge import judge
from simoom.engine.folder import HISTORY_FILE
from simoom.engine.result import RunResult
from simoom.errors import BadInput
from simoom.history.file import read_history
from simoom.report.answers import ANSWERS_FOLDER, Answer, read_answer
from simoom.report.losses import stored_losses
from simoom.report.publish import summarise
from simoom.report.run_pages import write_run_pages
from simoom.report.stored import (
    LOGS_FILE,
    TIMELINE_FILE,
    StoredRun,
    Summary,
    own_checks_of,
    read_summary,
    saved_checks,
)
from simoom.report.text import replay_command


@dataclass
class Collection:
    summaries: dict[Path, Summary] = field(default_factory=dict)  # By each run's folder.
    answers: list[Answer] = field(default_factory=list)  # Of drills.
    problems: list[str] = field(default_factory=list)  # One bad run must not hide the others.
    unjudged: list[Path] = field(default_factory=list)  # Folders with a history and no verdict.


def collect(results: Path) -> Collection:
    """Every history at any depth. One without a verdict is judged, and missing pages are drawn."""
    if not os.path.isdir(results):  # noqa: PTH112 (Path's test fails on an overlong name.)
        raise BadInput(f"{results}: no such folder. `simoom run` and pytest write results to it")
    collection = Collection()
    for folder in sorted(folder for folder, is_run in walk(results) if is_run):
        try:
            summary = read_summary(folder)
            if summary is None or _lacks_pages(folder):
                summary = complete_run(folder, results).summary
            collection.summaries[folder] = summary
        except BadInput as error:
            collection.problems.append(str(error))
    _add_answers(results, collection)
    if not (collection.summaries or collection.answers):
        problems = collection.problems or [f"{results}: there is no {HISTORY_FILE} in this folder"]
        raise BadInput("\n".join(problems))
    return collection


def collect_judged(results: Path, folders: list[Path]) -> Collection:
    """Reads only the stored verdicts, since another process may be writing a history."""
    collection = Collection()
    for folder in sorted(folders):
        try:
            if summary := read_summary(folder):
                collection.summaries[folder] = summary
            else:
                collection.unjudged.append(folder)
        except BadInput as error:
            collection.problems.append(str(error))
    _add_answers(results, collection)
    return collection


def walk(results: Path) -> Iterator[tuple[Path, bool]]:
    """Each folder at any depth, and whether it holds a run."""
    for folder, subfolders, files in os.walk(results):
        subfolders[:] = set(subfolders) - {"allure-results", "allure-report"}
        yield Path(folder), HISTORY_FILE in files


def complete_run(folder: Path, results: Path | None) -> StoredRun:
    """Reads the run, judges it if it has no verdict, and draws its pages if any is missing."""
    summary, path = read_summary(folder), folder / HISTORY_FILE
    history = read_history(path)
    needs_pages = summary is None or _lacks_pages(folder)
    owed = own_checks_of(path, history.header)
    result = RunResult(
        history=history,
        judgement=summary.judgement if summary else judge(history, owed=owed),
        wall_seconds=0.0,
        history_path=path,
        check_files=tuple(saved_checks(folder)),
    )
    if summary is None:
        summary = summarise(result, judged_again=True, finished_at=path.stat().st_mtime)
    elif summary.replay_in_place is None:
        summary = structs.replace(summary, replay_in_place=replay_command(result))
    run = StoredRun(summary, history, folder)
    if needs_pages:
        write_run_pages(run, folder, results)
    return run


def _lacks_pages(folder: Path) -> bool:
    lacks_log_page = not (folder / LOGS_FILE).exists() and any(folder.glob("*.log"))
    return lacks_log_page or not (folder / TIMELINE_FILE).exists()


def _add_answers(results: Path, collection: Collection) -> None:
    for path in sorted((results / ANSWERS_FOLDER).glob("*.json")):
        try:
            collection.answers.append(read_answer(path))
        except BadInput as error:
            collection.problems.append(str(error))
    try:
        collection.answers += stored_losses(results)
    except BadInput as error:
        collection.problems.append(str(error))
