from simoom_system.model.base import HOUR, SECOND
from support.reference_cluster import ReferenceCluster


def all_on_client_1(cluster, *jobs):
    spare = f"node/{cluster.node('client-2')['ID']}/eligibility"
    cluster.put(spare, {"Eligibility": "ineligible"})
    for kind, settings in jobs:
        cluster.start(kind, job={"ID": kind}, **settings)
    cluster.put(spare, {"Eligibility": "eligible"})


def drain(cluster, spec, **options):
    cluster.put(f"node/{cluster.node('client-1')['ID']}/drain", {"DrainSpec": spec, **options})


def left(cluster):
    return sorted(run.job for run in cluster.running() if run.node == "client-1")


def test_services_move_one_at_a_time_and_system_allocs_stop_last():
    with ReferenceCluster() as cluster:
        all_on_client_1(cluster, ("service", {"Count": 2}), ("system", {}))
        drain(cluster, {"Deadline": HOUR})
        cluster.sleep(5)
        assert left(cluster) == ["service", "system"]
        cluster.sleep(10)
        assert left(cluster) == []
        node = cluster.node("client-1")
        assert (node["DrainStrategy"], node["SchedulingEligibility"]) == (None, "ineligible")
        assert len(cluster.running()) == 3


def test_batch_work_runs_until_the_deadline_and_is_then_not_replaced():
    with ReferenceCluster() as cluster:
        all_on_client_1(cluster, ("batch", {"script": '{"runs_for": 3600}'}))
        drain(cluster, {"Deadline": 60 * SECOND})
        cluster.sleep(59)
        assert left(cluster) == ["batch"]
        cluster.sleep(60)
        assert cluster.running() == []


def test_a_forced_drain_moves_all_but_the_ignored_at_once():
    with ReferenceCluster() as cluster:
        all_on_client_1(cluster, ("service", {"Count": 3}), ("system", {}))
        drain(cluster, {"Deadline": -1, "IgnoreSystemJobs": True})
        cluster.sleep(2)
        assert left(cluster) == ["system"]


def test_a_cancelled_drain_moves_no_more():
    with ReferenceCluster() as cluster:
        all_on_client_1(cluster, ("service", {"Count": 3}))
        drain(cluster, {"Deadline": 30 * SECOND})
        cluster.sleep(2)
        drain(cluster, None, MarkEligible=True)
        cluster.sleep(60)
        assert left(cluster) == ["service", "service"]
        assert cluster.node("client-1")["SchedulingEligibility"] == "eligible"
