"""A session that made runs ends by bringing the index of its results up to date."""

import pytest

from simoom.pytest_plugin.summary import has_verdict


class IndexRefresher:
    """Under pytest-xdist only the controller writes it, after the workers have finished."""

    def __init__(self) -> None:
        self._made_runs = False

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self._made_runs |= has_verdict(report)

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        config = session.config
        if self._made_runs and not hasattr(config, "workerinput"):
            from simoom.report.index import refresh_index

            refresh_index(config.invocation_params.dir / config.getoption("simoom_out"))
