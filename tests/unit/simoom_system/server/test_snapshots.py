import asyncio

import pytest

from simoom_faults.agent import KillAgent, StartAgent, StopAgent
from simoom_faults.power import PowerOff
from simoom_system.config import SERVER_DATABASE
from support.reference_cluster import ReferenceCluster

ROUTE = "/v1/operator/snapshot"


@pytest.fixture(params=[1, 3], ids=["one server", "three servers"])
def cluster(request):
    with ReferenceCluster(servers=request.param) as cluster:
        yield cluster


def save(cluster):
    return cluster.request("GET", ROUTE, machine=cluster.followers[-1]).body


def restore(cluster, archive, then_sleep=15):
    reply = cluster.request("PUT", ROUTE, body=archive, machine=cluster.followers[-1])
    assert reply.status == 200, reply.body
    cluster.sleep(then_sleep)


def running_ids(cluster):
    """Those of the allocs that the server says are running, which must be the truth."""
    said = sorted(each["ID"] for each in cluster.allocs(ClientStatus="running"))
    assert said == sorted(run.alloc for run in cluster.running())
    return said


def test_later_work_vanishes_from_every_server_and_earlier_work_runs_on(cluster):
    cluster.start()
    before, archive = cluster.running(), save(cluster)
    cluster.start(job={"ID": "later"})
    index = cluster.call("GET", "jobs").index
    restore(cluster, archive)
    assert cluster.running() == before
    assert cluster.call("GET", "jobs").index > index
    for server in cluster.followers:
        assert [each["ID"] for each in cluster.get("jobs", via=server, stale="")] == ["web"]


@pytest.mark.parametrize("purge", ["true", "false"])
@pytest.mark.parametrize(("kind", "count"), [("service", 1), ("system", 2), ("batch", 1)])
def test_work_that_was_stopped_since_comes_back(cluster, kind, count, purge):
    cluster.start(kind)
    archive = save(cluster)
    cluster.succeed("DELETE", "job/web", purge=purge)
    cluster.sleep(2)
    if purge == "true":
        cluster.put("system/gc")
        cluster.sleep(1)
    restore(cluster, archive)
    assert len(running_ids(cluster)) == count


def test_what_happened_since_is_reported_again(cluster):
    cluster.submit()
    cluster.submit("batch", script='{"runs_for": 5}', job={"ID": "once"})
    cluster.sleep(2)
    archive = save(cluster)
    cluster.sleep(900)
    restore(cluster, archive, then_sleep=3)
    assert cluster.get("job/web/deployment")["Status"] == "successful"
    assert [each["ClientStatus"] for each in cluster.allocs(JobID="once")] == ["complete"]


def test_the_work_of_a_node_that_has_gone_for_good_is_replaced(cluster):
    [original] = cluster.start()
    archive = save(cluster)
    cluster.inject(PowerOff(original["NodeName"]))
    cluster.sleep(60)
    restore(cluster, archive, then_sleep=320)
    assert cluster.node(original["NodeName"])["Status"] == "down"
    [replacement] = running_ids(cluster)
    assert replacement != original["ID"]


def test_a_restore_ends_the_event_stream_and_outlasts_a_restart(cluster):
    archive, server = save(cluster), cluster.followers[-1]
    cluster.start()

    async def read_to_the_end():
        api = cluster.target.api(server)
        async with asyncio.timeout(5), api.stream("/v1/event/stream", {}) as lines:
            await api.request("PUT", ROUTE, body=archive)
            return [line async for line in lines]

    assert cluster.run(read_to_the_end()) == []
    leader = cluster.leader or server
    cluster.inject(KillAgent(leader))
    cluster.inject(StartAgent(leader))
    cluster.sleep(10)
    assert (cluster.get("jobs"), cluster.running()) == ([], [])


def test_a_server_that_lost_its_disk_strands_no_agent_at_a_higher_index():
    with ReferenceCluster(clients=1) as cluster:
        cluster.start()
        archive = save(cluster)
        cluster.start(env={"V": "2"})
        cluster.inject(StopAgent("server-1"))
        cluster.machine("server-1").disk.remove(SERVER_DATABASE)
        cluster.inject(StartAgent("server-1"))
        restore(cluster, archive)
        assert len(running_ids(cluster)) == 1


def test_a_damaged_archive_is_refused_and_changes_nothing(cluster):
    cluster.start()
    archive = save(cluster)
    for damaged in (b"", b"{}", archive[:-9], archive[:40] + b"xx" + archive[42:]):
        reply = cluster.request("PUT", ROUTE, body=damaged)
        assert (reply.status, b"cannot read the snapshot" in reply.body) == (400, True)
    assert len(running_ids(cluster)) == 1
