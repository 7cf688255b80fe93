"""A scenario file as tests: one for each target."""

import contextlib
from collections.abc import Iterator, Sequence

import pytest

from simoom.engine.step_runner import StepsEnded
from simoom.errors import BadInput
from simoom.pytest_plugin.chaos_test import ChaosTest, NoVerdict, Review
from simoom.pytest_plugin.settings import own_checks, settings_of
from simoom.scenario.model import Scenario
from simoom.scenario.reader import read_scenario
from simoom.scenario.walk import all_clients
from simoom.targets.names import check_target


class ScenarioFile(pytest.File):
    def collect(self) -> Iterator[pytest.Item]:
        settings = settings_of(self.config)
        try:
            scenario = read_scenario(self.path, own_checks(self))
            for target in settings.targets:
                check_target(target, (), len(all_clients(scenario)), scenario.cluster.servers)
        except BadInput as error:
            raise self.CollectError(str(error)) from None
        for target in settings.targets:
            name = f"{scenario.name}[{target}]"
            yield ScenarioItem.from_parent(self, name=name, scenario=scenario, target=target)


class ScenarioItem(pytest.Item):
    def __init__(
        self,
        *,
        name: str,
        parent: pytest.Collector,
        scenario: Scenario,
        target: str,
        defects: tuple[str, ...] = (),
        review: Review | None = None,
        seed_offset: int = 0,
    ) -> None:
        # Left to make the ID, pytest 9.2 would not know it again under --last-failed.
        super().__init__(name, parent, nodeid=f"{parent.nodeid}::{name}")
        self.scenario = scenario
        self.target = target
        self._defects = defects
        self._review = review
        self._seed_offset = seed_offset
        self.add_marker("simoom")

    def runtest(self) -> None:
        __tracebackhide__ = True
        with ChaosTest(
            self, self.scenario, self.target, self._defects, self._review, self._seed_offset
        ) as test:
            with contextlib.suppress(StepsEnded):
                for step in self.scenario.steps:
                    test.perform(step)
            test.judge()

    def repr_failure(
        self, excinfo: pytest.ExceptionInfo[BaseException], style: object = None
    ) -> str:
        """Show a traceback only for a bug in Simoom. A verdict's own text explains it."""
        if isinstance(excinfo.value, NoVerdict | pytest.fail.Exception):
            return str(excinfo.value)
        return str(excinfo.getrepr())

    def reportinfo(self) -> tuple[str, int, str]:
        return str(self.path), 0, self.name


def without_linked_repeats(items: Sequence[pytest.Item]) -> list[pytest.Item]:
    """Like `simoom run`, take a file once however many linked folders lead to it.

    It is taken again under a path whose conftest.py files give it other checks.
    """
    files = dict.fromkeys(item.parent for item in items if isinstance(item.parent, ScenarioFile))
    shortest: dict[object, ScenarioFile] = {}
    for file in sorted(files, key=lambda file: len(file.path.parts)):
        checks = frozenset((name, own.file.resolve()) for name, own in own_checks(file).items())
        shortest.setdefault((file.path.parent.resolve(), file.path.name, checks), file)
    wanted = {file.path for file in shortest.values()}
    return [item for item in items if item.parent not in files or item.path in wanted]
