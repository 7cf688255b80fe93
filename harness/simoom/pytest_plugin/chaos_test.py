"""One run as one test: its steps shown in Allure, and its verdict as the test's outcome."""

import contextlib
from collections.abc import Iterator
from dataclasses import replace
from typing import Self

import pytest

from simoom.checks.known import applicable
from simoom.cluster import Cluster
from simoom.engine import rows
from simoom.engine.performer import StepsEnded
from simoom.engine.result import RunResult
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


class Violation(AssertionError):
    """A check or an `expect` failed."""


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

    @contextlib.contextmanager
    def judged(self) -> Iterator[None]:
        """Run the block, then the checks. The block's own exception stands, with their story."""
        __tracebackhide__ = True
        try:
            yield
        except StepsEnded:
            pass
        except Exception as error:
            if not isinstance(error, AssertionError):
                self._session.abandon(f"the test raised {type(error).__name__}")
            result = self._finish(own_failure=True)
            if result.judgement.violations:
                if result.judgement.known:
                    self._conclude(result)
                error.add_note(f"\n{tell(result)}")
            raise
        self._conclude(self._finish(own_failure=False))

    def _finish(self, *, own_failure: bool) -> RunResult:
        with self._steps.closing():
            result = self._session.finish()
        allure_view.describe(result)
        note_verdict(self._item, result, own_failure=own_failure)
        return result

    def _conclude(self, result: RunResult) -> None:
        __tracebackhide__ = True
        judgement = result.judgement
        certain = [entry for entry in applicable(result.history.header) if not entry.racy]
        if judgement.known:
            first = judgement.violations[0]
            raise pytest.xfail.Exception(f"known: {first.check}: {first.finding.message}") from None
        if judgement.verdict == "violation":
            raise Violation(tell(result)) from None
        if judgement.verdict == "unsupported":
            raise pytest.skip.Exception(f"unsupported: {judgement.reason}")
        if judgement.verdict != "pass":
            raise NoVerdict(tell(result)) from None
        if certain:
            checks = " or ".join(certain[0].violates)
            raise AssertionError(f"[XPASS(strict)] `known` expects {checks} to be violated here")
