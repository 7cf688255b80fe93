"""Finding pytest's configuration in spite of an option such as `--alluredir ../results`.

pytest looks for its configuration before it knows any plugin's options. It takes such a value for
a path to test, if that exists, and looks beside it. `--alluredir=../results` does no harm.
"""

import os
import shlex
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

import pytest

_TAKE_PATHS = ("--simoom-out", "--simoom-checks", "--alluredir")
_MORE_ARGUMENTS = "PYTEST_ADDOPTS"


def restart_if_config_was_missed(config: pytest.Config) -> int | None:
    """If need be, run pytest again with each such option joined by `=`; return its exit code."""
    given = config.invocation_params
    more = shlex.split(os.environ.get(_MORE_ARGUMENTS, ""))
    arguments = [str(argument) for argument in given.args]
    if hasattr(config, "workerinput"):
        return None
    pairs = [*pairwise(more), *pairwise(arguments)]
    values = (given.dir / value for option, value in pairs if option in _TAKE_PATHS)
    outside = [
        path for path in values if not Path(os.path.normpath(path)).is_relative_to(given.dir)
    ]
    # The workers of xdist look for the configuration anew, and by then the folders exist.
    has_workers = config.getoption("numprocesses", None)
    is_found = config.inipath is not None and config.inipath.parent == given.dir
    may_be_missed = any(map(os.path.exists, outside)) and not is_found
    if not (may_be_missed or (outside and has_workers)):
        return None
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv(_MORE_ARGUMENTS, shlex.join(_joined(more)))
        return pytest.main(_joined(arguments), list(given.plugins or ()))


def _joined(arguments: Sequence[str]) -> list[str]:
    joined: list[str] = []
    for argument in arguments:
        if joined and joined[-1] in _TAKE_PATHS:
            joined[-1] += f"={argument}"
        else:
            joined.append(argument)
    return joined
