"""The runs that a results folder holds."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from simoom.checks.judge import judge
from simoom.engine.folder import HISTORY_FILE
from simoom.engine.result import RunResult
from simoom.errors import BadInput
from simoom.history.file import read_history
from simoom.report.answers import ANSWERS_FOLDER, Answer, read_answer
from simoom.report.losses import stored_losses
from simoom.report.publish import summarise
from simoom.report.stored import TIMELINE_FILE, StoredRun, Summary, own_checks_of, read_summary
from simoom.report.timeline import write_timeline


@dataclass
class Collection:
    summaries: dict[Path, Summary] = field(default_factory=dict)  # By each run's folder.
    answers: list[Answer] = field(default_factory=list)  # Of drills.
    problems: list[str] = field(default_factory=list)  # One bad run must not hide the others.


def collect(results: Path) -> Collection:
    """Every history at any depth. Those that lack a timeline get one."""
    if not os.path.isdir(results):  # noqa: PTH112 (Path's test fails on an overlong name.)
        raise BadInput(f"{results}: no such folder. `simoom run` and pytest write results to it")
    collection = Collection()
    for path in sorted(results.rglob(HISTORY_FILE)):
        try:
            collection.summaries[path.parent] = _complete(path.parent)
        except BadInput as error:
            collection.problems.append(str(error))
    for path in sorted((results / ANSWERS_FOLDER).glob("*.json")):
        try:
            collection.answers.append(read_answer(path))
        except BadInput as error:
            collection.problems.append(str(error))
    try:
        collection.answers += stored_losses(results)
    except BadInput as error:
        collection.problems.append(str(error))
    if not (collection.summaries or collection.answers):
        problems = collection.problems or [f"{results}: there is no {HISTORY_FILE} in this folder"]
        raise BadInput("\n".join(problems))
    return collection


def _complete(folder: Path) -> Summary:
    summary = read_summary(folder)
    if summary is not None and (folder / TIMELINE_FILE).exists():
        return summary
    path = folder / HISTORY_FILE
    history = read_history(path)
    if summary is None:
        result = RunResult(
            history=history,
            judgement=judge(history, owed=own_checks_of(path, history.header)),
            wall_seconds=0.0,
            history_path=path,
        )
        finished_at = path.stat().st_mtime
        summary = summarise(result, judged_again=True, finished_at=finished_at)
    write_timeline(StoredRun(summary, history, folder), folder)
    return summary
