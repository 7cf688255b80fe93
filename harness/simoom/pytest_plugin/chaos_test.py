"""One run as one test: its steps shown in Allure, and its verdict as the test's outcome."""

import contextlib
from dataclasses import replace
from typing import Self

import pytest

from simoom.checks.known import applicable
from simoom.cluster import Cluster
from simoom.engine import rows
from simoom.engine.performer import StepsEnded
from simoom.engine.session import Session
from simoom.errors import BadInput
from simoom.history.records import ClusterShape
from simoom.pytest_plugin import allure_view
from simoom.pytest_plugin.settings import settings_of
from simoom.pytest_plugin.summary import note_verdict
from simoom.report.text import tell
from simoom.scenario.model import Scenario
from simoom.scenario.reader import read_settings
from simoom.targets.names import check_target
from simoom_faults.step import Step

_CLUSTER_KEYS = (*ClusterShape.__struct_fields__, "server_config", "client_config")


class NoVerdict(Exception):
    """Not an AssertionError, so that Allure shows the test as broken rather than failed."""


class ChaosTest:
    def __init__(self, item: pytest.Item, scenario: Scenario, target: str) -> None:
        self._item = item
        options = replace(settings_of(item.config).options, target=target)
        self._steps = allure_view.LiveSteps()
        self._session = Session(scenario, options, self._steps.observe)

    @classmethod
    def for_function(cls, item: pytest.Item, target: str) -> Self:
        given: dict[str, object] = {}
        for marker in reversed(list(item.iter_markers("simoom"))):
            given |= marker.kwargs
        cluster = {key: given.pop(key) for key in _CLUSTER_KEYS if key in given}
        own_checks = settings_of(item.config).options.checks
        try:
            scenario = read_settings({"cluster": cluster, **given}, own_checks)
            check_target(target, clients=scenario.cluster.clients)
        except BadInput as error:
            path, line, _ = item.location
            place = f"{path}:{(line or 0) + 1}"
            raise pytest.fail.Exception(f"{place}: simoom marker: {error}", pytrace=False) from None
        name = item.name.replace(f"[{target}]", "").replace(f"[{target}-", "[")
        return cls(item, replace(scenario, name=name), target)

    def __enter__(self) -> Self:
        with contextlib.ExitStack() as cleanup:
            cleanup.enter_context(self._session)
            # A cluster that fails to start fails the first step, and so the test, not its set-up.
            with contextlib.suppress(StepsEnded):
                self._session.start()
            cleanup.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._session.__exit__()

    def cluster(self) -> Cluster:
        return Cluster(self._session, self._item.path.parent, self.perform)

    def perform(self, step: Step) -> list[rows.Row]:
        __tracebackhide__ = True
        with self._steps.showing(step):
            return self._session.perform(step)

    def judge(self, error: Exception | None = None) -> None:
        """Run the checks, and raise the test's outcome. `error` is what its own code raised."""
        __tracebackhide__ = True
        own_error = None if isinstance(error, StepsEnded) else error
        with self._steps.closing():
            result = self._session.finish()
        allure_view.describe(result)
        note_verdict(self._item, result, own_failure=own_error is not None)
        judgement = result.judgement
        story = tell(result, self._item.config.getoption("simoom_checks"))
        if judgement.known:
            first = judgement.violations[0]
            pytest.xfail(f"known: {first.check}: {first.finding.message}")
        if own_error is not None:
            if judgement.violations and not isinstance(own_error, AssertionError):
                raise AssertionError(story) from own_error
            if judgement.violations:
                own_error.add_note(f"\n{story}")
            raise own_error
        if judgement.verdict == "violation":
            pytest.fail(story, pytrace=False)
        if judgement.verdict == "unsupported":
            pytest.skip(f"unsupported: {judgement.reason}")
        if judgement.verdict != "pass":
            raise NoVerdict(story) from error
        for entry in applicable(result.history.header):
            if not entry.racy:
                checks = " or ".join(entry.violates)
                pytest.fail(f"[XPASS(strict)] {checks} is known to be violated here", pytrace=False)
