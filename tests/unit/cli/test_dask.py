"""`--dask`, with workers that share no files with the command."""

import json
import re
import shutil
import signal
import socket
import subprocess
import sys
import threading
from contextlib import contextmanager
from pathlib import Path

import pytest

from simoom.history.file import digest, read_history
from simoom.remote import needs
from simoom.remote.cluster import connect
from support.command_line import simoom
from support.dask_cluster import dask_cluster
from support.engine_mock import DIE_WITH_A_CLUSTER, engine_mock
from support.scenario_files import save, scenario_text

JOB = """
job "web" {
  group "app" {
    task "server" { driver = "raw_exec" }
  }
}
"""
SCENARIO = "cluster: cluster.yaml\njobs: {web: {file: web.nomad.hcl}}\nsteps: [submit: web]\n"
CHECKS = """
import os, signal, simoom

@simoom.check
def even_seed(history):
    if "DOOMED" in os.environ:
        os.kill(os.getpid(), signal.SIGKILL)
    assert history.header.seed % 2 == 0
"""


@pytest.fixture(scope="module")
def dask(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dask")
    with dask_cluster(folder) as cluster, cluster.worker(DOCKER_HOST=f"unix://{folder}/none"):
        yield cluster


@pytest.fixture(autouse=True)
def _project(_in_an_empty_folder, tmp_path, monkeypatch):
    folder = tmp_path / "caller"
    save(folder, JOB, "web.nomad.hcl")
    save(folder, "clients: {a: {}, b: {memory: 100}, c: {datacenter: west}}", "cluster.yaml")
    save(folder, SCENARIO)
    save(folder, CHECKS, "checks.py")
    monkeypatch.chdir(folder)


def content_of(file):
    if file.name == "history.jsonl":
        return digest(read_history(file))
    return file.read_text() if file.suffix in (".log", ".yaml", ".py") else None


def everything_from(*arguments):
    """The exit code, the output and the results folder, less what depends on the wall clock."""
    result, out = simoom(*arguments), Path("simoom-results")
    allure = [json.loads(file.read_text()) for file in out.rglob("*-result.json")]
    shutil.rmtree(out / "allure-results", ignore_errors=True)
    files = {str(file): content_of(file) for file in out.rglob("*")}
    shutil.rmtree(out)
    return {
        "code": result.exit_code,
        "output": re.sub(r'(in |"wall_seconds": )[\d.]+', "", result.stdout),
        "files": files,
        "allure": sorted(
            (r["historyId"], r["status"], len(r.get("attachments", ()))) for r in allure
        ),
    }


def test_run_gives_the_local_results_though_a_worker_is_killed(dask):
    asked = ("run", "test.chaos.yaml", "--repeat", 4, "--checks", "checks.py")
    local = everything_from(*asked)
    assert "assert history.header.seed % 2 == 0" in local["output"]
    assert "simoom-results/runs/test/sim-seed-3/timeline.html" in local["files"]
    with dask.worker(DOOMED="1") as doomed:
        assert everything_from(*asked, "--dask", dask.address) == local
        assert doomed.poll() == -signal.SIGKILL


@pytest.mark.parametrize(
    "asked",
    [
        "drill web.nomad.hcl --cluster cluster.yaml --fault drain --checks checks.py",
        "drill web.nomad.hcl --cluster cluster.yaml --lose node --lose datacenter",
        "explore --job web.nomad.hcl --seeds 0:1 --checks checks.py --json",
    ],
)
def test_other_commands_give_the_local_results(dask, asked):
    def tasks_done():
        return sum(dask.client.run(lambda dask_worker: dask_worker.state.executed_count).values())

    before = tasks_done()
    remote = everything_from(*asked.split(), "--dask", dask.address)
    assert tasks_done() > before
    assert remote == everything_from(*asked.split())
    assert remote["code"] == 0


def refusal(dask, *options):
    result = simoom("run", "test.chaos.yaml", "--dask", dask.address, *options)
    assert (result.exit_code, result.stdout) == (125, "")
    assert re.match(r"simoom: the Dask worker tcp://127.0.0.1:\d+ cannot be used: ", result.stderr)
    return result.stderr


@pytest.mark.parametrize(
    ("scheme", "greeting"),
    [
        pytest.param("tcp", b"", id="a web server, such as Dask's dashboard"),
        pytest.param("tcp", b"SSH-2.0-OpenSSH_9.2\r\n", id="another protocol"),
        pytest.param("tls", b"", id="TLS with no certificate"),
    ],
)
def test_an_address_that_is_no_schedulers_is_refused(monkeypatch, scheme, greeting):
    monkeypatch.setattr("simoom.remote.cluster.CONNECT_WITHIN_SECONDS", 0.5)
    is_refused, was_in_time = threading.Event(), []

    def serve(server):
        with server.accept()[0] as connection:
            connection.sendall(greeting)
            was_in_time.append(is_refused.wait(30))

    with socket.create_server(("127.0.0.1", 0)) as server:
        address = f"{scheme}://127.0.0.1:{server.getsockname()[1]}"
        threading.Thread(target=serve, args=[server], daemon=True).start()
        result = simoom("run", "test.chaos.yaml", "--dask", address)
        is_refused.set()

    assert (result.exit_code, all(was_in_time)) == (125, True)
    assert result.stderr.startswith(f"simoom: no Dask scheduler answers at {address}: ")


def test_a_worker_with_no_engine_is_named(dask):
    assert "No Docker engine answers" in refusal(dask, "--target", "docker")


def test_a_nomad_binary_must_be_on_every_worker(dask, monkeypatch):
    monkeypatch.setattr("simoom.targets.nomad.profile.local_version", lambda path: "1.11.3")
    binary = save(Path.cwd(), "a build", "nomad")
    assert f"it has no file at {binary}" in refusal(dask, "--target", f"nomad:{binary}")


def test_a_workers_other_binary_is_not_taken_for_the_callers():
    binary = save(Path(), "a build", "nomad")
    wanted = needs.Needs.of(["nomad:./nomad"])
    assert wanted.mismatch() is None
    binary.write_text("a later build")
    assert "it has another file at" in wanted.mismatch()


def test_a_worker_with_another_simoom_is_named(dask, monkeypatch):
    monkeypatch.setattr(needs, "this_build", lambda: "Simoom 99")
    assert re.search(r"it has Simoom \d.*, and the caller has Simoom 99", refusal(dask))


@contextmanager
def not_installed(dask, module):
    dask.client.run(exec, f"import sys; sys.modules[{module!r}] = None", {})
    try:
        yield
    finally:
        dask.client.run(exec, f"import sys; del sys.modules[{module!r}]", {})


def test_a_worker_without_simoom_is_named(dask):
    with not_installed(dask, "simoom.remote.worker"):
        assert "it cannot load Simoom (ModuleNotFoundError" in refusal(dask)


def test_a_library_that_the_checks_need_is_named(dask, monkeypatch):
    monkeypatch.setitem(sys.modules, "our_library", sys)
    save(Path(), f"import our_library{CHECKS}", "checks.py")
    said = refusal(dask, "--checks", "checks.py")
    assert "checks.py:1: the checks do not load: ModuleNotFoundError" in said


def test_a_worker_removes_the_cluster_of_one_that_was_killed_on_its_machine(dask, monkeypatch):
    def set_engine(address):
        code = f"import os; os.environ.update(DOCKER_HOST={address!r}, SIMOOM_OFFLINE='0')"
        dask.client.run(exec, code, {})

    with engine_mock(monkeypatch) as engine:  # Once it has ended, the worker again has no engine.
        set_engine(engine.address)
        with connect(dask.address, needs.Needs.of(["docker"])):
            subprocess.run([sys.executable, "-c", f"{DIE_WITH_A_CLUSTER}die_with_a_cluster()"])
            assert len(engine.containers()) == 1
        assert engine.containers() == []


def test_the_steps_of_a_single_run_are_shown(dask):
    path = save(Path(), scenario_text("submit: web"))
    assert "submit" in simoom("run", path, "--dask", dask.address).stderr
