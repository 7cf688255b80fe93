"""The `--simoom-*` options, checked once, and the user's own checks."""

from dataclasses import dataclass
from pathlib import Path
from types import ModuleType

import pytest

from simoom.checks.custom import OwnCheck, checks_in, joined, load_checks
from simoom.engine.result import RunOptions
from simoom.errors import BadInput
from simoom.targets.names import check_target


@dataclass(frozen=True)
class Settings:
    targets: tuple[str, ...]
    options: RunOptions
    checks: dict[str, OwnCheck]


_SETTINGS = pytest.StashKey[Settings]()


def settings_of(config: pytest.Config) -> Settings:
    if _SETTINGS not in config.stash:
        config.stash[_SETTINGS] = _read(config)
    return config.stash[_SETTINGS]


def own_checks(node: pytest.Item | pytest.Collector) -> dict[str, OwnCheck]:
    """Those of `--simoom-checks` and, as with fixtures, of each conftest.py above the node."""
    checks = settings_of(node.config).checks
    for _, plugin in node.config.pluginmanager.list_name_plugin():
        if isinstance(plugin, ModuleType) and plugin.__file__:
            file = Path(plugin.__file__)
            if file.name == "conftest.py" and node.path.is_relative_to(file.parent):
                checks = joined(checks, checks_in(plugin, file))
    return checks


def _read(config: pytest.Config) -> Settings:
    targets = tuple(dict.fromkeys(config.getoption("simoom_target") or ["sim"]))
    defects = tuple(config.getoption("simoom_defect"))
    for target in targets:
        check_target(target, defects)
    if (seed := config.getoption("simoom_seed")) < 0:
        raise BadInput(f"--simoom-seed is {seed}, but seeds start at 0")
    options = RunOptions(
        seed=seed,
        defects=defects,
        out=config.invocation_params.dir / config.getoption("simoom_out"),
    )
    return Settings(targets, options, load_checks(config.getoption("simoom_checks")))
