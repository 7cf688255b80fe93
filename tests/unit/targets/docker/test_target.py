"""Broken surroundings give an error, and nothing is left behind."""

import os
import secrets
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from ipaddress import IPv4Network
from pathlib import Path

import pytest
from docker.errors import NotFound

from simoom.errors import HarnessError
from simoom.history.records import Aborted, Gap, PowerChanged
from simoom.targets.docker import channel, cleaning, image, networks, toxiproxy, up_and_down
from simoom.targets.docker.container import Container
from simoom.targets.docker.gateway import Gateway
from simoom_faults.network import Partition
from support import toy_cluster
from support.toy_cluster import ToyCluster, ToyProfile, eventually, leftovers

pytestmark = pytest.mark.docker

SIGNAL_TOXIPROXY = """
import os, pathlib, signal, sys
for process in pathlib.Path("/proc").glob("[0-9]*"):
    if (process / "comm").read_text().startswith("toxiproxy"):
        os.kill(int(process.name), signal.Signals[sys.argv[1]])
        break
"""
HARNESS = """
import time
from support.toy_cluster import ToyCluster
with ToyCluster() as cluster:
    print(cluster.target.cluster_id, flush=True)
    time.sleep(600)
"""


@pytest.mark.parametrize("node", ["client-1", "gateway"])
@pytest.mark.parametrize(
    ("name", "how"), [("SIGKILL", "killed by signal 9"), ("SIGSTOP", "frozen")]
)
def test_a_toxiproxy_that_dies_or_freezes_aborts_the_run_and_is_not_kept(engine, node, name, how):
    with ToyCluster() as toy:
        command = ["python3", "-c", SIGNAL_TOXIPROXY, name]
        engine.exec_start(engine.exec_create(toy.container(node), command))

        aborted = toy.awaited(Aborted, outcome="error")

        assert aborted.message.startswith(f"the Toxiproxy of {node} failed: ")
        assert how in aborted.message
        with pytest.raises(HarnessError, match=f"Toxiproxy of {node}"):
            toy.inject(Partition("client-1"))
        assert toy.target.close(keep=True) is None
    assert leftovers(toy.target.cluster_id) == []


def test_a_toxiproxy_that_takes_no_orders_aborts_the_run_as_of_the_order(monkeypatch):
    monkeypatch.setattr(toxiproxy, "ANSWER_WITHIN_SECONDS", 1)
    with ToyCluster() as toy, socket.create_server(("127.0.0.1", 0)) as deaf:
        monkeypatch.setattr(Gateway, "port_for", lambda *_: deaf.getsockname()[1])

        with pytest.raises(HarnessError, match="Toxiproxy of client-1 has stopped answering"):
            toy.inject(Partition("client-1"))

        assert toy.awaited(Aborted, outcome="error").slack >= 1


def test_a_container_removed_from_outside_is_an_error_and_no_power_cut(engine):
    with ToyCluster() as toy:
        engine.remove_container(toy.container("client-1"), force=True)

        assert "client-1 was stopped or removed from outside" in toy.awaited(Aborted).message
        assert toy.of(PowerChanged, on=False) == []
        with pytest.raises(HarnessError):
            toy.run(toy.target.catch_up())
        assert "the toy is starting" in toy.run(toy.target.logs())["server-1"]
    assert leftovers(toy.target.cluster_id) == []


def test_a_stall_is_a_gap_and_lasting_silence_an_error(engine, monkeypatch):
    with ToyCluster(heartbeat_grace=1.0) as toy:
        for node in ("client-1", "gateway"):
            engine.pause(toy.container(node))
            threading.Timer(1.5, engine.unpause, [toy.container(node)]).start()
            toy.run(toy.target.catch_up())
            assert any(gap.reason.startswith(f"{node} stood still") for gap in toy.of(Gap))

        engine.pause(toy.container("client-1"))
        monkeypatch.setattr(channel, "ANSWER_WITHIN_SECONDS", 2.0)

        assert "has stopped answering" in toy.awaited(Aborted).message
    assert leftovers(toy.target.cluster_id) == []


def test_a_failed_start_leaves_nothing():
    class Absent(ToyProfile):
        def launch(self, setup, node):
            return replace(super().launch(setup, node), program="absent")

    toy = ToyCluster(clients=2, profile=Absent())
    with pytest.raises(HarnessError, match=r"server-1 could not start agent.*absent"), toy:
        pass
    assert leftovers(toy.target.cluster_id) == []


def test_ports_that_show_late_are_waited_for(monkeypatch):
    inspect, late = Container.inspect, [{}, {"20000/tcp": []}]

    async def as_on_docker_desktop(container):
        return {"NetworkSettings": {"Ports": late.pop()}} if late else await inspect(container)

    monkeypatch.setattr(Container, "inspect", as_on_docker_desktop)
    with ToyCluster() as toy:
        assert toy.ask("client-1", "dial") == "connected"


def test_subnets_that_have_run_out_are_named(engine, monkeypatch):
    with ToyCluster() as first:
        [pool] = engine.inspect_network(first.container("inside"))["IPAM"]["Config"]
        monkeypatch.setattr(networks, "POOL", IPv4Network(pool["Subnet"]))
        with pytest.raises(HarnessError, match=r"Every subnet .* is taken"), ToyCluster():
            pass


def test_runs_that_start_at_once_build_the_image_once(engine, monkeypatch, tmp_path, capsys):
    (tmp_path / "new.py").write_text(f"# {secrets.token_hex()}")
    usual, new = image._own_files, {"source/new.py": tmp_path / "new.py"}
    monkeypatch.setattr(image, "_own_files", lambda architecture: usual(architecture) | new)

    with ThreadPoolExecutor() as runs:
        [built] = set(runs.map(image.node_image, [engine] * 3))

    engine.remove_image(built.name)
    assert capsys.readouterr().err == f"Building {built.name}\n"


@contextmanager
def strangers(engine, cluster):
    """One with a node's labels, as after `docker commit`, and one with only a name like ours."""
    [node] = engine.containers(all=True, filters={"name": f"{cluster}-server-1"})
    alike = [{"labels": node["Labels"]}, {"name": f"simoom-{secrets.token_hex(4)}-client-1"}]
    ids = [engine.create_container(node["ImageID"], **each)["Id"] for each in alike]
    try:
        yield ids
    finally:
        for id in ids:
            with suppress(NotFound):
                engine.remove_container(id)


def next_run():
    with ToyCluster():
        pass


@pytest.mark.parametrize("sweep", [partial(cleaning.clean, caches=False), next_run])
def test_a_killed_harness_stops_its_cluster_and_only_that_is_swept(engine, sweep):
    environment = {**os.environ, "PYTHONPATH": str(Path(toy_cluster.__file__).parents[1])}
    command = [sys.executable, "-c", HARNESS]
    with (
        subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment) as harness,
        ToyCluster() as live,
    ):
        dead = harness.stdout.readline().strip()
        harness.kill()
        # Until it is reaped its PID is taken, so no other run's sweep comes between.
        eventually(lambda: not engine.containers(filters={"name": dead}))
        assert leftovers(dead)
        with strangers(engine, dead) as ids:
            harness.wait()

            sweep()

            assert leftovers(dead) == []
            assert len(engine.containers(all=True, filters={"id": ids})) == 2
        assert live.ask("client-1", "dial") == "connected"
        assert up_and_down.down(live.target.cluster_id) == []
