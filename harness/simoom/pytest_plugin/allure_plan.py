"""Selecting chaos tests by an Allure test plan.

A plan names tests by the `fullName` of earlier results. allure-pytest compares that with the name
that it would give, but a chaos test's result has the name that `simoom run` gives it.
"""

import warnings
from collections.abc import Iterator
from pathlib import Path

import pytest
from allure_commons.utils import get_testplan
from allure_pytest.plugin import select_by_testcase

from simoom.printable import printable
from simoom.pytest_plugin.cases import TARGET_PARAMETER, scenario_name
from simoom.pytest_plugin.identity import identity, name_without_target
from simoom.pytest_plugin.job_files import JobFile
from simoom.pytest_plugin.scenario_file import ScenarioItem
from simoom.scenario.files import is_scenario_file


def selected_by_plan(
    config: pytest.Config, items: list[pytest.Item], plan: str
) -> set[pytest.Item]:
    """The tests to run, chaos tests and others alike. `plan` is the path of the plan's file."""
    try:
        selectors = {str(entry.get("selector")) for entry in get_testplan()}
    except (OSError, ValueError, AttributeError, TypeError) as error:
        raise pytest.UsageError(f"{plan}: not an Allure test plan: {error}") from None
    names = {item: set(_full_names(item)) for item in items}
    _warn_of_missing(config, selectors.difference(*names.values()), plan)
    named = {item for item in items if selectors & names[item]}
    by_allure = set(select_by_testcase(items, config)[0])
    return by_allure - named if config.getoption("inversion") else by_allure | named


def _warn_of_missing(config: pytest.Config, unmatched: set[str], plan: str) -> None:
    """It is no error, since one plan may serve several suites."""
    if ours := sorted(name for name in unmatched if "::" in name or is_scenario_file(Path(name))):
        text = printable(f"the plan names chaos tests that were not collected: {', '.join(ours)}")
        message = warnings.WarningMessage(pytest.PytestWarning(text), pytest.PytestWarning, plan, 1)
        config.hook.pytest_warning_recorded.call_historic(
            kwargs={"warning_message": message, "when": "collect", "nodeid": "", "location": None}
        )


def _full_names(item: pytest.Item) -> Iterator[str]:
    if isinstance(item, ScenarioItem):
        yield identity(item, name_without_target(item, item.target), item.scenario)
    if isinstance(item.parent, JobFile):
        yield identity(item, "drill")  # The drill's table, which takes all of the job's runs.
    elif isinstance(item, pytest.Function):
        parameters = item.callspec.params if hasattr(item, "callspec") else {}
        yield identity(item, name_without_target(item, str(parameters.get(TARGET_PARAMETER))))
        yield identity(item, scenario_name(item))  # Its name if a parameter is a secret.
