"""Pools, volumes, ports, reserved room and preferences."""

from collections import Counter

import pytest
from msgspec.structs import replace

from simoom_system.model.node import HostVolume, ReservedResources
from simoom_system.model.submission import read_job
from simoom_system.model.validation import InvalidJob
from simoom_system.server.applier import apply_plan
from support.bench import NO_DEPLOYMENT, Bench, api_job

DATACENTER = "${node.datacenter}"
PGDATA = {"data": {"Type": "host", "Source": "pgdata"}}


def port(number):
    return [{"ReservedPorts": [{"Label": "http", "Value": number}]}]


def rule(attribute, value, **more):
    return [{"LTarget": attribute, "RTarget": value, **more}]


@pytest.fixture
def bench():
    bench = Bench(nodes=4)
    bench.set_node("n1", datacenter="east-1", meta={"rack": "r1"})
    bench.set_node("n2", datacenter="east-2", node_class="ssd")
    bench.set_node("n3", datacenter="west", host_volumes={"pgdata": HostVolume(name="pgdata")})
    bench.set_node("n4", datacenter="west", node_pool="storage")
    return bench


def nodes_used(bench):
    return sorted(alloc.node_id for alloc in bench.live())


@pytest.mark.parametrize(
    ("settings", "nodes"),
    [
        ({}, "n1 n2 n3"),
        ({"job": {"Datacenters": ["east-*"]}}, "n1 n2"),
        ({"job": {"Datacenters": ["east-?", "east-[12]"]}}, ""),
        ({"job": {"NodePool": "storage"}}, "n4"),
        ({"job": {"NodePool": "all"}}, "n1 n2 n3 n4"),
        ({"Constraints": rule("${node.class}", "ssd")}, "n2"),
        ({"Constraints": rule("${meta.rack}", "r1", Operand="!=")}, "n2 n3"),
        ({"Constraints": rule("${meta.rack}", "", Operand="distinct_property")}, "n1"),
        ({"Volumes": PGDATA}, "n3"),
    ],
)
def test_a_system_job_runs_on_the_nodes_that_suit_it(bench, settings, nodes):
    bench.submit("system", **settings)
    assert nodes_used(bench) == nodes.split()


def test_what_is_reserved_is_not_room():
    bench = Bench(nodes=1)
    bench.set_node("n1", reserved_resources=ReservedResources.of(0, 3200))
    assert bench.submit(Count=3).unplaced
    assert len(bench.live()) == 2


def test_a_static_port_is_taken_until_its_alloc_has_ended():
    bench = Bench(nodes=1)
    [first] = bench.start(Count=2, Networks=port(80), Update=NO_DEPLOYMENT)
    bench.stop_job()
    bench.evaluate()
    assert bench.submit(Networks=port(80)).unplaced
    bench.report(first, "complete")
    assert not bench.evaluate().unplaced


def test_an_update_hands_its_static_port_on():
    bench = Bench(nodes=1)
    [old] = bench.start(Networks=port(80))
    bench.submit(Networks=port(80), env={"RELEASE": "2"})
    assert (bench.refused, bench.replacement(old).waits_for) == ([], old.id)


@pytest.mark.parametrize("level", ["job", "group", "task"])
@pytest.mark.parametrize(("weight", "nodes"), [(10, {"n2"}), (-10, {"n1", "n3"})])
def test_an_affinity_decides_between_equal_nodes(bench, level, weight, nodes):
    block = {"Affinities": rule("${node.class}", "ssd", Weight=weight)}
    bench.submit(Count=len(nodes), **(block if level == "group" else {level: block}))
    assert set(nodes_used(bench)) == nodes


def test_a_weak_affinity_beats_none_on_nodes_that_are_nearly_full():
    bench = Bench(nodes=3, memory=320)
    affinities = rule("${node.unique.name}", "n2", Weight=10)
    affinities += rule("${node.unique.name}", "n3", Weight=-90)
    bench.submit(Affinities=affinities)
    assert nodes_used(bench) == ["n2"]


@pytest.mark.parametrize(
    ("targets", "expected"),
    [
        ([], {"east": 4, "west": 4}),
        ([{"Value": "west", "Percent": 75}], {"east": 2, "west": 6}),
        ([{"Value": "east", "Percent": 100}], {"east": 8}),
    ],
)
def test_a_spread_shares_allocs_out_by_value_and_not_by_node(targets, expected):
    bench = Bench(nodes=16)
    for number in range(1, 17):
        bench.set_node(f"n{number}", datacenter="east" if number <= 10 else "west")
    bench.submit(Count=8, Spreads=[{"Attribute": DATACENTER, "SpreadTarget": targets}])
    assert Counter(bench.state.nodes[id].datacenter for id in nodes_used(bench)) == expected


@pytest.mark.parametrize(
    ("change", "is_in_place"),
    [
        ({"Affinities": rule(DATACENTER, "east-1")}, True),
        ({"Spreads": [{"Attribute": DATACENTER}]}, True),
        ({"job": {"Datacenters": ["west"], "NodePool": "all"}}, True),
        ({"job": {"Datacenters": ["east-1"]}}, False),
        ({"job": {"NodePool": "storage"}}, False),
        ({"Volumes": PGDATA}, False),
        ({"Networks": port(80)}, False),
    ],
)
def test_which_changes_need_a_new_alloc(bench, change, is_in_place):
    [old] = bench.start(job={"Datacenters": ["west"]})
    bench.submit(**change)
    [new] = bench.live()
    assert (new.job_version, new.id == old.id) == (1, is_in_place)


@pytest.mark.parametrize(
    "change",
    [
        {"node_pool": "storage"},
        {"host_volumes": {}},
        {"reserved_resources": ReservedResources.of(3950, 0)},
    ],
)
def test_the_applier_refuses_a_node_that_has_changed_since_the_plan(bench, change):
    bench.register(Volumes=PGDATA)
    plan = bench.plan()
    bench.set_node("n3", **change)
    assert bench.write(lambda write: apply_plan(write, plan)) == ["n3"]


def test_the_applier_refuses_a_port_twice():
    bench = Bench(nodes=1)
    bench.register(Networks=port(80))
    plan = bench.plan()
    placements = plan.nodes["n1"].placements
    placements.append(replace(placements[0], id="twin"))
    assert bench.write(lambda write: apply_plan(write, plan)) == ["n1"]


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"Affinities": rule(DATACENTER, "a", Weight=0)}, "weight must be between -100"),
        ({"Spreads": [{"Attribute": DATACENTER, "Weight": 0}]}, "weight must be between 1"),
        (
            {"Spreads": [{"Attribute": "a", "SpreadTarget": [{"Value": "b", "Percent": 101}]}]},
            "100",
        ),
        ({"Networks": port(80) + port(80)}, "static port '80' is defined twice"),
        ({"Networks": port("http")}, "Expected `int`"),
        ({"Volumes": {"data": {"Type": "csi", "Source": "a"}}}, "csi"),
    ],
)
def test_invalid_placement_settings_are_refused(settings, cause):
    with pytest.raises(InvalidJob, match=cause):
        read_job(api_job(**settings))
