"""Ctrl-C or SIGTERM at any moment, and by any way in, removes the cluster and keeps the history."""

import os
import signal
import threading
import time
from pathlib import Path

import pytest

from simoom.checks.judge import judge
from simoom.history.file import read_history
from support.command_line import simoom_process, wait_until
from support.drills import job_text, save_job
from support.scenario_files import save, scenario_text
from support.toy_cluster import leftovers

pytestmark = pytest.mark.docker

PYTHON_TEST = """
import pytest

@pytest.mark.simoom(clients=1)
def test_endless(cluster):
    cluster.sleep("1h")
"""
ON_DOCKER = {"simoom": "--target=docker", "pytest": "--simoom-target=docker"}
REQUEST_DURING = {"set-up": r"POST \S+/connect ", "teardown": r"DELETE \S+/containers/"}
RECORD_DURING = {"steps": b'"keyword":', "closing": b'"closing":true'}


def ctrl_c(process):
    os.killpg(process.pid, signal.SIGINT)


def sigterm(process):
    process.terminate()


def histories():
    return list(Path("simoom-results").rglob("history.jsonl"))


@pytest.fixture(autouse=True)
def _project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save(tmp_path, scenario_text("sleep: 0", more="cluster: {clients: 1}"), "short.chaos.yaml")
    save(tmp_path, PYTHON_TEST, "test_endless.py")
    save_job(tmp_path, job_text())


@pytest.mark.parametrize(
    ("command", "phase", "send", "code"),
    [
        ("simoom run short.chaos.yaml", "set-up", ctrl_c, 130),
        ("simoom run short.chaos.yaml", "closing", sigterm, 143),
        ("simoom run short.chaos.yaml", "teardown", ctrl_c, 130),
        ("simoom run short.chaos.yaml --repeat=2 --workers=2", "teardown", sigterm, 143),
        ("simoom explore --workers=2", "set-up", sigterm, 143),
        ("simoom drill web.nomad.hcl", "steps", ctrl_c, 130),
        ("pytest test_endless.py", "steps", sigterm, 2),
        ("pytest short.chaos.yaml", "teardown", sigterm, 2),
        ("pytest test_endless.py --numprocesses=1", "steps", ctrl_c, 2),
    ],
)
def test_a_signal_leaves_nothing_but_the_history(relay, command, phase, send, code):
    module, *arguments = command.split()
    sent = threading.Event()
    with simoom_process(
        *arguments, ON_DOCKER[module], module=module, env={"DOCKER_HOST": relay.address}
    ) as process:

        def interrupt():
            send(process)
            sent.set()
            time.sleep(1)  # The request that is held up is still in hand when the signal lands.

        if phase in REQUEST_DURING:
            relay.before(REQUEST_DURING[phase], interrupt)
        else:
            wait_until(lambda: any(RECORD_DURING[phase] in h.read_bytes() for h in histories()))
            interrupt()
        assert sent.wait(120)
        output = "".join(process.communicate(timeout=60))

    assert relay.clusters
    assert [name for cluster in relay.clusters for name in leftovers(cluster)] == []
    assert process.returncode == code
    assert "Traceback" not in output
    if phase != "teardown" and "explore" not in command:  # It keeps only what it has found.
        assert {judge(read_history(path)).reason for path in histories()} == {
            "the run was interrupted"
        }
