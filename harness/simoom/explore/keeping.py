"""Putting a run worth keeping on disk, in a folder like that of any other run."""

from dataclasses import replace
from pathlib import Path

from msgspec import structs

from simoom.engine.folder import (
    HISTORY_FILE,
    file_name,
    make_run_folder,
    save_run_files,
    saved_scenario_path,
)
from simoom.engine.result import RunResult
from simoom.errors import HarnessError
from simoom.explore.failure import scenario_of
from simoom.history.file import encode_line
from simoom.history.history import History
from simoom.printable import printable
from simoom.report.text import replay_command
from simoom.scenario.writer import write_scenario


def keep(result: RunResult, name: str, out: Path) -> RunResult:
    """The same run under the name, as `simoom run` of the file would give it."""
    # These are slow to load, and most explorations keep nothing.
    from simoom.report.allure.results import RESULTS_FOLDER
    from simoom.report.publish import publish

    name = file_name(name)
    header = structs.replace(result.history.header, scenario=name)
    history = History(header, result.history.records)
    folder = make_run_folder(out, header)
    path = saved_scenario_path(folder, name)
    scenario = replace(scenario_of(result), name=name, path=path)
    kept = replace(
        result,
        history=history,
        history_path=folder / HISTORY_FILE,
        scenario=scenario,
    )
    save_run_files(folder, replace(scenario, steps=()), result.logs)
    try:
        path.write_text(_preamble(kept) + write_scenario(scenario), encoding="utf-8")
        lines = map(encode_line, (header, *history.records))
        (folder / HISTORY_FILE).write_bytes(b"".join(lines))
    except OSError as error:
        raise HarnessError(f"cannot write results to {folder}: {error.strerror}") from error
    publish(kept, allure_results=out / RESULTS_FOLDER, identity=name)
    return kept


def _preamble(result: RunResult) -> str:
    """The file travels alone into a bug report, so it says what it shows, and how."""
    scenario, judgement = scenario_of(result), result.judgement
    assert scenario.path is not None
    alone = replace(result, scenario=replace(scenario, path=Path(scenario.path.name)))
    firsts = {v.check: v.finding.message for v in reversed(judgement.violations)}
    lines = [f"{check}: {message}" for check, message in reversed(firsts.items())]
    lines = lines or [f"{judgement.verdict}: {judgement.reason}"]
    lines.append(f"Replay: {replay_command(alone)}")
    return "".join(f"# {printable(line)}\n" for line in lines)
