"""Whole runs whose surroundings break: the cause, and never a pass, a violation or a hang."""

import os
import signal
import time
from contextlib import contextmanager, suppress

import docker
import pytest

from simoom.engine.result import RunOptions
from simoom.engine.session import Session
from simoom.engine.step_runner import StepsEnded
from simoom.history.records import Aborted
from simoom_node import layout
from support.command_line import json_lines, simoom_process, wait_until
from support.scenarios import scenario_in

pytestmark = pytest.mark.docker

ONE_CLIENT = "{clients: 1}"
SUBMIT = "- submit: {job: web, wait: false}\n- wait: {allocs: {job: web, status: running}}\n"


@pytest.fixture
def play_on_after(relay, tmp_path, monkeypatch):
    """Brings a job up, lets the mishap happen, and takes the further steps."""

    def play(mishap, further_steps, observer=None):
        monkeypatch.setenv("DOCKER_HOST", relay.address)
        scenario = scenario_in(tmp_path, SUBMIT + further_steps, cluster=ONE_CLIENT)
        with Session(scenario, RunOptions(target="docker"), observer) as session:
            session.start()
            with suppress(StepsEnded):
                for number, step in enumerate(scenario.steps):
                    if number == 2:
                        mishap()
                    session.perform(step)
            return session.finish()

    return play


def test_an_engine_that_falls_silent_is_an_error_and_no_leak(relay, play_on_after):
    """The server is still heard to stop the alloc, but the end of its process never arrives."""

    def spare_the_wait_for_the_clean_up(record):
        if isinstance(record, Aborted):
            relay.hang_up()

    result = play_on_after(relay.fall_silent, "- stop_job: web", spare_the_wait_for_the_clean_up)

    assert result.judgement.verdict == "error"
    assert "the Docker engine has stopped answering" in result.judgement.reason
    assert "simoom clean" in result.kept


def test_a_full_disk_in_the_engine_is_an_error_and_no_crash(
    engine, relay, play_on_after, monkeypatch
):
    usual = docker.APIClient.create_host_config
    small_disk = {layout.HOME: "size=32m,uid=10001,gid=10001"}
    monkeypatch.setattr(
        docker.APIClient,
        "create_host_config",
        lambda api, **options: usual(api, tmpfs=small_disk, **options),
    )

    def fill():
        command = ["python3", "-c", "open('ballast', 'wb').write(bytes(33 << 20))"]
        engine.exec_start(engine.exec_create(relay.container("server-1"), command))

    judgement = play_on_after(fill, "- stop_job: web").judgement

    assert judgement.verdict == "error"
    assert judgement.reason == "the Docker engine's disk is full: server-1 has no room left"


@contextmanager
def frozen(process, engine, containers):
    os.kill(process.pid, signal.SIGSTOP)
    for container in containers:
        engine.pause(container)
    try:
        yield
    finally:
        for container in containers:
            engine.unpause(container)
        os.kill(process.pid, signal.SIGCONT)


@pytest.mark.parametrize(
    "machines", [("client-1", "gateway", "server-1"), ()], ids=["the host", "the harness alone"]
)
def test_a_stall_that_makes_a_short_cut_long_is_inconclusive(engine, relay, tmp_path, machines):
    steps = """
        - never: {nodes: {node: client-1, status: down}}
        - partition: client-1
        - sleep: 1s
        - heal
    """
    path = scenario_in(tmp_path, steps, cluster=ONE_CLIENT).path
    options = ("--target", "docker", "--json", "--out", tmp_path)
    with simoom_process("run", path, *options, env={"DOCKER_HOST": relay.address}) as process:
        wait_until(lambda: any(b'"sleep"' in h.read_bytes() for h in tmp_path.rglob("*.jsonl")))
        with frozen(process, engine, [relay.container(name) for name in machines]):
            time.sleep(5)
        [run] = json_lines(process.communicate(timeout=120)[0])

    assert (run["verdict"], process.returncode) == ("inconclusive", 125)
    assert "stood still" in run["reason"]
