"""Broken surroundings give an error, and nothing is left behind."""

import asyncio
import os
import signal
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from simoom.errors import HarnessError
from simoom.history.records import Aborted, Gap, PowerChanged
from simoom.targets.docker import channel, manage
from simoom_faults.network import Partition
from support import toy_cluster
from support.toy_cluster import ToyCluster, ToyProfile, eventually, leftovers

pytestmark = pytest.mark.docker

KILL_TOXIPROXY = """
import os, pathlib
for process in pathlib.Path("/proc").glob("[0-9]*"):
    if (process / "comm").read_text().startswith("toxiproxy"):
        os.kill(int(process.name), 9)
        break
"""
HARNESS = """
import time
from support.toy_cluster import ToyCluster
with ToyCluster() as cluster:
    print(cluster.target.cluster_id, flush=True)
    time.sleep(600)
"""


def test_a_toxiproxy_that_dies_aborts_the_run_and_is_not_kept(engine):
    with ToyCluster() as toy:
        kill = engine.exec_create(toy.container("client-1"), ["python3", "-c", KILL_TOXIPROXY])
        engine.exec_start(kill)

        aborted = toy.awaited(Aborted, outcome="error")

        assert aborted.message.startswith("the Toxiproxy of client-1 failed: killed by signal 9")
        with pytest.raises(HarnessError, match="Toxiproxy of client-1"):
            toy.inject(Partition("client-1"))
        assert toy.target.close(keep=True) is None
    assert leftovers(toy.target.cluster_id) == []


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
        engine.pause(toy.container("client-1"))
        toy.run(asyncio.sleep(1.5))
        engine.unpause(toy.container("client-1"))
        eventually(lambda: [gap for gap in toy.of(Gap, of="clock") if "client-1" in gap.reason])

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


def test_an_interrupt_while_containers_are_being_made_leaves_nothing():
    toy = ToyCluster(clients=2)

    async def interrupt_midway():
        while not toy.records:  # The server is on, and the rest comes next.
            await asyncio.sleep(0.01)
        await asyncio.sleep(0.05)
        os.kill(os.getpid(), signal.SIGINT)

    async def start():
        await asyncio.gather(toy.target.start(), interrupt_midway())

    with pytest.raises(KeyboardInterrupt):
        toy.run(start())
    toy.target.close()
    assert leftovers(toy.target.cluster_id) == []


def test_a_killed_harness_stops_its_cluster_and_clean_takes_only_that(engine):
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
        harness.wait()

        manage.clean(caches=False)

        assert leftovers(dead) == []
        assert live.ask("client-1", "dial") == "connected"
        assert manage.down(live.target.cluster_id) == []
