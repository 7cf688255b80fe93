"""What a new leader rebuilds, how calls find it, and how agents do."""

import json

import pytest

from simoom_faults.agent import KillAgent, Pause, RestartAgent, StartAgent
from simoom_faults.network import Latency, Partition
from simoom_faults.power import PowerOff
from simoom_system.model.base import SECOND
from support.bench import LOST_AFTER, api_job
from support.reference_cluster import ReferenceCluster

WEB = {"Job": api_job(Count=0)}


@pytest.fixture
def cluster():
    with ReferenceCluster(servers=3) as cluster:
        yield cluster


def change_leader(cluster):
    old = cluster.leader
    cluster.inject(KillAgent(old))
    cluster.sleep(3)
    cluster.inject(StartAgent(old))
    assert cluster.leader not in (old, None)


def sleep_until(cluster, moment):
    cluster.sleep(moment - cluster.now())


def node_indexes(cluster):
    return [(node["Status"], node["ModifyIndex"]) for node in cluster.get("nodes")]


def test_a_follower_forwards_writes_reads_and_refusals(cluster):
    via = cluster.followers[0]
    cluster.succeed("PUT", "jobs", WEB, via=via)
    assert cluster.get("job/web", via=via)["ID"] == "web"
    assert cluster.call("GET", "job/none", via=via).status == 404
    assert cluster.call("PUT", "jobs", {}, via=via).status == 400
    assert cluster.get("status/leader", via=via) == f"{cluster.leader}:4647"
    assert cluster.get("status/peers", via=via) == [f"server-{n}:4647" for n in (1, 2, 3)]


def test_a_forwarded_blocking_query_waits_as_long_as_it_was_asked_to(cluster):
    via, began = cluster.followers[0], cluster.now()
    index = cluster.call("GET", "jobs", via=via).index
    assert cluster.get("jobs", via=via, index=index, wait="2m") == []
    assert cluster.now() - began == pytest.approx(120, abs=0.1)


def test_a_call_is_held_through_an_election(cluster):
    via = cluster.followers[0]
    cluster.inject(KillAgent(cluster.leader))
    cluster.succeed("PUT", "jobs", WEB, via=via)


def test_a_forwarded_write_that_gets_no_reply_is_not_said_to_have_had_no_leader(cluster):
    via = cluster.followers[0]
    cluster.inject(Partition(cluster.leader, from_=(via,), opened_by="peer"))
    reply = cluster.call("PUT", "jobs", WEB, via=via)
    assert reply.status == 500 and reply.body.startswith(b"rpc error")


def test_a_restarted_follower_streams_what_was_committed_before(cluster):
    via = cluster.followers[0]
    index = cluster.put("jobs", WEB)["Index"]
    cluster.sleep(1)
    cluster.inject(RestartAgent(via))
    cluster.sleep(1)

    async def first_index():
        query = {"index": [str(index)]}
        async with cluster.target.api(via).stream("/v1/event/stream", query) as lines:
            return json.loads(await anext(lines)).get("Index")

    assert cluster.run(first_index()) == index


@pytest.mark.parametrize("fault", [KillAgent, PowerOff, Pause, Partition])
@pytest.mark.parametrize("victim", ["server-1", "server-2", "server-3"])
def test_no_node_is_missed_when_any_one_server_fails(fault, victim):
    with ReferenceCluster(servers=3, clients=6) as cluster:
        before = node_indexes(cluster)
        cluster.inject(fault(victim))
        cluster.sleep(45)
        assert node_indexes(cluster) == before


@pytest.mark.parametrize("left", range(1, 6))
def test_a_client_stays_ready_through_the_one_server_of_five_that_it_can_reach(left):
    with ReferenceCluster(servers=5, clients=1) as cluster:
        before = node_indexes(cluster)
        others = tuple(f"server-{number}" for number in range(1, 6) if number != left)
        cluster.inject(Partition("client-1", from_=others))
        cluster.inject(Latency("client-1", 0.25))
        cluster.sleep(30)
        assert node_indexes(cluster) == before


def test_a_client_keeps_to_a_slow_server_if_it_reaches_no_other(cluster):
    cluster.inject(Partition("client-1", from_=("server-1", "server-2")))
    cluster.inject(Latency("client-1", 0.8))
    cluster.sleep(30)
    before, links = node_indexes(cluster), cluster.machine("client-1").links
    dialled = [len(link.ends) for link in links[:2]]
    [alloc] = cluster.start(
        job={"Constraints": [{"LTarget": "${node.unique.name}", "RTarget": "client-1"}]}
    )
    assert alloc["ClientStatus"] == "running"
    assert node_indexes(cluster) == before
    assert [len(link.ends) for link in links[:2]] == dialled


@pytest.mark.parametrize("victim", ["server-1", "server-2", "server-3"])
def test_a_long_ttl_does_not_leave_an_agent_waiting_on_a_dead_server(victim):
    with ReferenceCluster(servers=3, clients=1, heartbeat=120.0) as cluster:
        cluster.inject(PowerOff(victim))
        cluster.sleep(4)
        cluster.start()
        assert len(cluster.running()) == 1


def test_no_agent_hears_of_what_is_not_committed(cluster):
    cluster.inject(Latency(cluster.leader, 1.0, from_=tuple(cluster.followers)))
    for client in "client-1", "client-2":
        cluster.inject(Partition(client, from_=tuple(cluster.followers)))
    cluster.sleep(20)
    before = node_indexes(cluster)
    cluster.submit()  # The job has taken one round trip, and its alloc needs another.
    cluster.sleep(1.9)
    assert cluster.running() == []
    cluster.sleep(2.5)
    assert len(cluster.running()) == 1
    assert node_indexes(cluster) == before


def test_a_leader_that_nobody_can_call_gives_way_before_it_misses_a_node(cluster):
    old, before = cluster.leader, node_indexes(cluster)
    cluster.inject(Partition(old, only="rpc", opened_by="peer"))
    cluster.sleep(45)
    assert cluster.leader != old
    assert node_indexes(cluster) == before


def test_a_new_leader_gives_a_silent_node_the_failover_ttl(cluster):
    cluster.inject(PowerOff("client-1"))
    change_leader(cluster)
    cluster.sleep(27)
    assert cluster.node("client-1")["Status"] == "ready"
    cluster.sleep(3)
    assert cluster.node("client-1")["Status"] == "down"


def test_a_deposed_leader_leaves_no_timer_running(cluster):
    old = cluster.leader
    [alloc] = cluster.start(Disconnect=LOST_AFTER)
    cluster.inject(PowerOff(alloc["NodeName"]))
    cluster.sleep(5)
    cluster.put(f"node/{alloc['NodeID']}/drain", {"DrainSpec": {"Deadline": 600 * SECOND}})
    cluster.submit(Disconnect=LOST_AFTER, env={"V": "2"})
    cluster.sleep(1)
    cluster.inject(Partition(old))
    cluster.sleep(3)
    timers, loop = cluster.target.world.kernel.timers, cluster.machine(old).host.loop
    assert [timer for *_, timer in timers if timer.loop is loop and timer.waiting] == []


def test_lost_after_runs_on_under_a_new_leader(cluster):
    [alloc] = cluster.start(Disconnect=LOST_AFTER)
    cluster.inject(PowerOff(alloc["NodeName"]))
    cut_at = cluster.now()
    cluster.sleep(300)
    change_leader(cluster)
    sleep_until(cluster, cut_at + 600)
    assert cluster.allocs(ID=alloc["ID"], ClientStatus="unknown")
    cluster.sleep(10)
    assert cluster.allocs(ID=alloc["ID"], ClientStatus="lost")


def test_a_new_leader_unblocks_an_eval_when_room_comes(cluster):
    nodes = [f"node/{node['ID']}/eligibility" for node in cluster.get("nodes")]
    for node in nodes:
        cluster.put(node, {"Eligibility": "ineligible"})
    assert cluster.start() == []
    change_leader(cluster)
    cluster.put(nodes[0], {"Eligibility": "eligible"})
    cluster.sleep(5)
    assert len(cluster.running()) == 1


def test_a_new_leader_keeps_a_progress_deadline(cluster):
    began = cluster.now()
    update = {"MinHealthyTime": 50 * SECOND, "HealthyDeadline": 55 * SECOND}
    [alloc] = cluster.start(Update=update | {"ProgressDeadline": 60 * SECOND})
    for node in cluster.get("nodes"):
        cluster.inject(Pause(node["Name"]))
    cluster.sleep(10)
    change_leader(cluster)
    sleep_until(cluster, began + 59)
    assert cluster.get(f"deployment/{alloc['DeploymentID']}")["Status"] == "running"
    cluster.sleep(2)
    assert cluster.get(f"deployment/{alloc['DeploymentID']}")["Status"] == "failed"


def test_a_new_leader_keeps_a_drains_deadline_and_collects(cluster):
    [alloc] = cluster.start("batch")
    began = cluster.now()
    cluster.put(f"node/{alloc['NodeID']}/drain", {"DrainSpec": {"Deadline": 60 * SECOND}})
    change_leader(cluster)
    sleep_until(cluster, began + 59)
    assert len(cluster.running()) == 1
    cluster.sleep(2)
    assert cluster.running() == []
    for node in cluster.get("nodes"):
        cluster.inject(PowerOff(node["Name"]))
    cluster.sleep(5 * 3600)
    assert cluster.get("jobs") == []


@pytest.mark.parametrize("skip", range(0, 16, 2))
def test_an_update_and_a_drain_finish_whichever_write_the_leader_dies_after(skip):
    with ReferenceCluster(servers=3, clients=3) as cluster:
        old, settings = cluster.leader, {"Count": 3, "Update": {"Canary": 1, "AutoPromote": True}}
        cluster.start(**settings)
        cluster.submit(env={"V": "2"}, **settings)
        cluster.put(f"node/{cluster.node('client-1')['ID']}/drain", {"DrainSpec": {}})
        cluster.inject(KillAgent(node=old, at="after-state-write", skip=skip))
        cluster.sleep(90)
        assert cluster.leader != old
        assert cluster.get("job/web/deployment")["Status"] == "successful"
        assert cluster.node("client-1")["DrainStrategy"] is None
        wanted = cluster.allocs(DesiredStatus="run", JobVersion=1)
        assert sorted(run.alloc for run in cluster.running()) == sorted(a["ID"] for a in wanted)
        assert sorted(a["Name"] for a in wanted) == [f"web.app[{index}]" for index in range(3)]
