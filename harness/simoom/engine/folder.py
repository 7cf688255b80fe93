"""A run's own folder under `--out`."""

import contextlib
import itertools
import re
import sys
from collections.abc import Mapping
from pathlib import Path

from simoom.errors import HarnessError
from simoom.history.records import Header
from simoom.scenario.model import Scenario
from simoom.scenario.writer import write_scenario

HISTORY_FILE = "history.jsonl"

# File systems take 255 bytes, and an ending follows.
_LONGEST_NAME_BYTES = 200


def file_name(text: str) -> str:
    """Users' text as one harmless part of a path."""
    encoding = sys.getfilesystemencoding()  # ASCII, under some locales.
    text = text.encode(encoding, errors="replace").decode(encoding)
    name = re.sub(r"[^\w.-]+", "-", text).encode()[:_LONGEST_NAME_BYTES].decode(errors="ignore")
    return name.strip(".-") or "unnamed"


def make_run_folder(out: Path, header: Header) -> Path:
    """Making a directory either succeeds or finds it taken, so runs side by side never meet."""
    parent = out / "runs" / file_name(header.scenario)
    stem = f"{file_name(header.target)}-seed-{header.seed}"
    try:
        parent.mkdir(parents=True, exist_ok=True)
        for number in itertools.count(1):
            folder = parent / (stem if number == 1 else f"{stem}.{number}")
            with contextlib.suppress(FileExistsError):
                folder.mkdir()
                break
    except OSError as error:
        raise HarnessError(f"cannot write results to {out}: {error.strerror}") from error
    return folder


def saved_scenario_path(folder: Path, name: str) -> Path:
    return folder / f"{file_name(name)}.chaos.yaml"


def save_run_files(folder: Path, scenario: Scenario, logs: Mapping[str, str]) -> None:
    """The verdict rests on the history alone, so it stands even if these find no room."""
    with contextlib.suppress(OSError):
        if scenario.steps:
            path = saved_scenario_path(folder, scenario.name)
            path.write_text(write_scenario(scenario), encoding="utf-8")
        for machine, log in logs.items():
            (folder / f"{file_name(machine)}.log").write_text(log, encoding="utf-8")
