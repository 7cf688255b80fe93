"""No process outlives its alloc. `--simoom-defect ignore-surviving-tasks` turns this suite red."""

import pytest


@pytest.mark.simoom(clients=1, heartbeat_grace="30s")
@pytest.mark.parametrize("how", ["delete", "garbage", "truncate"])
def test_an_agent_that_lost_its_state_still_stops_its_tasks(cluster, how):
    plain = cluster.submit("jobs/plain.nomad.hcl")
    with cluster.stop_agent("client-1"):
        cluster.corrupt_state("client-1", how=how)
    cluster.settle()

    cluster.stop_job(plain)
    cluster.settle()

    assert cluster.runs(job=plain, alive=True) == []


@pytest.mark.simoom(clients=1, heartbeat_grace="30s")
def test_an_agent_with_stale_state_finds_the_tasks_that_it_started_since(cluster):
    cluster.save_state("client-1")
    plain = cluster.submit("jobs/plain.nomad.hcl")

    with cluster.kill_agent("client-1"):
        cluster.corrupt_state("client-1", how="rollback")
        cluster.stop_job(plain, purge=True)

    cluster.expect(runs={"job": plain, "alive": True}, count=0, within="20s")


def test_a_lost_alloc_is_stopped_when_its_node_returns(cluster):
    plain = cluster.submit("jobs/plain.nomad.hcl")
    [original] = cluster.runs(job=plain, alive=True)

    with cluster.pause(original.node):
        cluster.wait(allocs={"alloc": original, "status": "lost"})

    cluster.expect(runs={"alloc": original, "alive": False}, within="20s")


def test_a_job_purged_during_a_partition_ends_after_it(cluster):
    web = cluster.submit("jobs/web.nomad.hcl")
    [original] = cluster.runs(job=web, alive=True)

    with cluster.partition(original.node):
        cluster.wait(runs={"job": web, "alive": True}, count=2)
        cluster.stop_job(web, purge=True)
        cluster.gc("server-1")

    cluster.expect(runs={"job": web, "alive": True}, count=0, within="20s")


@pytest.mark.simoom(clients=1)
def test_a_task_that_ignores_its_stop_is_killed_even_over_a_slow_link(cluster):
    plain = cluster.submit("jobs/plain.nomad.hcl", task={"ignores_stop": True})

    with (
        cluster.latency("client-1", delay="200ms", jitter="50ms"),
        cluster.throttle("client-1", 64),
    ):
        cluster.reset_connections("client-1")
        cluster.stop_job(plain)
        cluster.expect(runs={"job": plain, "alive": True}, count=0, within="25s")
