"""The name by which reports and Allure's test plans know a test, whatever its target."""

import pytest

from simoom.printable import printable
from simoom.report.publish import identity_of
from simoom.scenario.model import Scenario


def name_without_target(item: pytest.Item, target: str) -> str:
    name = item.name
    for part, rest in ((f"[{target}]", ""), (f"[{target}-", "["), (f"-{target}]", "]")):
        name = name.replace(part, rest)
    return name


def identity(item: pytest.Item, name: str, scenario: Scenario | None = None) -> str:
    """A scenario file's path, or else the test's ID with `name` as its last part."""
    if scenario is not None and scenario.path:
        return identity_of(scenario.path, item.config.rootpath)
    return printable(f"{item.nodeid.removesuffix(item.name)}{name}")
