"""The real `nomad` command, against the reference server and one agent on loopback."""

import json
import platform
import socket
import subprocess
import sys
from contextlib import ExitStack

import pytest
from tenacity import Retrying, stop_after_delay, wait_fixed

from simoom.targets.tools.nomad import nomad_binary

pytestmark = [
    pytest.mark.nomad,
    pytest.mark.skipif(sys.platform != "linux", reason="runs a Linux binary on this machine"),
]

JOB = """
job "web" {
  update {
    canary           = 1
    min_healthy_time = "100ms"
  }
  group "app" {
    disconnect { lost_after = "10m" }
    task "main" {
      driver = "raw_exec"
      config {
        command = "/bin/sleep"
        args    = ["SECONDS"]
      }
    }
  }
}
"""
PARENT = """
job "once" {
  type = "batch"
  BLOCK
  group "app" {
    task "main" {
      driver = "raw_exec"
      config { command = "/bin/true" }
    }
  }
}
"""


def free_addresses(count):
    with ExitStack() as stack:
        sockets = [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)
        ]
        return [f"127.0.0.1:{each.getsockname()[1]}" for each in sockets]


@pytest.fixture(params=["1.9.7", "1.11.3"])
def nomad(request, tmp_path):
    binary = nomad_binary(request.param, "amd64" if platform.machine() == "x86_64" else "arm64")
    server_api, agent_api, rpc = free_addresses(3)
    env = {"NOMAD_ADDR": f"http://{server_api}", "CHECKPOINT_DISABLE": "1", "HOME": str(tmp_path)}

    def run(*arguments, stdin=""):
        done = subprocess.run(
            [binary, *arguments], env=env, input=stdin, capture_output=True, text=True, timeout=30
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    with ExitStack() as stack:
        for role, name, api in [
            ("server", "server-1", server_api),
            ("agent", "client-1", agent_api),
        ]:
            config = tmp_path / f"{role}.json"
            config.write_text(json.dumps({"name": name}))
            command = [sys.executable, "-m", "simoom_system", role, config, "--http", api]
            command += ["--data-dir", tmp_path / role, "--listen", rpc, "--server", rpc]
            stack.callback(stack.enter_context(subprocess.Popen(command)).terminate)
        eventually(run, "ready", "node", "status")
        yield run


def eventually(nomad, text, *arguments):
    for attempt in Retrying(stop=stop_after_delay(20), wait=wait_fixed(0.2), reraise=True):
        with attempt:
            assert text in nomad(*arguments)


def first_id(nomad, *arguments):
    return json.loads(nomad(*arguments))[0]["ID"][:8]


def test_a_jobs_whole_life(nomad):
    assert "successful" in nomad("job", "run", "-", stdin=JOB.replace("SECONDS", "60"))
    assert "running" in nomad("job", "status")
    assert "Deployment completed successfully" in nomad("job", "status", "web")
    assert "job-register" in nomad("eval", "list")
    node = first_id(nomad, "node", "status", "-json")
    alloc = first_id(nomad, "alloc", "status", "-json")
    assert alloc in nomad("node", "status", node)
    assert 'Task "main" is "running"' in nomad("alloc", "status", alloc)
    assert 'finished with status "complete"' in nomad("alloc", "stop", alloc)

    nomad("job", "run", "-detach", "-", stdin=JOB.replace("SECONDS", "61"))
    eventually(nomad, '"HealthyAllocs": 1', "job", "deployments", "-latest", "-json", "web")
    nomad("deployment", "promote", first_id(nomad, "job", "deployments", "-json", "web"))
    eventually(nomad, '"successful"', "job", "deployments", "-latest", "-json", "web")

    assert "All allocations on node" in nomad("node", "drain", "-enable", "-yes", node)
    assert "Placement Failure" in nomad("job", "status", "web")
    nomad("job", "stop", "web")
    nomad("system", "gc")
    assert "No running jobs" in nomad("job", "status")


def test_the_operators_verbs(nomad):
    nomad("job", "run", "-", stdin=JOB.replace("SECONDS", "60"))
    alloc = first_id(nomad, "alloc", "status", "-json")
    nomad("alloc", "restart", alloc)
    eventually(nomad, "Restart Signaled", "alloc", "status", alloc)
    nomad("job", "scale", "-detach", "web", "2")
    nomad("job", "run", "-detach", "-", stdin=JOB.replace("SECONDS", "61"))
    eventually(nomad, '"JobVersion": 2', "job", "deployments", "-latest", "-json", "web")
    deployment = first_id(nomad, "job", "deployments", "-json", "web")
    assert "paused" in nomad("deployment", "pause", deployment)
    assert "resumed" in nomad("deployment", "resume", "-detach", deployment)
    assert "failed" in nomad("deployment", "fail", "-detach", deployment)
    nomad("job", "revert", "-detach", "web", "0")
    assert json.loads(nomad("job", "history", "-json", "web"))[0]["Version"] == 3
    nomad("job", "stop", "web")

    nomad("job", "run", "-", stdin=PARENT.replace("BLOCK", 'periodic { crons = ["@yearly"] }'))
    nomad("job", "periodic", "force", "once")
    assert "once/periodic-" in nomad("job", "status", "once")
    nomad("job", "stop", "-purge", "-detach", "once")
    nomad("job", "run", "-", stdin=PARENT.replace("BLOCK", "parameterized {}"))
    assert "once/dispatch-x-" in nomad("job", "dispatch", "-id-prefix-template=x", "once")
