"""Victims, room that an eviction would make, and clients that restart with another description."""

from simoom.history.policy import Constraint, TaskPolicy
from simoom.history.records import AgentSettings, NodeOffer
from support.histories import Tale, rules
from unit.checks.twins.registry import twins


def _sized(memory):
    return (TaskPolicy(name="main", memory=memory),)


def _running(tale, id, priority, memory, node="client-1", **group):
    tale.job(id, priority=priority, tasks=_sized(memory), **group)
    return tale.launch(node, job=id)


def _evict(tale, victim, kind="system", **group):
    tale.at(50).job("vip", kind, priority=80, tasks=_sized(1000), **group)
    evaluation = tale.eval("job-register", job="vip")
    with tale.one_write():
        tale.says(victim, desired="evict")
        tale.place("client-1", job="vip", eval=evaluation)
    return tale


def _describe(tale, node, memory=4096, **meta):
    attributes = {"node.datacenter": "dc1"} | {f"meta.{key}": meta[key] for key in meta}
    tale.node(node, "ready", offer=NodeOffer(cpu=4000, memory=memory, attributes=attributes))


@twins(rules.EVICTION_TAKES_THE_LOWEST, right=[(30, 1000), (20, 500)], wrong=(20, 1000))
def an_alloc_of_priority_30_is_evicted_beside_one_with_a_priority_and_size_of(other):
    tale = Tale()
    tale.offer("client-1")
    _running(tale, "other", *other)
    return _evict(tale, _running(tale, "web", 30, 4000 - other[1]))


@twins(rules.EVICTION_TAKES_THE_LOWEST, right=80, wrong=81)
def an_alloc_that_has_port_80_is_evicted_beside_a_lower_one_for_a_job_with_port(port):
    tale = Tale()
    tale.offer("client-1")
    _running(tale, "other", 20, 2000)
    return _evict(tale, _running(tale, "web", 30, 2000, static_ports=(80,)), static_ports=(port,))


@twins(
    rules.EVICTION_IS_THE_LAST_RESORT,
    right=[("service", 999), ("system", 1000)],
    wrong=[("service", 1000), ("batch", 1000)],
)
def a_job_of_1000_mb_evicts_while_another_node_has_free(kind_and_memory):
    kind, memory = kind_and_memory
    tale = Tale(settings=AgentSettings(preempting=(kind,)))
    tale.offer("client-1")
    tale.offer("client-2", memory=memory)
    return _evict(tale, _running(tale, "web", 30, 4000), kind)


@twins(
    rules.WORK_IS_PLACED,
    right=[("system", 41, 4000), ("service", 20, 4000), ("system", 40, 500)],
    wrong=[("system", 40, 4000), ("system", 40, 1000)],
)
def a_job_of_priority_50_is_never_placed_on_a_full_node_with_a_lower_priority_of_a_size(case):
    kind, priority, memory = case
    tale = Tale(clients=1)
    tale.offer("client-1")
    _running(tale, "low", priority, memory)
    _running(tale, "peer", 50, 4096 - memory)
    tale.at(50).job("web", kind, priority=50, tasks=_sized(1000))
    return tale


@twins(rules.WORK_IS_PLACED, right=[("r1", ""), (None, "2")], wrong=[("r2", ""), ("r1", "2")])
def under_distinct_property_a_second_alloc_is_never_placed_beside_a_node_in(rack_and_limit):
    rack, limit = rack_and_limit
    tale = Tale()
    tale.offer("client-1", {"meta.rack": "r1"}, memory=300)
    tale.offer("client-2", {"meta.rack": rack} if rack else {})
    tale.job(count=2, constraints=(Constraint("${meta.rack}", "distinct_property", limit),))
    tale.launch("client-1")
    return tale


@twins(rules.WORK_IS_PLACED, right=(1000, 2000), wrong=[(1000, 3000), (3000, 1000)])
def a_job_of_3000_mb_is_never_placed_on_a_node_that_offers_first_and_then(sizes):
    tale = Tale(clients=1)
    tale.offer("client-1", memory=sizes[0])
    tale.job(tasks=_sized(3000))
    _describe(tale.at(50), "client-1", sizes[1])
    return tale


@twins(rules.NODE_SUITS, right=("r2", "r1"), wrong=("r1", "r2"))
def a_second_alloc_joins_one_in_r1_on_a_node_that_is_first_and_later_in(racks):
    tale = Tale()
    tale.offer("client-1", {"meta.rack": "r1"})
    tale.offer("client-2", {"meta.rack": racks[0]})
    tale.job(count=2, constraints=(Constraint("${meta.rack}", "distinct_property", ""),))
    tale.launch("client-2")
    tale.launch("client-1", number=1)
    _describe(tale.at(50), "client-2", rack=racks[1])
    return tale


@twins(rules.NODE_SUITS, right="${node.class}", wrong="${meta.rack}")
def a_node_with_no_class_and_no_meta_runs_a_job_with_distinct(attribute):
    tale = Tale()
    tale.offer("client-1")
    tale.job(constraints=(Constraint(attribute, "distinct_property", ""),))
    tale.launch("client-1")
    return tale
