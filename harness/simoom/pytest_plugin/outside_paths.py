"""Keeping `--simoom-out ../elsewhere` from costing a session its configuration.

pytest looks for its configuration before it knows any plugin's options. It takes such a value for
a path to test, if that exists, and looks beside it. `--simoom-out=../elsewhere` does no harm.
"""

import os
import shlex
from collections.abc import Sequence
from pathlib import Path

import pytest

_TAKE_PATHS = ("--simoom-out", "--simoom-checks", "--alluredir")
_MORE_ARGUMENTS = "PYTEST_ADDOPTS"


def start_again_if_misled(config: pytest.Config) -> int | None:
    """The exit code of a session with those options joined to their values, if one is needed."""
    given = config.invocation_params
    more = shlex.split(os.environ.get(_MORE_ARGUMENTS, ""))
    arguments = [str(argument) for argument in given.args]
    joined, more_joined = _joined(arguments, given.dir), _joined(more, given.dir)
    is_ours = any(argument.startswith("--simoom-") for argument in (*arguments, *more))
    if not is_ours or (joined, more_joined) == (arguments, more):
        return None
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv(_MORE_ARGUMENTS, shlex.join(more_joined))
        return pytest.main(joined, list(given.plugins or ()))


def _joined(arguments: Sequence[str], here: Path) -> list[str]:
    joined: list[str] = []
    for argument in arguments:
        if joined and joined[-1] in _TAKE_PATHS and _exists_outside(here, argument):
            joined[-1] += f"={argument}"
        else:
            joined.append(argument)
    return joined


def _exists_outside(here: Path, value: str) -> bool:
    path = Path(os.path.normpath(here / value))
    return os.path.exists(path) and not path.is_relative_to(here)  # noqa: PTH110 (It never raises.)
