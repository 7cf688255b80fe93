import sqlite3
from contextlib import closing

import pytest

from simoom_faults.agent import KillAgent, StartAgent
from simoom_faults.disk import FillDisk, FreeDisk
from simoom_faults.network import Partition
from simoom_system.server.database import FORMAT, Database, NewerFormat
from support.bench import LOST_AFTER
from support.reference_cluster import ReferenceCluster

LISTS = ("nodes", "jobs", "allocations", "evaluations", "deployments")


def kill_and_start(cluster):
    cluster.inject(KillAgent(node="server-1"))
    cluster.inject(StartAgent(node="server-1"))
    cluster.sleep(0.5)


def test_a_killed_server_comes_back_with_all_it_knew_and_keeps_its_appointments():
    with ReferenceCluster() as cluster:
        [alloc] = cluster.start(Disconnect=LOST_AFTER)
        cluster.inject(Partition(node=alloc["NodeName"]))
        cluster.sleep(10)
        before = [cluster.get(each) for each in LISTS]
        kill_and_start(cluster)
        assert [cluster.get(each) for each in LISTS] == before
        cluster.sleep(30)
        assert len(cluster.allocs(PreviousAllocation=alloc["ID"], ClientStatus="running")) == 1


@pytest.mark.parametrize("skip", range(16))
def test_an_update_and_a_drain_finish_whichever_write_the_server_dies_after(skip):
    with ReferenceCluster(clients=3) as cluster:
        settings = {"Count": 3, "Update": {"Canary": 1, "AutoPromote": True}}
        cluster.start(**settings)
        cluster.submit(env={"V": "2"}, **settings)
        cluster.put(f"node/{cluster.node('client-1')['ID']}/drain", {"DrainSpec": {}})
        cluster.inject(KillAgent(node="server-1", at="after-state-write", skip=skip))
        cluster.sleep(45)
        with pytest.raises(ConnectionError):
            cluster.get("jobs")
        cluster.inject(StartAgent(node="server-1"))
        cluster.sleep(60)
        assert cluster.get("job/web/deployment")["Status"] == "successful"
        assert cluster.node("client-1")["DrainStrategy"] is None
        wanted = cluster.allocs(DesiredStatus="run", JobVersion=1)
        assert sorted(run.alloc for run in cluster.running()) == sorted(a["ID"] for a in wanted)
        assert sorted(a["Name"] for a in wanted) == [f"web.app[{index}]" for index in range(3)]


@pytest.mark.parametrize("restarts", [False, True])
def test_a_lone_server_with_a_full_disk_refuses_writes_and_goes_on_once_it_is_freed(restarts):
    with ReferenceCluster() as cluster:
        cluster.start()
        before = [cluster.get(each) for each in LISTS]
        cluster.inject(FillDisk("server-1"))
        if restarts:
            kill_and_start(cluster)
        assert [cluster.call("DELETE", "job/web").status for _ in range(2)] == [500, 500]
        cluster.sleep(60)
        assert [cluster.get(each) for each in LISTS] == before
        cluster.inject(FreeDisk("server-1"))
        cluster.sleep(60)
        assert [cluster.get(each) for each in LISTS] == before
        cluster.succeed("DELETE", "job/web")
        cluster.sleep(1)
        assert cluster.running() == []


def test_a_newer_format_is_refused():
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.execute(f"PRAGMA user_version = {FORMAT + 1}")
        with pytest.raises(NewerFormat, match=f"has format {FORMAT + 1}"):
            Database(connection)
