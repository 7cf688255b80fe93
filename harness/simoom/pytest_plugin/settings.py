"""The `--simoom-*` options, checked once."""

from dataclasses import dataclass

import pytest

from simoom.checks.custom import load_checks
from simoom.engine.result import RunOptions
from simoom.errors import BadInput
from simoom.targets.names import check_target


@dataclass(frozen=True)
class Settings:
    targets: tuple[str, ...]
    options: RunOptions


_SETTINGS = pytest.StashKey[Settings]()


def settings_of(config: pytest.Config) -> Settings:
    if _SETTINGS not in config.stash:
        config.stash[_SETTINGS] = _read(config)
    return config.stash[_SETTINGS]


def _read(config: pytest.Config) -> Settings:
    targets = tuple(dict.fromkeys(config.getoption("simoom_target") or ["sim"]))
    defects = tuple(config.getoption("simoom_defect"))
    for target in targets:
        check_target(target, defects)
    if (seed := config.getoption("simoom_seed")) < 0:
        raise BadInput(f"--simoom-seed is {seed}, but seeds start at 0")
    checks_file = config.getoption("simoom_checks")
    options = RunOptions(
        seed=seed,
        defects=defects,
        out=config.invocation_params.dir / config.getoption("simoom_out"),
        checks=load_checks(checks_file) if checks_file else {},
    )
    return Settings(targets, options)
