"""The `--simoom-*` options, checked once, and the user's own checks."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType

import pytest

from simoom.checks.custom import (
    OwnCheck,
    checks_in,
    joined,
    load_checks,
    load_module,
    refuse_misplaced_checks,
)
from simoom.engine.result import RunOptions
from simoom.errors import BadInput
from simoom.targets.names import check_target


@dataclass(frozen=True)
class Settings:
    targets: tuple[str, ...]
    options: RunOptions
    checks: dict[str, OwnCheck]


_CONFTEST = "conftest.py"
_SETTINGS = pytest.StashKey[Settings]()


def settings_of(config: pytest.Config) -> Settings:
    if _SETTINGS not in config.stash:
        config.stash[_SETTINGS] = _read(config)
    return config.stash[_SETTINGS]


def own_checks(node: pytest.Item | pytest.Collector) -> dict[str, OwnCheck]:
    """Those of `--simoom-checks` and, as with fixtures, of plugins and each conftest.py above."""
    checks = settings_of(node.config).checks
    for file, module in _modules_with_checks(node):
        checks = joined(checks, checks_in(module, file))
    if isinstance(node, pytest.Function):
        refuse_misplaced_checks(node.module, checks)
    return checks


def _modules_with_checks(node: pytest.Item | pytest.Collector) -> Iterator[tuple[Path, ModuleType]]:
    config = node.config
    plugins = {
        Path(file): plugin
        for _, plugin in config.pluginmanager.list_name_plugin()
        if isinstance(plugin, ModuleType) and (file := getattr(plugin, "__file__", None))
    }
    for file, plugin in plugins.items():
        if file.name != _CONFTEST or node.path.is_relative_to(file.parent):
            yield file, plugin
    # pytest loads none in a folder that it never visits, as of job files outside `testpaths`.
    visited = any(isinstance(parent, pytest.Directory) for parent in node.listchain())
    if not visited and not config.getoption("noconftest"):
        for file in (folder / _CONFTEST for folder in node.path.parents):
            if file.is_relative_to(config.rootpath) and file not in plugins and file.is_file():
                yield file, load_module(file)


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
        keep=config.getoption("simoom_keep"),
    )
    return Settings(targets, options, load_checks(config.getoption("simoom_checks")))
