"""What is kept of a run beside its history, so that reports need not judge it again.

Judging again would lose the user's own checks, and a Python test's own failure.
"""

import os
import uuid
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import count, takewhile
from pathlib import Path
from typing import Literal

import msgspec

from simoom.checks.findings import Judgement
from simoom.engine.folder import HISTORY_FILE, file_name, saved_scenario_path
from simoom.errors import BadInput
from simoom.history.history import History
from simoom.history.records import Header

FORMAT = 1
VERDICT_FILE = "verdict.json"
TIMELINE_FILE = "timeline.html"
LOGS_FILE = "logs.html"
INDEX_FILE = "index.html"

# A history of format 1 does not name the user's checks. They are the others in its stored verdict.
_FORMAT_1_CHECKS = (
    "bounded-evals",
    "converges",
    "lean-restart",
    "no-crashes",
    "no-duplicates",
    "no-leaks",
    "no-needless-stop",
    "no-reruns",
    "reconnect-choice",
    "reschedule-policy",
    "expect",
)

Ending = Literal[
    "violation", "test-failed", "error", "inconclusive", "known", "unsupported", "pass"
]

# What a reviewer should look at first comes first.
ENDINGS: dict[Ending, str] = {
    "violation": "Violation",
    "test-failed": "Test failed",
    "error": "Harness error",
    "inconclusive": "Inconclusive",
    "known": "Known violation",
    "unsupported": "Unsupported",
    "pass": "Pass",
}


class Summary(msgspec.Struct, frozen=True, kw_only=True):
    format: int = FORMAT
    name: str
    identity: str  # Tells scenarios of one name apart, and is the same from run to run.
    header: Header
    judgement: Judgement
    finished_at: float  # Seconds since 1970.
    wall_seconds: float = 0.0
    epoch: float | None = None  # The Unix time at 0 on the cluster's clock.
    replay: str | None = None  # For a folder that holds the saved scenario.
    replay_in_place: str | None = None  # For the folder in which Simoom was run.
    rerun_test: str | None = None  # For that folder too: the command that runs the Python test.
    test_failure: str | None = None  # Why pytest failed a run, if its verdict does not say.
    in_allure_results: bool = False
    judged_again: bool = False

    @property
    def ending(self) -> Ending:
        verdict = self.judgement.verdict
        if verdict == "violation" and not self.judgement.known:
            return verdict
        if self.test_failure:
            return "test-failed"
        if self.judgement.known:  # A known bug does not excuse a crash of a check or of Simoom.
            return "error" if self.judgement.errors else "known"
        return verdict

    @property
    def case(self) -> tuple[str, ...]:
        """The scenario, target, seed and defects, which a repeat of the run shares."""
        header = self.header
        return self.identity, header.target, str(header.seed), *header.defects


@dataclass(frozen=True)
class StoredRun:
    summary: Summary
    history: History
    folder: Path | None  # None if the run never got as far as having one.


class _Versioned(msgspec.Struct):
    format: int


def replace_file(path: Path, content: bytes) -> None:
    """Another process sees the old file or the new one, and a hard link keeps the old one."""
    draft = path.with_name(f"{uuid.uuid4()}.tmp")
    try:
        draft.write_bytes(content)
        draft.replace(path)
    except OSError as error:
        with suppress(OSError):
            draft.unlink()
        raise OSError(error.errno, error.strerror, str(path)) from None


def write_summary(folder: Path, summary: Summary) -> None:
    replace_file(folder / VERDICT_FILE, msgspec.json.encode(summary))


def read_summary(folder: Path) -> Summary | None:
    path = folder / VERDICT_FILE
    try:
        text = path.read_text(encoding="utf-8-sig")
        if (format := msgspec.json.decode(text, type=_Versioned).format) > FORMAT:
            raise BadInput(
                f"{path}: the verdict has format {format}, which is newer than this Simoom reads "
                f"(up to {FORMAT}). Upgrade Simoom."
            )
        return msgspec.json.decode(text, type=Summary)
    except FileNotFoundError:
        return None
    except (OSError, UnicodeDecodeError, msgspec.DecodeError) as error:
        raise BadInput(f"{path}: cannot read the verdict: {error}") from error


def run_folder(path: Path) -> Path:
    """A file of the run, such as the history that `simoom run` names, stands for its folder."""
    folder = path.parent if os.path.isfile(path) else path  # noqa: PTH113 (Overlong names.)
    if not os.path.isfile(folder / HISTORY_FILE):  # noqa: PTH113
        raise BadInput(f"{path}: not a run's folder, such as simoom-results/runs/NAME/sim-seed-0")
    return folder


def saved_scenario(folder: Path, header: Header) -> Path | None:
    path = saved_scenario_path(folder, header.scenario)
    return path if path.is_file() else None


def check_file_names() -> Iterator[str]:
    """What the copies of the user's files of checks are called, in their order."""
    yield "checks.py"
    yield from (f"checks-{number}.py" for number in count(2))


def saved_checks(folder: Path) -> Iterator[Path]:
    return takewhile(Path.is_file, (folder / name for name in check_file_names()))


def own_checks_of(history: Path, header: Header, given: Collection[str] = ()) -> list[str]:
    """The names of the user's checks that judged a stored run. Reading them runs no code."""
    if header.format > 1:
        return list(header.own_checks)
    with suppress(BadInput):
        summary = read_summary(history.parent)
        if summary and summary.header == header:
            return [name for name in summary.judgement.judged if name not in _FORMAT_1_CHECKS]
    # Only the copies are left to show that there were some, so any that are `given` stand for them.
    is_run_folder = history.name == HISTORY_FILE
    return [file.name for file in saved_checks(history.parent) if is_run_folder and not given]


def logs_of(folder: Path, history: History) -> dict[str, Path]:
    """The log files by machine, with the servers first."""
    paths = {machine: folder / f"{file_name(machine)}.log" for machine in history.machines}
    return {machine: path for machine, path in paths.items() if path.is_file()}


def results_holding(folder: Path) -> Path | None:
    """The results folder, if the run's folder is its `runs/SCENARIO/RUN`."""
    parents = folder.absolute().parents
    return parents[2] if len(parents) > 2 and parents[1].name == "runs" else None
