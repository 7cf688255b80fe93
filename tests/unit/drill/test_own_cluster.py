from pathlib import Path

import pytest

from simoom.drill.faults import choose_faults
from simoom.drill.own_cluster import read_own_cluster
from simoom.drill.survivors import survivors
from simoom.scenario.reader import read_scenario
from simoom.scenario.writer import write_scenario
from support.command_line import simoom
from support.drills import block, drill_of, job_text, only, row, run_trial, save_job, task

VOLUME = block('volume "data"', 'type = "host"', 'source = "wiki-data"')
PORT = block("network", block('port "http"', "static = 80"))
ON_SSD = block("constraint", 'attribute = "${meta.disk}"', 'value = "ssd"')
ON_ARM = block("constraint", 'attribute = "${attr.cpu.arch}"', 'value = "arm64"')
ONE_PER_RACK = block("constraint", 'distinct_property = "${meta.rack}"')
CSI = block('volume "v"', 'type = "csi"', 'source = "ebs-1"')
NODE_LOST = choose_faults(["node-lost"], "--fault")


@pytest.fixture(autouse=True)
def _in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def cluster(text):
    Path("cluster.yaml").write_text(text)
    return Path("cluster.yaml")


def planned(text, clients, target="sim", faults=NODE_LOST):
    own = read_own_cluster(cluster(f"clients: {clients}"))
    return drill_of(save_job(Path(), text), target, cluster=own, faults=faults)


def left_by_a_lost_node(drill):
    results = [run_trial(trial) for trial in drill.trials if not trial.column.defects]
    assert {result.judgement.verdict for result in results} == {"pass"}
    return {
        kind for each in results for kinds in survivors(each.history).values() for kind in kinds
    }


@pytest.mark.parametrize(
    ("text", "ties"),
    [
        (job_text(in_job=['datacenters = ["dc1"]']), ()),
        (job_text(VOLUME, kind="system"), ()),
        (job_text(VOLUME, PORT), ("the host volume wiki-data", "port 80 free")),
        (job_text(ON_SSD), ("a matching meta.disk",)),
        (job_text(in_job=['datacenters = ["east"]']), ("the datacenter east",)),
        (job_text(in_job=['node_pool = "gpu"']), ("the node pool gpu",)),
        (
            job_text("count = 2", block("constraint", "distinct_hosts = true")),
            ("no copy of it yet",),
        ),
    ],
)
def test_with_no_cluster_what_ties_a_job_is_named(text, ties):
    assert drill_of(save_job(Path(), text)).requirements.another_node_has == ties


def test_the_table_itself_says_on_what_a_recovery_rests():
    told = simoom(
        "drill", save_job(Path(), job_text(VOLUME)), *only("node-lost", "task-crash")
    ).stdout
    correct, _, [condition] = row(told, "node lost for good")
    assert correct[1].endswith("s*")
    assert condition == "* only if another node has the host volume wiki-data"
    assert len(row(told, "task crash")) == 2


def test_what_no_cluster_file_tells_of_still_ties_a_job():
    drill = planned(job_text(VOLUME, CSI), "{a: {count: 2, host_volumes: [wiki-data]}}")
    assert drill.requirements.another_node_has == ("access to the CSI volume ebs-1",)


@pytest.mark.parametrize(
    ("part", "tie"),
    [
        (
            block('volume "v"', 'type = "host"', 'source = "wiki-data"', "sticky = true"),
            "the very host volume wiki-data to which it sticks",
        ),
        (block("ephemeral_disk", "size = 90000"), "90000 MB of disk space free"),
    ],
)
def test_a_sticky_volume_or_a_large_disk_ties_a_job_on_any_cluster(part, tie):
    drill = planned(job_text(part), "{a: {count: 2, host_volumes: [wiki-data]}}")
    assert drill.requirements.another_node_has == (tie,)


@pytest.mark.parametrize(
    ("text", "home"),
    [
        (job_text(VOLUME), "host_volumes: [wiki-data]"),
        (job_text(ON_SSD), "meta: {disk: ssd}"),
        (job_text(in_job=['datacenters = ["east"]']), "datacenter: east"),
        (job_text(in_task=[block("resources", "memory = 9000")]), "memory: 16000"),
    ],
)
@pytest.mark.parametrize(("homes", "survivor"), [(1, "neither"), (2, "replacement")])
def test_placement_settings_decide_the_result(text, home, homes, survivor):
    drill = planned(text, f"{{other: {{count: 3}}, home: {{count: {homes}, {home}}}}}")
    assert left_by_a_lost_node(drill) == {survivor}


def test_a_static_port_needs_a_node_where_it_is_free():
    assert left_by_a_lost_node(planned(job_text("count = 2", PORT), 2)) == {"neither"}


def test_each_copy_is_struck_where_it_matters_which():
    racks = "{a: {count: 30, meta: {rack: r1}}, b: {meta: {rack: r2}}}"
    drill = planned(job_text("count = 2", ONE_PER_RACK), racks)
    assert drill.setting.layout.shape.clients == 3
    assert left_by_a_lost_node(drill) == {"replacement", "neither"}


def test_the_groups_of_a_job_lose_one_node_at_a_time():
    big = block("resources", "memory = 2000")
    text = job_text(in_task=[big], in_job=[block('group "db"', task("db", big))])
    assert left_by_a_lost_node(planned(text, 2)) == {"replacement"}


def test_a_large_cluster_is_cut_down_to_room_for_the_job_and_a_spare():
    large = block("resources", "memory = 2000")
    assert planned(job_text(), 900).setting.layout.shape.clients == 2
    assert planned(job_text("count = 9", in_task=[large]), 900).setting.layout.shape.clients == 6


@pytest.mark.parametrize("kind", ["service", "system"])
def test_a_job_that_is_never_placed_is_no_pass(kind):
    path = save_job(Path(), job_text(VOLUME, kind=kind))
    result = simoom("drill", path, "--cluster", cluster("clients: 3"), *only("drain"))
    assert result.exit_code == 125
    assert row(result.stdout, "drain")[0] == ["inconclusive", "never placed"]
    assert "no node can run it (3 ruled out by its host volume wiki-data)" in result.stdout


def test_heartbeats_are_those_of_production_unless_the_file_says_otherwise():
    for text, times in (("clients: 2", (10, 10)), ("heartbeat: 1s", (1, 10))):
        own = read_own_cluster(cluster(text))
        shape = drill_of(save_job(Path(), job_text()), cluster=own).setting.layout.shape
        assert (shape.heartbeat, shape.heartbeat_grace) == times


@pytest.mark.parametrize("target", ["sim", "nomad:1.11.3"])
def test_a_snapshots_attributes_decide_on_any_target_and_the_scenarios_read_back(target):
    clients = "{x: {drivers: [docker]}, arm: {drivers: [docker], attributes: {cpu.arch: arm64}}}"
    drill = planned(job_text(ON_ARM), clients, target, faults=())
    [client] = drill.setting.layout.shape.described
    assert (client.name, bool(client.attributes)) == ("arm", target == "sim")
    assert drill.left_out[0].startswith("leader loss is not drilled: the cluster has one server")
    scenario = drill.trials[0].scenario
    again = read_scenario(save_job(Path(), write_scenario(scenario), "saved.chaos.yaml"))
    assert (again.cluster, again.jobs["web"].job) == (scenario.cluster, scenario.jobs["web"].job)
    assert run_trial(drill.trials[0]).judgement.verdict == "pass"
