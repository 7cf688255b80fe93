from collections import Counter

from simoom_faults.power import PowerOff
from simoom_system.model.base import SECOND
from support.reference_cluster import ReferenceCluster, having

BIG = {"Resources": {"MemoryMB": 3000}}


def test_work_that_fits_nowhere_leaves_one_blocked_eval_until_room_appears():
    with ReferenceCluster(clients=1) as cluster:
        cluster.start(task=BIG, job={"ID": "first"})
        cluster.submit(task=BIG)
        cluster.put("job/web/evaluate")
        cluster.sleep(60)
        [blocked] = cluster.evals(Status="blocked")
        assert blocked["FailedTGAllocs"]["app"]["NodesExhausted"] == 1
        assert cluster.get("job/web")["Status"] == "pending"
        cluster.succeed("DELETE", "job/first")
        cluster.sleep(2)
        assert [run.job for run in cluster.running()] == ["web"]
        assert cluster.get(f"evaluation/{blocked['ID']}")["Status"] == "complete"
        assert cluster.get("job/first")["Status"] == "dead"


def test_of_the_evals_queued_behind_a_large_jobs_eval_only_the_newest_runs():
    with ReferenceCluster(clients=4) as cluster:
        cluster.submit(Count=400, task={"Resources": {"CPU": 1, "MemoryMB": 10}})
        cluster.sleep(0.005)
        queued = [cluster.put("job/web/evaluate")["EvalID"] for _ in range(3)]
        cluster.sleep(0.1)
        statuses = [cluster.get(f"evaluation/{each}")["Status"] for each in queued]
        assert statuses == ["canceled", "canceled", "complete"]


def evals_after_a_power_cut(defects):
    with ReferenceCluster(defects=defects) as cluster:
        [alloc] = cluster.start(Disconnect={"StopOnClientAfter": 10 * SECOND})
        cluster.inject(PowerOff(node=alloc["NodeName"]))
        cluster.sleep(45)
        return cluster.evals(), len(cluster.running())


def followups_by_parent(evals):
    return Counter(each["PreviousEval"] for each in evals if each["WaitUntil"])


def has_delayed_parent(evals):
    return any(each["WaitUntil"] for each in evals if each["ID"] in followups_by_parent(evals))


def test_stop_on_client_after_takes_one_delayed_eval():
    evals, running = evals_after_a_power_cut([])
    assert (list(followups_by_parent(evals).values()), running) == ([1], 1)


def test_a_plan_that_is_refused_five_times_fails_its_eval():
    evals, running = evals_after_a_power_cut(["lost-later-as-inplace"])
    [failed] = having(evals, Status="failed")
    assert (followups_by_parent(evals), running) == ({failed["ID"]: 5}, 0)
    assert having(evals, Status="blocked", TriggeredBy="max-plan-attempts")
    assert not has_delayed_parent(evals)


def test_with_both_eval_defects_delayed_evals_breed():
    evals, _ = evals_after_a_power_cut(["lost-later-as-inplace", "delayed-eval-spawns-delayed"])
    assert has_delayed_parent(evals)
