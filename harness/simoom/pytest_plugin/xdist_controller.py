"""What the plugin does in the process that directs pytest-xdist's workers."""

from typing import Any

import pytest

_REFUSABLE_ENDINGS = (".chaos.yaml", ".chaos.yml", ".nomad", ".hcl", ".json", ".job")


class XdistController:
    def __init__(self, config: pytest.Config) -> None:
        self._continues_after_errors = config.getoption("continue_on_collection_errors")
        self._pids: dict[str, int] = {}  # Of the workers on this machine, by xdist's ID.

    @pytest.hookimpl(trylast=True)
    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        """Stop at a bad file as pytest alone does. xdist would run the other tests and exit 1."""
        is_ours = report.nodeid.lower().endswith(_REFUSABLE_ENDINGS)
        if report.failed and is_ours and not self._continues_after_errors:
            pytest.exit("a scenario or job file was refused", returncode=2)

    def pytest_xdist_newgateway(self, gateway: Any) -> None:
        if gateway.spec.popen and not gateway.spec.via:
            channel = gateway.remote_exec("import os; channel.send(os.getpid())")
            self._pids[gateway.id] = channel.receive()
            channel.waitclose()

    def pytest_testnodedown(self, node: Any, error: object) -> None:
        pid = self._pids.pop(node.gateway.id, None)
        if error and pid:
            from simoom.targets.docker.orphans import remove_clusters_of

            remove_clusters_of(pid)
