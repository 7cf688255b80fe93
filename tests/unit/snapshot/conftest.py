import os

import pytest

from support.command_line import simoom
from support.nomad_mock import NomadMock, live_node, serving


@pytest.fixture(autouse=True)
def no_cluster_of_the_user(monkeypatch, tmp_path):
    for name in [name for name in os.environ if name.startswith("NOMAD_")]:
        monkeypatch.delenv(name)
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def nomad():
    with serving(NomadMock()) as mock:
        mock.nodes += [live_node("a"), live_node("b")]
        yield mock


@pytest.fixture
def refusal(tmp_path):
    """What a snapshot of that address says as it fails, having left nothing behind."""

    def refused(address, exit_code=2):
        result = simoom("snapshot", "--address", address, "--out", "snap")
        assert result.exit_code == exit_code, result.stderr
        assert "Traceback" not in result.stderr
        assert not (tmp_path / "snap").exists()
        return result.stderr

    return refused
