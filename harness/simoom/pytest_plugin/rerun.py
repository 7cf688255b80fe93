"""The command that runs one Python test again."""

from pathlib import Path

import pytest

from simoom.history.records import Header
from simoom.report.text import path_argument, shell_command


def rerun_command(item: pytest.Item, header: Header, *, hide_parameters: bool) -> str | None:
    """For the folder in which pytest was run. Without its parameters, it runs all their cases."""
    if not isinstance(item, pytest.Function):
        return None
    config = item.config
    classes = [parent.name for parent in item.listchain() if isinstance(parent, pytest.Class)]
    file = path_argument(item.path, config.invocation_params.dir)
    test = "::".join([file, *classes, item.originalname if hide_parameters else item.name])
    words = ["pytest", test]
    if header.target != "sim":
        words.append(f"--simoom-target={header.target}")
    words += [f"--simoom-defect={defect}" for defect in header.defects]
    check_files: list[Path] = config.getoption("simoom_checks")
    words += [f"--simoom-checks={file}" for file in check_files]
    return shell_command([*words, f"--simoom-seed={header.seed}"])
