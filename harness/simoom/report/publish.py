"""From a finished run to its pages, its stored verdict and its Allure result."""

import contextlib
import logging
import math
import shutil
import time
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

from simoom import catalog
from simoom.checks.findings import Judgement, Violated, Violation
from simoom.engine.result import RunResult
from simoom.printable import printable
from simoom.report.allure.answers import add_answer
from simoom.report.allure.results import RESULTS_FOLDER, add_result
from simoom.report.answers import Answer, write_answer
from simoom.report.index_notice import announce_run, is_foreign_index
from simoom.report.run_pages import write_run_pages
from simoom.report.stored import (
    StoredRun,
    Summary,
    check_file_names,
    results_holding,
    saved_scenario,
    write_summary,
)
from simoom.report.text import command_for, replay_command

_log = logging.getLogger("simoom")


def publish(
    result: RunResult, *, allure_results: Path | None = None, **overrides: Any
) -> StoredRun:
    """`overrides` are fields of the `Summary` that the caller knows better."""
    fields = {"in_allure_results": allure_results is not None, **overrides}
    summary = summarise(result, **fields)
    folder = result.history_path.parent if result.history_path else None
    run = StoredRun(summary, result.history, folder)
    if folder is not None:
        with logging_write_errors(f"the report in {folder}"):
            write_summary(folder, summary)
            for file, name in zip(result.check_files, check_file_names(), strict=False):
                shutil.copyfile(file, folder / name)
            results = results_holding(folder)
            results = None if results and is_foreign_index(results) else results
            write_run_pages(run, folder, results)
            if results:
                announce_run(results, folder, summary)
    if allure_results is not None:
        with logging_write_errors(f"the Allure result in {allure_results}"):
            add_result(allure_results, run)
    return run


def publish_answer(results: Path, answer: Answer, allure_results: Path | None) -> None:
    beside_runs = (results / RESULTS_FOLDER).resolve()
    answer.in_allure_results = bool(allure_results and allure_results.resolve() == beside_runs)
    with logging_write_errors(f"the drill's answer in {results}"):
        write_answer(results, answer)
        if allure_results is not None:
            add_answer(allure_results, answer)


def summarise(result: RunResult, **overrides: Any) -> Summary:
    header = result.history.header
    saved = saved_scenario(result.history_path.parent, header) if result.history_path else None
    check_files = islice(check_file_names(), len(result.check_files))
    path = result.scenario.path if result.scenario else None
    fields: dict[str, Any] = {
        "name": printable(header.scenario),
        "identity": identity_of(path, Path.cwd()) if path else printable(header.scenario),
        "header": header,
        "judgement": _storable(result.judgement, result.history.ends_at),
        "finished_at": time.time(),
        "wall_seconds": result.wall_seconds,
        "epoch": result.epoch,
        "replay": command_for(saved.name, header, check_files, result.judgement) if saved else None,
        "replay_in_place": replay_command(result),
    }
    return Summary(**fields | overrides)


def identity_of(scenario: Path, project: Path) -> str:
    """A name for a scenario file that does not depend on where things are installed."""
    path = scenario.absolute()
    if path.parent == catalog.FOLDER:
        path = Path("catalog", path.name)
    elif path.is_relative_to(project):
        path = path.relative_to(project)
    return printable(path.as_posix())


@contextlib.contextmanager
def logging_write_errors(what: str) -> Iterator[None]:
    """Logs a failure to write a report, which must not turn a violation into an error."""
    try:
        yield
    except OSError as error:
        _log.warning("simoom: cannot write %s: %s", what, error.strerror)
    except Exception:
        _log.exception("simoom: cannot write %s, because of a bug in Simoom", what)


def _storable(judgement: Judgement, ends_at: float) -> Judgement:
    """A copy that JSON can hold, with no lone surrogate and no infinite time."""

    def moment(at: float) -> float:
        return at if math.isfinite(at) else ends_at

    def text(lines: str) -> str:
        return "\n".join(map(printable, lines.split("\n")))

    def plain(finding: Violated) -> Violated:
        return Violated(
            at=moment(finding.at),
            message=text(finding.message),
            story=tuple((moment(at), printable(event)) for at, event in finding.story),
            promise=text(finding.promise),
            allocs=tuple(map(printable, finding.allocs)),
            job=finding.job and printable(finding.job),
            node=finding.node and printable(finding.node),
        )

    violations = tuple(Violation(v.check, plain(v.finding)) for v in judgement.violations)
    return replace(
        judgement,
        reason=judgement.reason and text(judgement.reason),
        violations=violations,
        errors=tuple(map(text, judgement.errors)),
        steps_ended_early=judgement.steps_ended_early and text(judgement.steps_ended_early),
        record_until=None,
        obstacle=judgement.obstacle and (judgement.obstacle[0], text(judgement.obstacle[1])),
    )
