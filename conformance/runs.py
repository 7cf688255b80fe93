"""An outcome from a new run, or from the newest history that is stored."""

from dataclasses import dataclass, replace
from pathlib import Path

import msgspec

from conformance.outcome import NoVerdict, Outcome, outcome_of
from simoom.engine.folder import file_name, saved_scenario_path
from simoom.engine.result import RunOptions
from simoom.engine.runner import run_scenario
from simoom.errors import BadInput
from simoom.explore.compare.outcome import Detail
from simoom.history.file import read_history
from simoom.history.history import History
from simoom.pool import Say
from simoom.scenario.model import Scenario
from simoom.scenario.reader import read_scenario
from simoom.scenario.writer import write_scenario


@dataclass(frozen=True)
class Run:
    scenario: Scenario
    target: str
    defects: tuple[str, ...]
    out: Path
    details: tuple[Detail, ...] = ()


def run_anew(run: Run, say: Say) -> Outcome | NoVerdict:
    options = RunOptions(target=run.target, defects=run.defects, out=run.out)
    return outcome_of(run_scenario(run.scenario, options).history, run.details)


def read_stored(run: Run, say: Say) -> Outcome | NoVerdict:
    """The newest stands even if it has no verdict: an older one would be a retry by stealth."""
    parent = run.out / "runs" / file_name(run.scenario.name)
    paths = parent.glob(f"{file_name(run.target)}-seed-*/history.jsonl")
    try:
        for path in sorted(paths, key=lambda path: path.stat().st_mtime_ns, reverse=True):
            history = read_history(path)
            if history.header.defects == run.defects:
                return _stored_outcome(run, history, path.parent)
    except BadInput as error:
        return NoVerdict(str(error))
    return NoVerdict(f"no history is stored in {parent}")


def _stored_outcome(run: Run, history: History, folder: Path) -> Outcome | NoVerdict:
    scenario = run.scenario
    saved = read_scenario(saved_scenario_path(folder, scenario.name))
    if _what_runs(saved) != _what_runs(scenario):
        return NoVerdict(f"the scenario has changed since the run in {folder}")
    header = msgspec.structs.replace(history.header, known=scenario.known)
    return outcome_of(History(header, history.records), run.details)


def _what_runs(scenario: Scenario) -> str:
    return write_scenario(replace(scenario, title=None, source=None, known=()))
