"""A test's run in its reports: the timeline always, and Allure's result under `--alluredir`.

allure-pytest builds the result as for any test. Just before it is written, it is amended to say
what the command line's would.
"""

from collections import deque
from contextlib import AbstractContextManager
from pathlib import Path
from typing import cast

import allure
import allure_commons
import pytest
from allure_commons.model2 import TestResult, TestResultContainer, TestStepResult
from allure_commons.utils import md5

from simoom.engine.result import RunOptions, RunResult
from simoom.jobspec import Masks
from simoom.printable import printable
from simoom.pytest_plugin.cases import TARGET_PARAMETER, own_parameters
from simoom.pytest_plugin.identity import identity, name_without_target
from simoom.pytest_plugin.rerun import rerun_command
from simoom.pytest_plugin.secrets import HIDDEN, Secrets
from simoom.report.allure.case import attachments, describe
from simoom.report.allure.results import RESULTS_FOLDER, add_shared_files
from simoom.report.allure.steps import scenario_steps
from simoom.report.publish import logging_write_errors, publish
from simoom.report.stored import StoredRun
from simoom.report.text import replay_command
from simoom.scenario.model import Scenario
from simoom.scenario.writer import step_text, write_scenario
from simoom_faults.step import Step


class AllureView:
    def __init__(self, item: pytest.Item, scenario: Scenario, options: RunOptions) -> None:
        self.masks = Masks()
        self._item = item
        self._scenario = scenario
        self._target = options.target
        self._out = options.out or Path()
        self._run: StoredRun | None = None
        self._shows_traceback = True
        folder = item.config.getoption("allure_report_dir", None)
        self._results = item.config.invocation_params.dir / folder if folder else None
        if self._results:
            _amender_of(item.config).waiting = self

    def step_placeholder(self, step: Step) -> AbstractContextManager[None]:
        """Add a placeholder among the test's own Allure steps, which `amend` fills in."""
        return cast(AbstractContextManager[None], allure.step(step_text(step)))

    def publish(self, result: RunResult, failure: str | None) -> None:
        """`failure` is why the test fails, where the verdict does not say."""
        self._scenario = result.scenario or self._scenario
        self._shows_traceback = failure is not None
        name = self._name()
        if failure is not None:
            failure = self.without_secrets(failure)
        beside_runs = (self._out / RESULTS_FOLDER).resolve()
        self._run = run = publish(
            result,
            name=name,
            identity=identity(self._item, name, self._scenario),
            test_failure=failure,
            replay_in_place=replay_command(result, self._item.config.invocation_params.dir),
            rerun_test=rerun_command(
                self._item, result.history.header, hide_parameters=bool(self._secret_parameters())
            ),
            in_allure_results=bool(self._results and self._results.resolve() == beside_runs),
        )
        if self._results:
            with logging_write_errors(f"the Allure result in {self._results}"):
                for title, content, media_type, extension in attachments(run):
                    body = content.read_bytes() if isinstance(content, Path) else content
                    allure.attach(body, title, media_type, extension)
                add_shared_files(self._results, result.history.header)

    def without_secrets(self, text: str) -> str:
        return "\n".join(map(printable, self._secrets().hide_in(text).splitlines()))

    def amend_fixtures(self, container: TestResultContainer) -> None:
        _fill_placeholders([*container.befores, *container.afters], deque(), self._secrets())

    def amend(self, case: TestResult) -> None:
        secrets, hidden = self._secrets(), self._secret_parameters()
        own_title = case.name if case.name != self._item.name and not hidden else None
        case.parameters = [one for one in case.parameters if one.name != TARGET_PARAMETER]
        for parameter in case.parameters:
            parameter.value = HIDDEN if parameter.name in hidden else parameter.value
        if details := case.statusDetails:
            # A traceback shows a long argument cut short, in which form it cannot be found.
            trace = (details.trace or "").rpartition("\n")[2] if hidden else details.trace or ""
            details.trace = secrets.hide_in(trace)
            details.message = secrets.hide_in(details.message or "")
        if hidden:
            case.name = self._name()
            case.historyId = md5(case.fullName, case.name, self._target)
        if self._run is not None:
            describe(case, self._run)
            case.name = own_title or case.name
            if details and self._shows_traceback and case.statusDetails is not details:
                case.statusDetails.trace = f"{details.trace}\n\n{case.statusDetails.trace}"
            recorded = deque(scenario_steps(self._run, case.start))
            _fill_placeholders(case.steps, recorded, secrets)
            case.steps += recorded

    def _name(self) -> str:
        """The test's name in pytest, or its scenario's if that would show a secret."""
        if self._scenario.path or self._secret_parameters():
            return printable(self._scenario.name)
        return printable(name_without_target(self._item, self._target))

    def _secrets(self) -> Secrets:
        values = self.masks.values()
        return Secrets(values, write_scenario(self._scenario) if values else "")

    def _secret_parameters(self) -> set[str]:
        given = own_parameters(self._item)
        if not given:
            return set()
        secrets = self._secrets()
        return {name for name, value in given.items() if secrets.given_by(value)}


def _fill_placeholders(
    steps: list[TestStepResult], recorded: deque[TestStepResult], secrets: Secrets
) -> None:
    for position, step in enumerate(steps):
        if recorded and step.name == recorded[0].name:
            steps[position] = recorded.popleft()
        else:
            if details := step.statusDetails:
                details.message = secrets.hide_in(details.message or "")
                details.trace = secrets.hide_in(details.trace or "")
            _fill_placeholders(step.steps, recorded, secrets)


class _Amender:
    def __init__(self) -> None:
        self.waiting: AllureView | None = None

    @allure_commons.hookimpl(tryfirst=True)
    def report_container(self, container: TestResultContainer) -> None:
        if self.waiting is not None:
            with logging_write_errors("the Allure result of a fixture"):
                self.waiting.amend_fixtures(container)

    @allure_commons.hookimpl(tryfirst=True)
    def report_result(self, result: TestResult) -> None:
        view, self.waiting = self.waiting, None
        if view is not None:
            with logging_write_errors("the Allure result"):
                view.amend(result)


_AMENDER = pytest.StashKey[_Amender]()


def _amender_of(config: pytest.Config) -> _Amender:
    if _AMENDER not in config.stash:
        config.stash[_AMENDER] = amender = _Amender()
        allure_commons.plugin_manager.register(amender)
        config.add_cleanup(lambda: allure_commons.plugin_manager.unregister(amender))
    return config.stash[_AMENDER]
