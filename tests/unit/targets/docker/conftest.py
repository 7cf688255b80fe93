from contextlib import closing

import pytest

from simoom.history.records import Aborted
from simoom.targets.docker.engine import connect
from simoom_faults.agent import StartAgent
from simoom_faults.network import Heal
from simoom_faults.power import PowerOn
from support.engine_relay import engine_relay
from support.toy_cluster import ToyCluster, leftovers


@pytest.fixture
def engine():
    with closing(connect()) as api:
        yield api


@pytest.fixture
def relay():
    with engine_relay() as relay:
        yield relay


@pytest.fixture(scope="module")
def shared_cluster():
    with ToyCluster() as cluster:
        yield cluster
    assert leftovers(cluster.target.cluster_id) == []


@pytest.fixture
def toy(shared_cluster):
    """A healthy cluster, with no records yet."""
    shared_cluster.inject(Heal())
    for name in shared_cluster.target.machines:
        shared_cluster.inject(PowerOn(name), StartAgent(name))
        shared_cluster.ask(name, "received")
    shared_cluster.records.clear()
    yield shared_cluster
    assert shared_cluster.of(Aborted) == []


@pytest.fixture
def no_engine(monkeypatch, tmp_path):
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/docker.sock")


@pytest.fixture
def empty_cache(monkeypatch, tmp_path):
    monkeypatch.setenv("SIMOOM_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("SIMOOM_OFFLINE", "1")
    return tmp_path / "cache"
