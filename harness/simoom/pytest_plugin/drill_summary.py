"""What a session's drills add up to, gathered from reports so that it works under xdist too."""

from collections.abc import Generator
from typing import Any, TypedDict

import pytest


class DrilledRun(TypedDict):
    path: str
    target: str
    trial: int  # Its place among the trials of that job's drill.
    own_checks: list[str]
    fields: dict[str, Any]


DRILLED = pytest.StashKey[DrilledRun]()
JUDGED_BY = pytest.StashKey[list[str]]()  # The checks that judged anything in a test's run.
UNREAD = "simoom_unreadable"

_REPORT_ATTRIBUTE = "simoom_drilled"


class DrillSummary:
    def __init__(self) -> None:
        self._runs: list[DrilledRun] = []
        self._judging: set[str] = set()
        self._has_unread = False

    @property
    def _idle_checks(self) -> list[str]:
        """The user's checks that judged nothing, in the drills or in any other test."""
        given = dict.fromkeys(name for run in self._runs for name in run["own_checks"])
        return [name for name in given if self._judging and name not in self._judging]

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        """Unlike `user_properties`, an attribute stays out of JUnit's XML."""
        report = yield
        if report.when == "call" and JUDGED_BY in item.stash:
            setattr(
                report, _REPORT_ATTRIBUTE, [item.stash[JUDGED_BY], item.stash.get(DRILLED, None)]
            )
        return report

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self._has_unread |= UNREAD in dict(report.user_properties)
        judged_by, run = getattr(report, _REPORT_ATTRIBUTE, ((), None))
        self._judging.update(judged_by)
        self._runs += [run] if run else []

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if hasattr(session.config, "workerinput"):
            return
        if self._runs:
            from simoom.pytest_plugin.job_files import publish_drills

            publish_drills(session.config, self._runs, self._idle_checks)
        if self._has_unread:
            session.exitstatus = pytest.ExitCode.INTERRUPTED
        elif self._idle_checks and session.exitstatus == pytest.ExitCode.OK:
            session.exitstatus = pytest.ExitCode.TESTS_FAILED

    def pytest_terminal_summary(self, terminalreporter: "pytest.TerminalReporter") -> None:
        if idle := ", ".join(self._idle_checks):
            line = f"simoom: the session fails, since your checks judged nothing: {idle}"
            terminalreporter.write_line(line, red=True)
