"""`--simoom-keep`: leaving up the cluster of each test that fails.

Only pytest's report says whether a test failed, and that comes after the run has ended. So every
cluster is kept at first, and those of the other tests are then removed.
"""

import logging
from collections.abc import Generator
from typing import NamedTuple

import pytest

from simoom.errors import HarnessError


class KeptCluster(NamedTuple):
    id: str
    notice: str  # How to reach and remove it.


KEPT = pytest.StashKey[KeptCluster]()

_NOTICE = "simoom_kept"  # An attribute of the report, which xdist sends to its controller.


class KeptClusters:
    def __init__(self) -> None:
        self._notices: dict[str, str] = {}  # By test.
        self._has_failures = False

    @pytest.hookimpl(wrapper=True, tryfirst=True)  # Outermost, to see what an xfail mark decided.
    def pytest_runtest_makereport(
        self, item: pytest.Item
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        if report.failed and KEPT in item.stash:
            setattr(report, _NOTICE, item.stash[KEPT].notice)
            del item.stash[KEPT]
        return report

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, object, object]:
        try:
            return (yield)
        finally:
            if KEPT in item.stash:
                _remove(item.stash[KEPT])
                del item.stash[KEPT]

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self._has_failures |= report.failed
        if notice := getattr(report, _NOTICE, None):
            self._notices[report.nodeid] = notice

    def pytest_terminal_summary(self, terminalreporter: "pytest.TerminalReporter") -> None:
        for test, notice in self._notices.items():
            terminalreporter.write_sep("-", f"simoom kept the cluster of {test}")
            terminalreporter.write_line(notice)
        if self._has_failures and not self._notices:
            line = "simoom: --simoom-keep kept no cluster: no failed test had containers running"
            terminalreporter.write_line(line, yellow=True)


def _remove(cluster: KeptCluster) -> None:
    from simoom.targets.docker import up_and_down

    try:
        up_and_down.down(cluster.id)
    except HarnessError as error:
        message = "simoom: cluster %s could not be removed; try `simoom down`. %s"
        logging.getLogger("simoom").warning(message, cluster.id, error)
