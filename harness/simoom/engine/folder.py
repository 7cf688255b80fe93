"""A run's own folder under `--out`."""

import contextlib
import itertools
import logging
import re
import sys
from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from pathlib import Path

from simoom.errors import HarnessError
from simoom.history.file import encode_line
from simoom.history.history import History
from simoom.history.records import Header
from simoom.printable import printable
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
    """Makes a new folder for the run. `mkdir` is atomic, so parallel runs never share one."""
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


def store_run(out: Path, history: History, scenario: Scenario, logs: Mapping[str, str]) -> Path:
    """Give a folder to a run that was made without one, and return the path of its history."""
    path = make_run_folder(out, history.header) / HISTORY_FILE
    try:
        path.write_bytes(b"".join(map(encode_line, (history.header, *history.records))))
    except OSError as error:
        raise HarnessError(f"cannot write the history {path}: {error.strerror}") from error
    save_run_files(path.parent, scenario, logs)
    return path


def saved_scenario_path(folder: Path, name: str) -> Path:
    return folder / f"{file_name(name)}.chaos.yaml"


def secrets_left(scenario: Scenario) -> list[str]:
    """A warning for each agent setting that looks secret, and that a replay needs as it is."""
    from simoom.targets.nomad.config_secrets import unmasked_secrets  # Slow to load.

    configs = {"server_config": scenario.server_config, "client_config": scenario.client_config}
    return [
        f"{key} sets {setting}, which cannot be masked: the saved scenario and Allure show it"
        for key, text in configs.items()
        for setting in unmasked_secrets(text)
    ]


@cache
def _warn_once(warning: str) -> None:
    logging.getLogger("simoom").warning("simoom: %s", printable(warning))


def save_run_files(folder: Path, scenario: Scenario, logs: Mapping[str, str]) -> None:
    """Saves the scenario and the logs. A failure is ignored: the verdict needs only the history."""
    from simoom.targets.nomad.config_secrets import masked_config  # Slow to load.

    for warning in secrets_left(scenario):
        _warn_once(warning)
    scenario = replace(
        scenario,
        server_config=masked_config(scenario.server_config),
        client_config=masked_config(scenario.client_config),
    )
    with contextlib.suppress(OSError):
        if scenario.steps:
            path = saved_scenario_path(folder, scenario.name)
            path.write_text(write_scenario(scenario), encoding="utf-8")
        for machine, log in logs.items():
            (folder / f"{file_name(machine)}.log").write_text(log, encoding="utf-8")
