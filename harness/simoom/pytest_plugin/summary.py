"""The session's verdicts, counted from reports so that it works under pytest-xdist too."""

import contextlib
import io
import logging
import sys
from collections import Counter
from collections.abc import Generator, Iterator
from typing import TYPE_CHECKING

import pytest

from simoom.printable import printable
from simoom.pytest_plugin.drill_summary import JUDGED_BY

if TYPE_CHECKING:
    from simoom.engine.result import RunResult

_VERDICT = "simoom_verdict"
_TARGET = "simoom_target"
_REMARK = "simoom_remark"


def note_verdict(item: pytest.Item, result: "RunResult", *, own_failure: bool) -> None:
    from simoom.engine.folder import secrets_left
    from simoom.report.text import set_aside_summary

    judgement = result.judgement
    item.stash[JUDGED_BY] = [name for name, count in judgement.judged.items() if count]
    verdict: str = judgement.verdict
    if own_failure and (verdict != "violation" or judgement.known):
        verdict = "failed by its own code"
    elif judgement.known:
        verdict = "error" if judgement.errors else "known violation"
    item.user_properties += [(_VERDICT, verdict), (_TARGET, result.history.header.target)]
    # pytest shows nothing of a test that passes, and by default no reason for an xfail.
    remarks = secrets_left(result.scenario) if result.scenario else []
    if judgement.set_aside:
        remarks.append(set_aside_summary(judgement))
    if verdict == "known violation" and judgement.steps_ended_early:
        remarks.append("the steps ended early (-rx says why)")
    item.user_properties += [(_REMARK, printable(remark)) for remark in remarks]


def has_verdict(report: pytest.TestReport) -> bool:
    return any(name == _VERDICT for name, _ in report.user_properties)


@contextlib.contextmanager
def warnings_shown(config: pytest.Config) -> Iterator[None]:
    """pytest shows a test's log only in its report, and an interrupted test has none."""
    logger, said = logging.getLogger("simoom"), io.StringIO()
    handler = logging.StreamHandler(said)
    handler.setLevel(logging.WARNING)
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)
        if text := said.getvalue():
            capture = config.pluginmanager.getplugin("capturemanager")
            with capture.global_and_fixture_disabled() if capture else contextlib.nullcontext():
                print(f"\n{text}", end="", file=sys.stderr, flush=True)


class VerdictSummary:
    def __init__(self) -> None:
        self._verdicts: Counter[str] = Counter()
        self._targets: set[str] = set()
        self._remarks: dict[str, list[str]] = {}  # The tests of which each was made.

    @property
    def _tested_nothing(self) -> bool:
        return set(self._verdicts) == {"unsupported"}

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        """An unsupported run is skipped at its test, and not somewhere inside pytest."""
        report = yield
        if (_VERDICT, "unsupported") in item.user_properties and isinstance(report.longrepr, tuple):
            report.longrepr = (str(item.path), (item.location[1] or 0) + 1, report.longrepr[2])
        return report

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        properties = dict(report.user_properties)
        if report.when == "call" and _VERDICT in properties:
            self._verdicts[str(properties[_VERDICT])] += 1
            self._targets.add(str(properties[_TARGET]))
            for name, remark in report.user_properties:
                if name == _REMARK:
                    self._remarks.setdefault(str(remark), []).append(report.nodeid)

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        is_worker = hasattr(session.config, "workerinput")
        if self._tested_nothing and not is_worker and session.exitstatus == pytest.ExitCode.OK:
            session.exitstatus = pytest.ExitCode.TESTS_FAILED

    def pytest_terminal_summary(self, terminalreporter: "pytest.TerminalReporter") -> None:
        if not self._verdicts:
            return
        for remark, (first, *others) in self._remarks.items():
            more = f" and {len(others)} more" if others else ""
            terminalreporter.write_line(f"simoom: in {first}{more}, {remark}", yellow=True)
        counts = ", ".join(f"{count} {name}" for name, count in sorted(self._verdicts.items()))
        line = f"simoom on {', '.join(sorted(self._targets))}: {counts}."
        if self._tested_nothing:
            line += " Nothing was tested, so the session fails."
        elif all(map(_runs_the_reference, self._targets)):
            line += " This tested the reference system, not Nomad."
        terminalreporter.write_line(line, red=self._tested_nothing)


def _runs_the_reference(target: str) -> bool:
    from simoom.targets.names import capabilities_of  # Every pytest session loads this module.

    return capabilities_of(target).scheduler == "reference"
