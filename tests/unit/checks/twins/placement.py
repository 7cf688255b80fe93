from simoom.history.policy import Constraint, GroupPolicy, TaskPolicy
from simoom.history.records import AgentSettings
from support.histories import MAIN, Tale, rules
from unit.checks.twins.registry import running, twins


def _placed(job, **offer):
    tale = Tale()
    tale.offer("client-1", **offer)
    tale.job(**job)
    tale.launch("client-1")
    return tale


def _sized(**size):
    return (TaskPolicy(name="main", **size),)


@twins(rules.NODE_IS_OPEN, right="ready", wrong=["initializing", "disconnected", "down"])
def an_alloc_is_placed_on_a_node_that_is(status):
    tale = Tale()
    tale.job()
    tale.node("client-1", status)
    tale.place("client-1")
    return tale


@twins(rules.NODE_IS_OPEN, right="before", wrong="after")
def an_alloc_is_placed_in_the_instant_of_a_cordon_and(when):
    tale = Tale()
    tale.job()
    tale.step("cordon", node="client-1")
    tale.node("client-1", "ready", eligible=when == "before")
    tale.launch("client-1")
    tale.node("client-1", "ready", eligible=False)
    return tale


@twins(rules.NODE_SUITS, right=["east-1", "east-*", "*"], wrong=["west", "east", "east-?"])
def a_job_runs_in_east_1_and_names_the_datacenter(name):
    return _placed({"datacenters": (name,)}, attributes={"node.datacenter": "east-1"})


@twins(rules.NODE_SUITS, right=["storage", "all"], wrong="default")
def a_job_runs_in_the_pool_storage_and_names(pool):
    return _placed({"pool": pool}, attributes={"node.pool": "storage"})


@twins(rules.NODE_SUITS, right="pgdata", wrong="logs")
def a_job_that_needs_pgdata_runs_beside_the_volume(name):
    return _placed({"host_volumes": ("pgdata",)}, volumes=(name,))


@twins(
    rules.NODE_SUITS,
    right=["= a,b", "!= a", "regexp ^a", "set_contains b", "set_contains_any b,c", "is_set "],
    wrong=["= a", "!= a,b", "regexp ^b", "set_contains b,c", "set_contains_any c", "is_not_set "],
)
def a_node_tagged_a_and_b_runs_a_job_whose_tags_must_be(rule):
    constraint = Constraint("${meta.tags}", *rule.split(" "))
    return _placed({"constraints": (constraint,)}, attributes={"meta.tags": "a,b"})


@twins(rules.NODE_SUITS, right="r1", wrong="r2")
def an_alloc_in_rack_r1_is_updated_in_place_to_a_version_for(rack):
    tale = Tale()
    tale.offer("client-1", {"meta.rack": "r1"})
    tale.job()
    alloc = tale.launch("client-1")
    tale.at(50).job(constraints=(Constraint("${meta.rack}", "=", rack),))
    tale.says(alloc, version=1)
    return tale


@twins(rules.NODE_SUITS, right="client-2", wrong="client-1")
def under_distinct_hosts_the_second_alloc_goes_to(node):
    tale = _placed({"count": 2, "constraints": (Constraint("", "distinct_hosts", "true"),)})
    tale.launch(node, number=1)
    return tale


@twins(rules.NODE_SUITS, right=False, wrong=True)
def two_groups_share_a_node_when_distinct_hosts_is_for_the_whole_job(whole_job):
    apart = (Constraint("", "distinct_hosts", "true", whole_job),)
    db = GroupPolicy(name="db", tasks=(MAIN,), constraints=apart)
    tale = _placed({"constraints": apart, "others": [db]})
    tale.launch("client-1", group="db")
    return tale


@twins(rules.NODE_SUITS, right=[("r2", ""), ("r1", "2")], wrong=[("r1", ""), ("r1", "1")])
def under_distinct_property_a_second_alloc_joins_one_in_r1(rack_and_limit):
    rack, limit = rack_and_limit
    apart = (Constraint("${meta.rack}", "distinct_property", limit),)
    tale = _placed({"count": 2, "constraints": apart}, attributes={"meta.rack": "r1"})
    tale.offer("client-2", {"meta.rack": rack})
    tale.launch("client-2", number=1)
    return tale


@twins(rules.NODE_HAS_ROOM, right=500, wrong=501)
def a_node_that_offers_500_mhz_takes(cpu):
    return _placed({"tasks": _sized(cpu=cpu)}, cpu=500)


@twins(rules.NODE_HAS_ROOM, right=8000, wrong=8001)
def a_node_that_offers_more_than_the_clusters_default_takes_two_allocs_of(memory):
    tale = _placed({"count": 2, "tasks": _sized(memory=memory)}, memory=16000)
    tale.launch("client-1", number=1)
    return tale


@twins(rules.NODE_HAS_ROOM, right=["prestart", "poststop"], wrong=["poststart", None])
def two_tasks_that_each_fill_the_node_are_main_and(hook):
    tasks = (*_sized(memory=4000), TaskPolicy(name="other", hook=hook, memory=4000))
    return _placed({"tasks": tasks})


@twins(rules.NODE_HAS_ROOM, right=81, wrong=80)
def beside_port_80_another_job_takes(port):
    tale = _placed({"static_ports": (80,)})
    tale.job("other", static_ports=(port,))
    tale.launch("client-1", job="other")
    return tale


@twins(rules.NODE_HAS_ROOM, right=["complete", "failed"], wrong=["running", "unknown"])
def a_node_is_filled_again_beside_an_alloc_that_is(status):
    tale = Tale()
    tale.job(count=2, tasks=_sized(memory=4000))
    tale.says(tale.place("client-1"), status)
    tale.place("client-1", number=1)
    return tale


def evicted(victims=1, memory=2000, priority=80, kind="system", node="client-1", **settings):
    """Two allocs of priority 50 take 3000 of a node's 4096 MB, and then another job comes."""
    tale = Tale(settings=AgentSettings(**settings))
    tale.offer("client-1")
    tale.job(count=2, priority=50, tasks=_sized(memory=1500))
    allocs = [tale.launch("client-1", number=number) for number in range(2)]
    tale.at(50).job("vip", kind, priority=priority, tasks=_sized(memory=memory))
    with tale.one_write():
        for alloc in allocs[:victims]:
            tale.says(alloc, desired="evict")
        tale.place(node, job="vip")
    for alloc in allocs[:victims]:
        tale.end(alloc, "stopped", 0)
        tale.says(alloc, "complete")
    return tale


@twins(rules.EVICTION_IS_FOR_ROOM, right=[80, 60], wrong=[59, 50, 20])
def an_alloc_of_priority_50_is_evicted_for(priority):
    return evicted(priority=priority)


@twins(rules.EVICTION_IS_FOR_ROOM, right=1097, wrong=1096)
def with_1096_mb_free_an_alloc_is_evicted_for(memory):
    return evicted(memory=memory)


@twins(rules.EVICTION_IS_FOR_ROOM, right="client-1", wrong="client-2")
def an_alloc_on_client_1_is_evicted_for_one_on(node):
    return evicted(node=node)


@twins(rules.EVICTION_IS_FOR_ROOM, right=("system", "service"), wrong=("system",))
def a_service_evicts_when_preempting_is(kinds):
    return evicted(kind="service", preempting=kinds)


@twins(
    rules.EVICTION_IS_FOR_ROOM, right=[{"limits_disk": True}, {"max_allocs_per_node": 2}], wrong={}
)
def an_alloc_is_evicted_with_memory_to_spare_under(settings):
    return evicted(memory=100, **settings)


@twins(rules.EVICTION_IS_FOR_ROOM, right=4000, wrong=2000)
def both_allocs_are_evicted_for(memory):
    return evicted(victims=2, memory=memory)


@twins(rules.NODE_HAS_ROOM, right=2, wrong=1)
def a_node_takes_two_allocs_under_a_max_allocs_per_node_of(most):
    tale = Tale(settings=AgentSettings(max_allocs_per_node=most))
    tale.job(count=2)
    tale.launch("client-1")
    tale.launch("client-1", number=1)
    return tale


@twins(
    rules.NODE_SUITS,
    right=["> 1.1.0", "version >=1.0", "semver <2.0.0"],
    wrong=["< 1.1.0", "version >=2.0", "semver <1.0.0"],
)
def a_node_of_release_1_2_0_runs_a_job_that_asks_for(rule):
    constraint = Constraint("${meta.release}", *rule.split(" "))
    return _placed({"constraints": (constraint,)}, attributes={"meta.release": "1.2.0"})


@twins(rules.PLACEMENT_FILLS_A_VACANCY, right=2, wrong=1)
def a_second_alloc_is_placed_for_an_instant_under_a_count_of(count):
    tale, _ = running(count=count)
    tale.stop(tale.place("client-2", number=1), "complete")
    return tale


@twins(rules.PLACEMENT_FILLS_A_VACANCY, right=51, wrong=200)
def a_job_that_was_stopped_at_50s_gets_an_alloc_at(moment):
    tale, alloc = running()
    tale.stop_job()
    tale.wind_up(alloc)
    tale.at(moment).place("client-1", version=0)
    return tale


@twins(rules.PLACEMENT_FILLS_A_VACANCY, right="client-2", wrong="client-1")
def a_system_job_on_client_1_gets_an_alloc_of_another_name_on(node):
    tale, _ = running(kind="system")
    tale.launch(node, number=1)
    return tale


@twins(rules.PLACEMENT_FILLS_A_VACANCY, right=1, wrong=0)
def long_after_version_1_has_come_an_alloc_is_placed_at_version(version):
    tale, alloc = running()
    tale.job(fingerprint="new")
    tale.at(100).swap(alloc, version=version)
    return tale


@twins(
    rules.NODE_IS_OPEN,
    right=("1.9.7", 9, 10.1),
    wrong=[(None, 9, 10.1), ("1.9.7", 9, 12), ("1.9.7", 10.05, 10.1)],
)
def a_node_is_cordoned_at_10s_and_on_the_release_an_eval_and_its_plan_come_at(case):
    release, asked, placed = case
    tale = Tale(nomad_version=release)
    tale.job()
    early = tale.at(asked).eval() if asked < 10 else None
    tale.at(10).node("client-1", "ready", eligible=False)
    evaluation = early or tale.at(asked).eval()
    tale.at(placed).place("client-1", eval=evaluation)
    return tale
