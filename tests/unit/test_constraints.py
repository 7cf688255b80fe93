"""`make run` installs the pins that are not marked, and asks no resolver."""

import tomllib
from importlib.metadata import requires
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[2]


def needed_by(requirements):
    for requirement in map(Requirement, requirements):
        if requirement.marker is None or requirement.marker.evaluate({"extra": ""}):
            yield canonicalize_name(requirement.name)
            yield from needed_by(requires(requirement.name) or ())


def test_the_pins_without_a_mark_are_all_that_simoom_needs():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    pins = [line for line in (ROOT / "constraints.txt").read_text().splitlines() if "#" not in line]

    unmarked = {canonicalize_name(Requirement(pin).name) for pin in pins}
    assert set(needed_by(project["dependencies"])) - unmarked == {"pip"}
    assert unmarked.isdisjoint({"mypy", "playwright", "ruff", "distributed"})
