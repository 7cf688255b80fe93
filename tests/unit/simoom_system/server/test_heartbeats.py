import pytest

from simoom.history.records import RunStarted
from simoom_faults.agent import Pause, RestartAgent, Resume
from simoom_faults.network import Heal, Partition
from simoom_faults.power import PowerOff
from simoom_system.model.base import SECOND
from support.bench import LOST_AFTER
from support.reference_cluster import ReferenceCluster


def test_heartbeats_write_nothing():
    with ReferenceCluster() as cluster:
        index = cluster.call("GET", "nodes").index
        cluster.sleep(600)
        assert cluster.submit()["EvalCreateIndex"] == index + 1


def test_a_silent_node_is_disconnected_until_lost_after_and_then_down():
    with ReferenceCluster(clients=1) as cluster:
        cluster.start(Disconnect=LOST_AFTER)
        cluster.inject(Partition(node="client-1"))
        cluster.sleep(595)
        assert cluster.node("client-1")["Status"] == "disconnected"
        cluster.sleep(15)
        assert cluster.node("client-1")["Status"] == "down"
        cluster.inject(Heal())
        cluster.sleep(10)
        assert cluster.node("client-1")["Status"] == "ready"
        [lost] = cluster.allocs(DesiredStatus="stop")
        [replacement] = cluster.allocs(DesiredStatus="run")
        assert replacement["Name"] == lost["Name"]
        assert [run.alloc for run in cluster.running()] == [replacement["ID"]]


@pytest.mark.parametrize(("defects", "starts"), [((), 1), (["ready-before-alloc-sync"], 2)])
def test_a_blocked_replacement_is_not_placed_beside_its_returning_original(defects, starts):
    with ReferenceCluster(clients=1, defects=defects) as cluster:
        cluster.start(Disconnect=LOST_AFTER)
        cluster.inject(Partition(node="client-1"))
        cluster.sleep(60)
        assert len(cluster.evals(Status="blocked")) == 1
        cluster.inject(Heal())
        cluster.sleep(10)
        assert len(cluster.recorded(RunStarted)) == starts
        assert len(cluster.running()) == 1
        assert cluster.evals(Status="blocked") == []


def test_a_restarted_server_gives_each_node_the_failover_ttl():
    with ReferenceCluster() as cluster:
        cluster.inject(PowerOff(node="client-1"))
        cluster.inject(RestartAgent(node="server-1"))
        cluster.sleep(25)
        assert cluster.node("client-1")["Status"] == "ready"
        cluster.sleep(10)
        assert [cluster.node(f"client-{n}")["Status"] for n in (1, 2)] == ["down", "ready"]


def test_a_frozen_server_does_not_blame_its_nodes():
    with ReferenceCluster() as cluster:
        allocs = cluster.start(Count=2)
        cluster.inject(Pause(node="server-1"))
        cluster.sleep(60)
        cluster.inject(Resume(node="server-1"))
        cluster.sleep(10)
        assert cluster.allocs() == allocs


def test_an_alloc_stopped_for_silence_is_replaced_though_its_node_never_missed():
    with ReferenceCluster(clients=1, heartbeat_grace=60) as cluster:
        [first] = cluster.start(Disconnect={"StopOnClientAfter": 5 * SECOND})
        cluster.inject(Partition(node="client-1"))
        cluster.sleep(10)
        assert cluster.running() == []
        cluster.inject(Heal())
        cluster.sleep(10)
        [second] = cluster.allocs(PreviousAllocation=first["ID"], ClientStatus="running")
        assert [run.alloc for run in cluster.running()] == [second["ID"]]
