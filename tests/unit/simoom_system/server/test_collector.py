import pytest

from simoom.history.records import RunStarted
from simoom_faults.agent import RestartAgent
from simoom_faults.power import PowerOff, PowerOn
from support.reference_cluster import ReferenceCluster

SHORT = '{"runs_for": 1}'


def test_a_stopped_alloc_is_collected_after_an_hour():
    with ReferenceCluster(heartbeat=100) as cluster:
        [alloc] = cluster.start()
        cluster.put(f"allocation/{alloc['ID']}/stop")
        cluster.sleep(3500)
        assert len(cluster.allocs()) == 2
        cluster.sleep(500)
        assert [each["PreviousAllocation"] for each in cluster.allocs()] == [alloc["ID"]]


def test_a_dead_job_goes_with_all_that_is_its_own_and_stays_gone():
    with ReferenceCluster() as cluster:
        cluster.start("batch", script=SHORT)
        cluster.put("system/gc")
        cluster.inject(RestartAgent(node="server-1"))
        cluster.sleep(1)
        assert [cluster.get(each) for each in ("jobs", "allocations", "evaluations")] == [[]] * 3


@pytest.mark.parametrize("script", [SHORT, '{"runs_for": 1, "exit_code": 1}'])
def test_the_finished_part_of_a_live_batch_job_is_kept_so_that_it_does_not_run_again(script):
    with ReferenceCluster(clients=1) as cluster:
        cluster.start(job={"ID": "filler"}, task={"Resources": {"MemoryMB": 3700}})
        policies = {"RestartPolicy": {"Attempts": 0}, "ReschedulePolicy": {"Attempts": 0}}
        cluster.submit("batch", script=script, Count=2, **policies)
        cluster.sleep(2)
        cluster.put("system/gc")
        cluster.sleep(10)
        names = [run.name for run in cluster.recorded(RunStarted) if run.job == "web"]
        assert names == ["web.app[0]", "web.app[1]"]


def test_a_collected_node_registers_again():
    with ReferenceCluster(clients=1) as cluster:
        node_id = cluster.node("client-1")["ID"]
        cluster.inject(PowerOff(node="client-1"))
        cluster.sleep(5)
        cluster.put("system/gc")
        assert cluster.get("nodes") == []
        cluster.inject(PowerOn(node="client-1"))
        cluster.sleep(5)
        assert cluster.get(f"node/{node_id}")["Status"] == "ready"
