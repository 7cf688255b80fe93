"""The session's verdicts, counted from reports so that it works under pytest-xdist too."""

from collections import Counter
from collections.abc import Generator
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from simoom.engine.result import RunResult

_VERDICT = "simoom_verdict"
_TARGET = "simoom_target"


def note_verdict(item: pytest.Item, result: "RunResult", *, own_failure: bool) -> None:
    verdict: str = result.judgement.verdict
    if result.judgement.known:
        verdict = "known violation"
    elif own_failure and verdict != "violation":
        verdict = "failed by its own code"
    item.user_properties += [(_VERDICT, verdict), (_TARGET, result.history.header.target)]


class VerdictSummary:
    def __init__(self) -> None:
        self._verdicts: Counter[str] = Counter()
        self._targets: set[str] = set()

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

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        is_worker = hasattr(session.config, "workerinput")
        if self._tested_nothing and not is_worker and session.exitstatus == pytest.ExitCode.OK:
            session.exitstatus = pytest.ExitCode.TESTS_FAILED

    def pytest_terminal_summary(self, terminalreporter: "pytest.TerminalReporter") -> None:
        if not self._verdicts:
            return
        counts = ", ".join(f"{count} {name}" for name, count in sorted(self._verdicts.items()))
        line = f"simoom on {', '.join(sorted(self._targets))}: {counts}."
        if self._tested_nothing:
            line += " Nothing was tested, so the session fails."
        elif self._targets <= {"sim", "docker"}:
            line += " This tested the reference system, not Nomad."
        terminalreporter.write_line(line, red=self._tested_nothing)
