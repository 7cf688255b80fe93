"""No work runs twice. `--simoom-defect skip-any-with-next-alloc` turns this suite red."""

import pytest


def test_an_original_that_won_its_reconnect_is_updated_like_any_other(cluster):
    web = cluster.submit("jobs/web.nomad.hcl")
    [original] = cluster.runs(job=web, alive=True)
    with cluster.partition(original.node):
        cluster.wait(allocs={"replaces": original, "status": "running"})
    cluster.settle()

    cluster.submit(web, env={"RELEASE": "2"})
    cluster.settle()

    assert [alloc.version for alloc in cluster.allocs(job=web, status="running")] == [1]


def test_a_fenced_alloc_is_gone_before_its_replacement_starts(cluster):
    fenced = cluster.submit("jobs/fenced.nomad.hcl")
    [original] = cluster.runs(job=fenced, alive=True)
    cluster.never(runs={"job": fenced, "alive": True}, min=2)

    with cluster.partition(original.node, mode="drop"):
        cluster.expect(allocs={"replaces": original, "status": "running"})


def test_nothing_replaces_an_alloc_that_forbids_it(cluster):
    singleton = cluster.submit("jobs/singleton.nomad.hcl")
    [original] = cluster.runs(job=singleton, alive=True)

    with cluster.partition(original.node, mode="refuse"):
        cluster.wait(allocs={"alloc": original, "status": "unknown"})
        cluster.sleep("8s")
    cluster.settle()

    assert cluster.runs(job=singleton) == [original]


@pytest.mark.simoom(clients=1)
def test_a_task_that_outlives_its_executor_is_not_started_again_beside_it(cluster):
    plain = cluster.submit("jobs/plain.nomad.hcl")
    [original] = cluster.runs(job=plain, alive=True)

    cluster.kill_executor(original)
    cluster.settle()

    assert len(cluster.runs(job=plain, alive=True)) == 1


@pytest.mark.simoom(clients=1, heartbeat_grace="30s")
def test_an_agent_killed_as_it_starts_a_task_does_not_start_another(cluster):
    cluster.kill_agent("client-1", at="after-task-start")
    plain = cluster.submit("jobs/plain.nomad.hcl", wait=False)
    cluster.wait(nodes={"node": "client-1", "agent": "down"})

    cluster.start_agent("client-1")
    cluster.settle()

    assert len(cluster.runs(job=plain, alive=True)) == 1


def test_a_server_that_restarts_places_nothing_again(cluster):
    plain = cluster.submit("jobs/plain.nomad.hcl", count=3)
    before = cluster.runs(job=plain)

    with cluster.kill_agent("server-1"):
        cluster.sleep("5s")
    cluster.evaluate(plain)
    cluster.settle()

    assert cluster.runs(job=plain) == before
