import pytest

from simoom_faults.agent import KillAgent, Pause, StartAgent
from simoom_faults.disk import FillDisk
from simoom_system.model.base import SECOND
from support.reference_cluster import ReferenceCluster

QUICK = {"HealthyDeadline": 20 * SECOND, "ProgressDeadline": 30 * SECOND}
NO_RESTARTS = {"Attempts": 0}


def versions(cluster):
    return sorted(each["JobVersion"] for each in cluster.allocs(ClientStatus="running"))


def deployment(cluster):
    return cluster.get("job/web/deployment")


def pause(cluster, *, paused):
    cluster.put(f"deployment/pause/{deployment(cluster)['ID']}", {"Pause": paused})


def restart(cluster, alloc, body=None, **options):
    return cluster.call("PUT", f"client/allocation/{alloc['ID']}/restart", body or {}, **options)


def main_task(cluster):
    [alloc] = cluster.allocs()
    return alloc["TaskStates"]["main"]


@pytest.mark.parametrize("kind", ["service", "batch"])
def test_a_restart_spends_no_attempt_and_is_no_success(kind):
    with ReferenceCluster(servers=3) as cluster:
        [alloc] = cluster.start(kind, RestartPolicy=NO_RESTARTS)
        for body in ({}, {"TaskName": "main"}):
            [before] = cluster.running()
            assert restart(cluster, alloc, body, via=cluster.followers[0]).status == 200
            cluster.sleep(1)
            [after] = cluster.running()
            assert after.run != before.run
        task = main_task(cluster)
        assert (task["State"], task["Restarts"]) == ("running", 2)
        types = [event["Type"] for event in task["Events"][-4:]]
        assert types == ["Restart Signaled", "Terminated", "Restarting", "Started"]


def test_a_restart_that_its_agent_began_is_finished_by_the_next():
    with ReferenceCluster(clients=1) as cluster:
        [alloc] = cluster.start("batch", script='{"ignores_stop": true}', RestartPolicy=NO_RESTARTS)
        assert restart(cluster, alloc).status == 200
        cluster.inject(KillAgent("client-1"))
        cluster.inject(StartAgent("client-1"))
        cluster.sleep(10)
        assert (main_task(cluster)["State"], main_task(cluster)["Restarts"]) == ("running", 1)


def test_a_restart_that_cannot_be_made_is_refused_and_the_task_runs_on():
    with ReferenceCluster(clients=1) as cluster:
        [alloc] = cluster.start()
        before = cluster.running()
        assert restart(cluster, alloc, {"TaskName": "other"}).status == 404
        cluster.inject(FillDisk("client-1"))
        assert restart(cluster, alloc).body == b"the disk is full"
        cluster.inject(Pause("client-1"))
        assert b"no reply" in restart(cluster, alloc).body
        assert cluster.running() == before


def test_scaling_makes_a_version_but_not_during_a_deployment():
    with ReferenceCluster() as cluster:
        cluster.start()
        [first] = cluster.running()
        request = {"Count": 3, "Target": {"Group": "app"}}
        cluster.put("job/web/scale", request)
        cluster.sleep(1)
        assert b"active deployment" in cluster.call("PUT", "job/web/scale", request).body
        cluster.sleep(12)
        assert (versions(cluster), first in cluster.running()) == ([1, 1, 1], True)
        assert cluster.get("job/web/scale")["TaskGroups"]["app"]["Healthy"] == 3
        for bad in ({"Count": -1}, {"Target": {"Group": "other"}}):
            assert cluster.call("PUT", "job/web/scale", request | bad).status == 400


def test_a_revert_brings_an_old_version_back_as_a_new_one_even_after_gc():
    with ReferenceCluster() as cluster:
        cluster.start(env={"V": "0"})
        cluster.start(env={"V": "1"})
        cluster.put("system/gc")
        assert cluster.call("PUT", "job/web/revert", {"JobVersion": 1}).status == 400
        assert cluster.call("PUT", "job/web/revert", {"JobVersion": 7}).status == 404
        cluster.put("job/web/revert", {"JobVersion": 0})
        cluster.sleep(12)
        assert versions(cluster) == [2]
        stored = cluster.get("job/web/versions")["Versions"]
        assert [each["TaskGroups"][0]["Tasks"][0]["Env"]["V"] for each in stored] == list("010")


@pytest.mark.parametrize(("kind", "count"), [("service", 3), ("system", 1)])
def test_a_paused_deployment_neither_goes_on_nor_fails_and_gets_its_time_back(kind, count):
    with ReferenceCluster(clients=3) as cluster:
        cluster.start(kind, Count=count, Update=QUICK)
        cluster.submit(kind, env={"V": "2"}, Count=count, Update=QUICK)
        cluster.sleep(2)
        pause(cluster, paused=True)
        cluster.sleep(100)
        assert (deployment(cluster)["Status"], versions(cluster)) == ("paused", [0, 0, 1])
        pause(cluster, paused=False)
        cluster.sleep(25)
        assert (deployment(cluster)["Status"], versions(cluster)) == ("successful", [1, 1, 1])


def test_a_newer_version_cancels_a_paused_deployment():
    with ReferenceCluster() as cluster:
        cluster.submit()
        cluster.sleep(1)
        pause(cluster, paused=True)
        cluster.start(env={"V": "2"})
        statuses = [each["Status"] for each in cluster.get("job/web/deployments")]
        assert statuses == ["successful", "cancelled"]


@pytest.mark.parametrize(("reverts", "expected"), [(True, [2, 2]), (False, [0, 1])])
def test_failing_a_deployment_reverts_it_only_under_auto_revert(reverts, expected):
    with ReferenceCluster() as cluster:
        settings = {"Count": 2, "Update": {"AutoRevert": reverts}}
        cluster.start(**settings)
        cluster.submit(env={"V": "2"}, **settings)
        cluster.sleep(2)
        fail = f"deployment/fail/{deployment(cluster)['ID']}"
        assert cluster.put(fail)["RevertedJobVersion"] == (0 if reverts else None)
        cluster.sleep(40)
        assert versions(cluster) == expected
        assert cluster.call("PUT", fail).status == 400


def test_batch_work_stopped_with_reschedule_keeps_to_its_policy():
    with ReferenceCluster() as cluster:
        [first] = cluster.start("batch")
        cluster.succeed("PUT", f"allocation/{first['ID']}/stop", reschedule="true")
        cluster.sleep(3)
        assert cluster.running() == []
        cluster.sleep(3)
        [second] = cluster.allocs(ClientStatus="running")
        assert [each["PrevAllocID"] for each in second["RescheduleTracker"]["Events"]] == [
            first["ID"]
        ]
        cluster.succeed("PUT", f"allocation/{second['ID']}/stop", reschedule="true")
        cluster.put("job/web/evaluate")
        cluster.sleep(60)
        assert (cluster.running(), cluster.get("job/web")["Status"]) == ([], "dead")
