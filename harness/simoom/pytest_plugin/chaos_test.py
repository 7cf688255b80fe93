"""One run as one test: its steps shown in Allure, and its verdict as the test's outcome."""

import contextlib
import traceback
from collections.abc import Callable
from dataclasses import replace
from typing import Self
from unittest import SkipTest

import pytest

from simoom.checks.claims import rows
from simoom.checks.findings import Judgement
from simoom.checks.known import applicable
from simoom.checks.untested import nothing_tested
from simoom.cluster import Cluster
from simoom.engine.result import RunResult
from simoom.engine.session import Session
from simoom.engine.step_runner import StepsEnded
from simoom.errors import BadInput
from simoom.interrupts import interruptible
from simoom.pytest_plugin.allure_view import AllureView
from simoom.pytest_plugin.cases import scenario_name
from simoom.pytest_plugin.kept_clusters import KEPT, KeptCluster
from simoom.pytest_plugin.settings import own_checks, settings_of
from simoom.pytest_plugin.summary import note_verdict, warnings_shown
from simoom.report.text import format_result, problem_lines
from simoom.scenario.cluster_reader import CLUSTER_KEYS, cluster_mapping
from simoom.scenario.model import Scenario
from simoom.scenario.reader import read_settings
from simoom.scenario.steps import Query
from simoom.scenario.value import Value
from simoom.targets.names import capabilities_of, check_target
from simoom_faults.step import Step

Review = Callable[[pytest.Item, RunResult], RunResult]

_SKIPS_AND_XFAILS = (pytest.skip.Exception, pytest.xfail.Exception, SkipTest)
_FAILED_ASSERTS = (AssertionError, pytest.fail.Exception)


class NoVerdict(Exception):
    """Not an AssertionError, so that Allure shows the test as broken rather than failed."""


class _Session(Session):
    was_looked_at = False
    kept: KeptCluster | None = None

    def select(self, query: Query) -> list[rows.Row]:
        self.was_looked_at = True
        return super().select(query)

    def finish(self) -> RunResult:
        """A kept cluster is left out of the result, since it is removed if the test passes."""
        target = self._target
        result = super().finish()
        if not (self._options.keep and result.kept):
            return result
        from simoom.targets.docker.target import ContainerTarget

        assert isinstance(target, ContainerTarget)
        self.kept = KeptCluster(target.cluster_id, result.kept)
        return replace(result, kept=None)


class ChaosTest:
    def __init__(
        self,
        item: pytest.Item,
        scenario: Scenario,
        target: str,
        defects: tuple[str, ...] = (),
        review: Review | None = None,
        seed_offset: int = 0,
    ) -> None:
        """`defects` and `seed_offset` add to the session's. `review` may change the result."""
        self._item = item
        self._review = review
        options = settings_of(item.config).options
        defects = (*options.defects, *defects)
        options = replace(options, seed=options.seed + seed_offset)
        options = replace(options, target=target, defects=defects, checks=own_checks(item))
        options = replace(options, keep=options.keep and capabilities_of(target).containers)
        self._view = AllureView(item, scenario, options)
        self._session = _Session(scenario, options)

    @classmethod
    def for_function(cls, item: pytest.Item, target: str) -> Self:
        given: dict[str, object] = {}
        markers = list(item.iter_markers("simoom"))
        for marker in reversed(markers):
            given |= marker.kwargs
        keys = {key: given.pop(key) for key in CLUSTER_KEYS if key in given}
        try:
            checks = own_checks(item)
        except BadInput as error:
            pytest.exit(str(error), returncode=2)
        try:
            if any(marker.args for marker in markers):
                raise BadInput("it takes only keywords, such as clients=3")
            cluster = cluster_mapping(Value.of(given.get("cluster", {})), item.path.parent)
            given["cluster"] = cluster.updated(Value.of(keys), "`cluster`")
            scenario = read_settings(given, checks)
            defects = settings_of(item.config).options.defects
            check_target(target, defects, scenario.cluster.clients, scenario.cluster.servers)
        except BadInput as error:
            path, line, _ = item.location
            place = f"{path}:{(line or 0) + 1}"
            raise pytest.fail.Exception(f"{place}: simoom marker: {error}", pytrace=False) from None
        return cls(item, replace(scenario, name=scenario_name(item)), target)

    def __enter__(self) -> Self:
        with contextlib.ExitStack() as cleanup:
            cleanup.enter_context(interruptible())  # pytest would die of SIGTERM on the spot.
            cleanup.enter_context(self._session)
            # A cluster that fails to start fails the first step, and so the test, not its set-up.
            with contextlib.suppress(StepsEnded):
                self._session.start()
            self._cleanup = cleanup.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        with warnings_shown(self._item.config):
            self._cleanup.close()

    def cluster(self) -> Cluster:
        folder, test = self._item.path.parent, getattr(self._item, "function", None)
        return Cluster(self._session, folder, self.perform, self._view.masks, test)

    def perform(self, step: Step) -> list[rows.Row]:
        __tracebackhide__ = True
        with self._view.step_placeholder(step):
            return self._session.perform(step)

    @staticmethod
    def is_judged_after(error: BaseException) -> bool:
        """Whether a run is still judged after a fixture raised this. If not, set-up has failed."""
        return isinstance(error, (StepsEnded, *_SKIPS_AND_XFAILS))

    def judge(self, error: BaseException | None = None) -> None:
        """Run the checks, and raise the test's outcome. `error` is what its own code raised."""
        __tracebackhide__ = True
        result = self._session.finish()
        if self._session.kept:
            self._item.stash[KEPT] = self._session.kept
        result = self._with_test_code(result, error)
        if self._review is not None:
            result = self._review(self._item, result)
        if isinstance(error, _SKIPS_AND_XFAILS) and not result.judgement.violations:
            reason = f"the test ended itself: {self._view.without_secrets(str(error))}"
            given_up = replace(result.judgement, verdict="unsupported", reason=reason)
            self._view.publish(replace(result, judgement=given_up), None)
            raise error
        own_error = None if error is None or self.is_judged_after(error) else error
        if result.judgement.known and isinstance(own_error, _FAILED_ASSERTS):
            own_error = None  # The known bug may explain it, and the xfail names it.
        failure = "".join(traceback.format_exception_only(own_error)) if own_error else None
        self._view.publish(result, failure or _unexpected_pass(result))
        note_verdict(self._item, result, own_failure=own_error is not None)
        if isinstance(error, pytest.xfail.Exception):
            raise error
        _raise_outcome(result, error, own_error)

    def _with_test_code(self, result: RunResult, error: BaseException | None) -> RunResult:
        """Add what the history lacks: that the test looked at the cluster, and what it raised."""
        judgement = result.judgement
        is_python = result.scenario is not None and result.scenario.path is None
        is_own_claim = self._session.was_looked_at or (is_python and not self._session.jobs)
        if is_own_claim and judgement.verdict == "inconclusive":
            is_empty = judgement.reason == nothing_tested(result.history, judgement.judged)
            if is_empty and any(judgement.judged.values()):
                judgement = replace(judgement, verdict="pass", reason=None)
        if error is not None and judgement.steps_ended_early is None:
            words = self._view.without_secrets("".join(traceback.format_exception_only(error)))
            why = f"the test raised {words.splitlines()[0]}"
            judgement = replace(judgement, steps_ended_early=why)
        return replace(result, judgement=judgement)


def _raise_outcome(
    result: RunResult, error: BaseException | None, own_error: BaseException | None
) -> None:
    __tracebackhide__ = True
    judgement, story = result.judgement, format_result(result)
    if judgement.known and own_error is None:
        if judgement.errors:
            raise NoVerdict(story) from None
        pytest.xfail(_xfail_reason(judgement))
    if own_error is not None:
        is_new = judgement.violations and not judgement.known
        if is_new and not isinstance(own_error, AssertionError):
            raise AssertionError(story) from own_error
        if judgement.violations or judgement.errors:
            own_error.add_note(f"\n{story}")
        raise own_error
    if judgement.verdict == "violation":
        raise pytest.fail.Exception(story, pytrace=False) from None
    if judgement.verdict == "unsupported":
        pytest.skip(f"unsupported: {judgement.reason}")
    if judgement.verdict != "pass":
        raise NoVerdict(story) from error
    if unexpected_pass := _unexpected_pass(result):
        pytest.fail(unexpected_pass, pytrace=False)


def _xfail_reason(judgement: Judgement) -> str:
    """Name each violated check, and what ended the steps."""
    firsts: dict[str, str] = {}
    for found in judgement.violations:
        firsts.setdefault(found.check, f"{found.check}: {found.finding.message}")
    return f"known: {'; '.join([*firsts.values(), *problem_lines(judgement)])}"


def _unexpected_pass(result: RunResult) -> str | None:
    for entry in applicable(result.history.header):
        if result.judgement.verdict == "pass" and not entry.racy:
            return f"[XPASS(strict)] {' or '.join(entry.violates)} is known to be violated here"
    return None
