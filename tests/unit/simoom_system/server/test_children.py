import asyncio
import json

import pytest

from simoom.targets.sim.world import EPOCH
from simoom_faults.agent import KillAgent, StartAgent
from simoom_faults.clock import ShiftClock
from support.bench import api_job
from support.reference_cluster import ReferenceCluster, having

PARAMETERIZED = {"ParameterizedJob": {"MetaOptional": ["size"]}}


def periodic(**settings):
    return {"Periodic": {"Spec": "*/20 * * * * * *", **settings}}


def submit(cluster, job, runs_for=1, kind="batch"):
    return cluster.submit(kind, script=json.dumps({"runs_for": runs_for}), job=job)


def children(cluster, parent="web"):
    return having(cluster.get("jobs"), ParentID=parent)


def launch_times(cluster):
    return [int(each["ID"].removeprefix("web/periodic-")) - EPOCH for each in children(cluster)]


def sleep_until(cluster, moment):
    cluster.sleep(moment - cluster.now())


def test_a_periodic_job_runs_only_through_its_children_until_it_is_stopped():
    with ReferenceCluster() as cluster:
        assert submit(cluster, periodic())["EvalID"] == ""
        sleep_until(cluster, 65)
        assert launch_times(cluster) == [20, 40, 60]
        assert [each["JobID"] for each in cluster.allocs(ClientStatus="complete")] == [
            each["ID"] for each in children(cluster)
        ]
        assert cluster.get("job/web/summary")["Children"] == {"Pending": 0, "Running": 0, "Dead": 3}
        assert len(cluster.get(f"job/{children(cluster)[0]['ID']}/allocations")) == 1
        cluster.put("system/gc")
        assert [(each["ID"], each["Status"]) for each in cluster.get("jobs")] == [
            ("web", "running")
        ]
        cluster.succeed("DELETE", "job/web")
        cluster.sleep(60)
        assert [(each["ID"], each["Status"]) for each in cluster.get("jobs")] == [("web", "dead")]


def test_a_disabled_job_owes_nothing_for_the_time_that_it_was_so():
    with ReferenceCluster() as cluster:
        submit(cluster, periodic(Enabled=False))
        sleep_until(cluster, 50)
        assert cluster.call("PUT", "job/web/periodic/force").status == 400
        submit(cluster, periodic())
        sleep_until(cluster, 65)
        assert launch_times(cluster) == [60]


def test_prohibit_overlap_skips_a_launch_but_not_a_forced_one():
    with ReferenceCluster() as cluster:
        submit(cluster, periodic(ProhibitOverlap=True), runs_for=30)
        sleep_until(cluster, 65)
        cluster.put("job/web/periodic/force")
        assert launch_times(cluster) == [20, 60, 65]


@pytest.mark.parametrize(("runs_for", "expected"), [(1, [20, 70, 80]), (100, [20])])
def test_a_restarted_server_makes_up_for_one_launch_unless_it_would_overlap(runs_for, expected):
    with ReferenceCluster() as cluster:
        submit(cluster, periodic(ProhibitOverlap=True), runs_for)
        sleep_until(cluster, 30)
        cluster.inject(KillAgent("server-1"))
        sleep_until(cluster, 70)
        cluster.inject(StartAgent("server-1"))
        sleep_until(cluster, 85)
        assert launch_times(cluster) == expected


def test_a_new_leader_carries_the_schedule_on():
    with ReferenceCluster(servers=3) as cluster:
        submit(cluster, periodic())
        sleep_until(cluster, 20.5)
        cluster.inject(KillAgent(cluster.leader))
        sleep_until(cluster, 45)
        assert launch_times(cluster) == [20, 40]


def test_a_clock_that_jumps_ahead_gives_one_launch():
    with ReferenceCluster() as cluster:
        submit(cluster, periodic(Spec="*/10 * * * *"))
        cluster.inject(ShiftClock("server-1", by=3600))
        cluster.sleep(60)
        [moment] = launch_times(cluster)
        assert 3600 < moment < 3610


def test_a_clock_that_jumps_back_repeats_no_launch_even_a_collected_one():
    with ReferenceCluster() as cluster:
        submit(cluster, periodic())
        sleep_until(cluster, 45)
        cluster.put("system/gc")
        cluster.inject(ShiftClock("server-1", by=-80))
        sleep_until(cluster, 145)
        assert launch_times(cluster) == [-20, 0, 60]


def test_a_sysbatch_launch_that_is_over_stays_so_when_a_node_becomes_eligible():
    with ReferenceCluster() as cluster:
        eligibility = f"node/{cluster.node('client-2')['ID']}/eligibility"
        cluster.put(eligibility, {"Eligibility": "ineligible"})
        submit(cluster, periodic(), kind="sysbatch")
        sleep_until(cluster, 25)
        cluster.put(eligibility, {"Eligibility": "eligible"})
        cluster.sleep(5)
        assert [each["NodeName"] for each in cluster.allocs()] == ["client-1"]


def test_each_dispatch_is_a_child_with_its_own_meta():
    with ReferenceCluster() as cluster:
        submit(cluster, PARAMETERIZED)
        first = cluster.put("job/web/dispatch", {"Meta": {"size": "9"}})["DispatchedJobID"]
        cluster.put("job/web/dispatch", {})
        cluster.sleep(5)
        assert first.startswith(f"web/dispatch-{EPOCH + 2:.0f}-")
        assert cluster.get(f"job/{first}")["Meta"] == {"size": "9"}
        assert len(children(cluster)) == len(cluster.allocs(ClientStatus="complete")) == 2
        refusal = cluster.call("PUT", "job/web/dispatch", {"Meta": {"colour": "red"}})
        assert (refusal.status, b"unpermitted" in refusal.body) == (400, True)
        assert cluster.call("PUT", f"job/{first}/dispatch", {}).status == 400


def test_one_token_gives_one_child_at_once_through_every_server_and_under_the_next_leader():
    async def everywhere(servers):
        query = {"idempotency_token": ["t"]}
        apis = map(cluster.target.api, servers * 2)
        calls = (api.request("PUT", "/v1/job/web/dispatch", query, b"{}") for api in apis)
        return {json.loads(reply.body)["DispatchedJobID"] for reply in await asyncio.gather(*calls)}

    with ReferenceCluster(servers=3) as cluster:
        submit(cluster, PARAMETERIZED)
        leader, followers = cluster.leader, cluster.followers
        named = cluster.run(everywhere([leader, *followers]))
        cluster.inject(KillAgent(leader))
        cluster.sleep(5)
        named |= cluster.run(everywhere(followers))
        [child] = children(cluster)
        assert named == {child["ID"]}


def test_a_job_that_is_both_keeps_its_schedule_once_dispatched():
    with ReferenceCluster() as cluster:
        submit(cluster, PARAMETERIZED | periodic())
        sleep_until(cluster, 25)
        dispatched = cluster.put("job/web/dispatch", {})["DispatchedJobID"]
        sleep_until(cluster, 45)
        assert [each["JobID"] for each in cluster.allocs()] == [
            f"{dispatched}/periodic-{EPOCH + 40:.0f}"
        ]


def test_only_batch_work_can_have_children_and_only_from_its_first_version():
    with ReferenceCluster() as cluster:
        assert cluster.call("PUT", "jobs", {"Job": api_job(job=periodic())}).status == 400
        submit(cluster, {})
        refusal = cluster.call("PUT", "jobs", {"Job": api_job("batch", job=periodic())})
        assert (refusal.status, b"'periodic batch'" in refusal.body) == (400, True)
