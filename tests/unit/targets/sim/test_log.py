"""The ideal log, seen through the reference servers that share it."""

import asyncio
import json

import pytest

from simoom.errors import Unsupported
from simoom.history.records import LeaderChanged
from simoom_faults.agent import KillAgent, Pause, Resume, StartAgent
from simoom_faults.disk import CorruptState, FillDisk, FreeDisk, SaveState, Wipe
from simoom_faults.network import Heal, Latency, Partition, Throttle
from simoom_faults.power import PowerOff
from support.bench import api_job
from support.reference_cluster import ReferenceCluster

LISTS = ("nodes", "jobs", "allocations", "evaluations", "deployments")
WEB = {"Job": api_job(Count=0)}


@pytest.fixture
def cluster():
    with ReferenceCluster(servers=3) as cluster:
        yield cluster


def holdings(cluster, server):
    return [cluster.get(each, via=server, stale="true") for each in LISTS]


def has_web(cluster, server):
    return cluster.call("GET", "job/web", via=server, stale="true").status == 200


def agree(cluster):
    wanted = holdings(cluster, cluster.leader)
    return all(holdings(cluster, each) == wanted for each in cluster.followers)


def leaders(cluster):
    return [change.leader for change in cluster.recorded(LeaderChanged)]


def seconds_to_submit(cluster):
    began = cluster.now()
    cluster.put("jobs", WEB)
    return cluster.now() - began


def test_the_seed_decides_who_leads():
    def first_leader(seed):
        with ReferenceCluster(servers=3, clients=0, seed=seed) as cluster:
            return cluster.leader

    chosen = list(map(first_leader, range(12)))
    assert set(chosen) == {"server-1", "server-2", "server-3"}
    assert list(map(first_leader, range(12))) == chosen


def test_a_lone_server_leaves_no_record_of_leading():
    with ReferenceCluster() as cluster:
        assert leaders(cluster) == []
        assert cluster.get("status/leader") == "server-1:4647"


@pytest.mark.parametrize("fault", [KillAgent, PowerOff, Pause, Partition, FillDisk])
def test_another_server_leads_within_four_seconds(cluster, fault):
    old = cluster.leader
    cluster.inject(fault(old))
    cluster.sleep(4)
    assert leaders(cluster) == [old, None, cluster.leader]
    assert cluster.leader not in (old, None)
    assert cluster.recorded(LeaderChanged)[-1].term == 2
    cluster.put("jobs", WEB)


@pytest.mark.parametrize("fault", [Pause, Partition])
def test_a_moment_without_a_majority_deposes_nobody(cluster, fault):
    old = cluster.leader
    cluster.inject(fault(old))
    cluster.sleep(0.4)
    cluster.inject(fault(old).undo())
    cluster.sleep(10)
    assert leaders(cluster) == [old]


def test_only_rpc_links_carry_the_log(cluster):
    old = cluster.leader
    cluster.inject(Partition(old, only="gossip"))
    cluster.sleep(10)
    assert leaders(cluster) == [old]


def test_a_follower_that_is_cut_off_is_stale_until_the_heal(cluster):
    near, far = cluster.followers
    cluster.inject(Partition(far))
    cluster.start()
    assert has_web(cluster, near) and not has_web(cluster, far)
    assert cluster.get("status/leader", via=far) == ""
    cluster.inject(Heal())
    cluster.sleep(0.1)
    assert agree(cluster) and len(leaders(cluster)) == 1


@pytest.mark.parametrize("seed", range(6))
def test_a_stale_follower_is_never_elected(seed):
    with ReferenceCluster(servers=3, clients=0, seed=seed) as cluster:
        near, far = cluster.followers
        cluster.inject(Partition(far))
        cluster.put("jobs", WEB)
        cluster.inject(KillAgent(cluster.leader))
        cluster.inject(Heal())
        cluster.sleep(4)
        assert cluster.leader == near and has_web(cluster, far)


def test_a_leader_that_is_cut_off_commits_nothing_and_shows_nothing_uncommitted(cluster):
    old = cluster.leader
    cluster.inject(Partition(old))
    writing = cluster.target.world.loop.create_task(
        cluster.target.api(old).request("PUT", "/v1/jobs", body=json.dumps(WEB).encode())
    )
    cluster.sleep(0.4)
    assert not writing.done() and not has_web(cluster, old)
    cluster.sleep(4)
    assert (writing.result().status, writing.result().body) == (
        500,
        b"leadership lost while committing log",
    )
    cluster.inject(Heal())
    cluster.sleep(1)
    assert agree(cluster) and not has_web(cluster, old)


def test_a_deposed_leader_finds_out_late(cluster):
    old = cluster.leader
    cluster.inject(Partition(old))
    while cluster.leader == old:
        cluster.sleep(0.01)
    assert cluster.get("status/leader", via=old) == f"{old}:4647"
    cluster.sleep(2)
    assert cluster.get("status/leader", via=old) == ""


def test_what_a_frozen_leader_decides_as_it_wakes_comes_to_nothing(cluster):
    old = cluster.leader
    cluster.inject(Pause(old))
    writing = cluster.target.world.loop.create_task(
        cluster.target.api(old).request("PUT", "/v1/jobs", body=json.dumps(WEB).encode())
    )
    cluster.sleep(60)
    cluster.inject(Resume(old))
    cluster.sleep(1)
    assert writing.result().status == 500
    assert agree(cluster) and not has_web(cluster, old)


@pytest.mark.parametrize(("dies_after", "happened"), [(0.5, False), (1.5, True)])
def test_a_write_whose_reply_is_lost_stands_if_it_reached_a_majority(cluster, dies_after, happened):
    old = cluster.leader
    cluster.inject(Latency(old, 1.0, from_=tuple(cluster.followers)))

    async def write_and_die():
        body = json.dumps(WEB).encode()
        writing = asyncio.create_task(cluster.target.api(old).request("PUT", "/v1/jobs", body=body))
        await asyncio.sleep(dies_after)
        await KillAgent(old).inject(cluster.target)
        await writing

    with pytest.raises(ConnectionError):
        cluster.run(write_and_die())
    cluster.sleep(4)
    assert has_web(cluster, cluster.leader) == happened


def test_a_write_takes_the_round_trip_to_the_nearest_majority(cluster):
    near, far = cluster.followers
    cluster.inject(Latency(far, 2.0, from_=(cluster.leader,)))
    assert seconds_to_submit(cluster) < 0.05
    cluster.sleep(1)
    assert has_web(cluster, near) and not has_web(cluster, far)
    cluster.inject(Latency(near, 0.2, from_=(cluster.leader,)))
    assert seconds_to_submit(cluster) == pytest.approx(0.4, abs=0.02)


def test_a_throttled_link_slows_a_write_by_its_size(cluster):
    cluster.inject(Throttle(cluster.leader, 1, from_=tuple(cluster.followers)))
    assert 1 < seconds_to_submit(cluster) < 6


@pytest.mark.parametrize("fault", [KillAgent, FillDisk])
@pytest.mark.parametrize("servers", [3, 5])
def test_a_minority_may_fail_and_no_more(servers, fault):
    with ReferenceCluster(servers=servers) as cluster:
        old, (last, *others) = cluster.leader, cluster.followers
        for each in others[: servers // 2]:
            cluster.inject(fault(each))
        cluster.start()
        assert leaders(cluster) == [old]
        cluster.inject(fault(last))
        cluster.sleep(600)
        assert leaders(cluster) == [old, None]
        began = cluster.now()
        refusal = cluster.call("DELETE", "job/web", via=old)
        assert (refusal.status, refusal.body) == (500, b"No cluster leader")
        assert cluster.now() - began == pytest.approx(5, abs=0.3)
        cluster.inject(FreeDisk(last) if fault is FillDisk else StartAgent(last))
        cluster.sleep(40)
        assert [alloc["ClientStatus"] for alloc in cluster.allocs()] == ["running"]


@pytest.mark.parametrize(
    "how", ["wipe", "truncate", "zero-page", "flip-bit", "garbage", "delete", "rollback"]
)
def test_a_damaged_follower_catches_up(cluster, how):
    victim = cluster.followers[0]
    cluster.inject(SaveState(victim))
    cluster.start(Count=2)
    cluster.inject(KillAgent(victim))
    cluster.inject(Wipe(victim, "data-dir") if how == "wipe" else CorruptState(victim, how))
    cluster.inject(StartAgent(victim))
    cluster.sleep(1)
    assert f"{victim} starts at index 1\n" in cluster.log(victim).rpartition("== started")[2]
    assert agree(cluster)


def test_the_log_does_not_outlive_every_copy_of_it(cluster):
    servers = [cluster.leader, *cluster.followers]
    for server in servers:
        cluster.inject(KillAgent(server))
        cluster.inject(Wipe(server, "data-dir"))
    for server in servers:
        cluster.inject(StartAgent(server))
    with pytest.raises(Unsupported, match="all lost their state"):
        cluster.sleep(5)


def test_a_follower_that_was_only_restarted_keeps_what_it_had(cluster):
    victim = cluster.followers[0]
    cluster.start()
    cluster.inject(KillAgent(victim))
    cluster.inject(Partition(victim))
    cluster.inject(StartAgent(victim))
    cluster.sleep(1)
    assert agree(cluster)


def test_a_wiped_server_with_a_full_disk_waits_for_room(cluster):
    victim = cluster.followers[0]
    for fault in KillAgent(victim), Wipe(victim, "data-dir"), FillDisk(victim), StartAgent(victim):
        cluster.inject(fault)
    cluster.start()
    cluster.inject(FreeDisk(victim))
    cluster.sleep(1)
    assert agree(cluster)
