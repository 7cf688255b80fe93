"""`drill --lose`, as a user runs it."""

import json
from pathlib import Path

import pytest
import yaml

from simoom.losses.report import read_report
from support.command_line import json_lines, simoom

MINUTE = 60 * 10**9
DISTINCT = {"Constraints": [{"Operand": "distinct_hosts", "RTarget": "true"}]}
PORT = {"Networks": [{"ReservedPorts": [{"Label": "http", "Value": 80}]}]}
NEVER_RESCHEDULE = {"ReschedulePolicy": {"Attempts": 0, "Unlimited": False}}
PREEMPTION = (
    "server { default_scheduler_config { preemption_config { service_scheduler_enabled = true } } }"
)


@pytest.fixture(autouse=True)
def elsewhere(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)


def job(name="web", count=1, memory=256, group=None, resources=None, **fields):
    task = {"Name": "t", "Driver": "docker", "Resources": {"MemoryMB": memory, **(resources or {})}}
    own = {"Name": "app", "Count": count, "Tasks": [task], **(group or {})}
    return {"ID": name, "TaskGroups": [own], **fields}


def volume(**fields):
    return {"Volumes": {"data": {"Type": "host", "Source": "data", **fields}}}


def drill(jobs, clients, allocs=None, *options, lose="node", now=None, **cluster):
    Path("jobs").mkdir(exist_ok=True)
    for number, each in enumerate(jobs):
        Path(f"jobs/{number}.nomad.json").write_text(json.dumps(each))
    now = {**(now or {}), **({} if allocs is None else {"allocs": {"default": allocs}})}
    text = yaml.safe_dump({"clients": clients, "now": now, **cluster}, sort_keys=False)
    Path("cluster.yaml").write_text(text)
    return simoom("drill", "jobs", "--cluster", "cluster.yaml", "--lose", lose, *options)


def losses(result):
    assert result.exit_code != 2, result.stderr
    return {loss["value"]: loss for loss in json_lines(result.stdout)}


def whys(loss):
    return {each["job"]: (each["missing"], each["why"]) for each in loss["stranded"]}


ON_A = {"a": ["web.app[0]"]}
ON_BOTH = {"a": ["web.app[0]"], "b": ["web.app[1]"]}
RACK = {"meta": {"rack": "r1"}}


def test_a_loss_is_a_line_and_a_stranded_job_exits_1():
    result = drill([job(group=volume())], {"a": {"host_volumes": ["data"]}, "b": {}})
    first, second = json_lines(result.stdout)
    why = "no other node has the host volume data"
    assert {key: first[key] for key in ("lost", "stranded", "verdict")} == {
        "lost": ["a"],
        "stranded": [{"job": "web", "group": "app", "missing": 1, "why": why}],
        "verdict": "violation",
    }
    assert (second["verdict"], result.exit_code) == ("pass", 1)
    room = {"free_cpu": 3900, "free_memory": 3840, "cpu": 4000, "memory": 4096}
    assert second["room"] == {"default": room}
    assert f"1 of web.app: {why}" in result.stderr
    assert read_report(Path("simoom-results/losses.json")).verdict == "violation"


@pytest.mark.parametrize(
    ("web", "a", "allocs", "why"),
    [
        (job(Datacenters=["east"]), {"datacenter": "east"}, ON_A, "is in the datacenter east"),
        (job(NodePool="gpu"), {"pool": "gpu"}, ON_A, "is in the node pool gpu"),
        (
            job(Constraints=[{"LTarget": "${meta.rack}", "RTarget": "r1"}]),
            RACK,
            ON_A,
            "meets its constraint on ${meta.rack}",
        ),
        (job(memory=5000), {"memory": 8192}, ON_A, "has room for 100 MHz and 5000 MB"),
        (job(count=2, group=PORT), {}, ON_BOTH, "has the port 80 free"),
        (job(count=2, **DISTINCT), {}, ON_BOTH, "is without a copy of it, as distinct_hosts asks"),
        (
            job(
                count=2, Constraints=[{"Operand": "distinct_property", "LTarget": "${node.class}"}]
            ),
            {"class": "ssd"},
            ON_BOTH,
            "is allowed by distinct_property on ${node.class}",
        ),
        (
            job(Type="system", group=volume()),
            {"host_volumes": ["data"]},
            ON_A,
            "has the host volume",
        ),
    ],
)
def test_it_says_which_need_no_other_node_meets(web, a, allocs, why):
    missing, said = whys(losses(drill([web], {"a": a, "b": {}}, allocs))["a"])["web"]
    assert missing == 1
    assert said.startswith(f"no other node {why}")


@pytest.mark.parametrize(
    ("group", "why"),
    [
        ({"Disconnect": {"Replace": False}}, "its disconnect policy (replace = false)"),
        ({"Disconnect": {"StopOnClientAfter": 60 * MINUTE}}, "stop_on_client_after (1h)"),
        (
            {"Disconnect": {"LostAfter": 60 * MINUTE}, **NEVER_RESCHEDULE},
            "its reschedule policy allows no replacement until lost_after (1h) is over",
        ),
        (volume(Sticky=True), "its sticky host volume data"),
        ({"Disconnect": {"LostAfter": 60 * MINUTE}}, None),
        ({"Disconnect": {"LostAfter": MINUTE, "Replace": False}}, None),
        ({"Disconnect": {"StopOnClientAfter": MINUTE}}, None),
        (NEVER_RESCHEDULE, None),
    ],
)
def test_a_policy_strands_only_what_it_holds_back_for_long(group, why):
    clients = {name: {"host_volumes": ["data"]} for name in "ab"}
    loss = losses(drill([job(group=group)], clients, ON_A))["a"]
    if why:
        assert why in whys(loss)["web"][1]
    else:
        assert (loss["verdict"], loss["moved"]) == ("pass", 1)


def test_each_alloc_needs_its_own_volume():
    clients = {"a": ["data[0]"], "b": ["data[1]"], "c": ["data[1]"]}
    clients = {name: {"host_volumes": volumes} for name, volumes in clients.items()}
    found = losses(drill([job(count=2, group=volume(PerAlloc=True))], clients, ON_BOTH))
    assert whys(found["a"]) == {"web": (1, "no other node has the host volume data[0]")}
    assert found["b"]["verdict"] == "pass"


def test_where_work_runs_now_decides():
    """Two allocs of 1,500 MB leave no gap of 3,000, unless they share a node."""
    jobs = [job("big", memory=3000), job(count=2, memory=1500)]
    clients = {name: {} for name in "abc"}
    apart = {"a": ["big.app[0]"], "b": ["web.app[0]"], "c": ["web.app[1]"]}
    together = {"a": ["big.app[0]"], "b": ["web.app[0]", "web.app[1]"]}
    assert list(whys(losses(drill(jobs, clients, apart))["a"])) == ["big"]
    assert drill(jobs, clients, together).exit_code == 0


def test_an_eviction_strands_the_victim():
    jobs = [job(memory=3000, Priority=80), job("cache", memory=3000, Priority=20)]
    allocs = ON_A | {"b": ["cache.app[0]"]}
    loss = losses(drill(jobs, {"a": {}, "b": {}}, allocs, server_config=PREEMPTION))["a"]
    assert loss["evicted"] == [{"job": "cache", "group": "app", "count": 1, "by": "web"}]
    why = "it was evicted, and no other node has room for 100 MHz and 3000 MB"
    assert whys(loss) == {"cache": (1, why)}
    assert list(whys(losses(drill(jobs, {"a": {}, "b": {}}, allocs))["a"])) == ["web"]


@pytest.mark.parametrize(("algorithm", "b", "c"), [("binpack", 2100, 1100), ("spread", 1100, 9000)])
def test_the_algorithm_decides_what_room_is_left(algorithm, b, c):
    """The small alloc leaves room for the large one only on the node that the algorithm picks."""
    jobs = [job(memory=1000), job("large", memory=max(b, c) - 100)]
    clients = {"a": {"memory": 20000}, "b": {"memory": b}, "c": {"memory": c}}
    allocs = {"a": ["web.app[0]", "large.app[0]"]}
    loss = losses(drill(jobs, clients, allocs, now={"algorithm": algorithm}))["a"]
    if algorithm == "binpack":
        assert loss["verdict"] == "pass"
    else:  # The small one takes the emptiest node, if its eval comes first.
        assert list(whys(loss)) == ["large"]
        assert 0 < loss["tries_stranding"] < loss["tries"]


def test_racks_and_datacenters_go_as_one():
    clients = {"a": RACK, "b": RACK, "c": {"datacenter": "west"}}
    result = drill(
        [job(Datacenters=["dc1"])], clients, ON_A, "--lose", "datacenter", lose="meta.rack"
    )
    assert [(loss["by"], loss["lost"], loss["verdict"]) for loss in losses(result).values()] == [
        ("meta.rack", ["a", "b"], "violation"),
        ("datacenter", ["a", "b"], "violation"),
        ("datacenter", ["c"], "pass"),
    ]
    assert "Never lost by meta.rack, since they lack it: c" in result.stderr


def test_only_nodes_that_no_job_can_tell_apart_share_a_run():
    rule = {"LTarget": "${meta.disk}", "Operand": "is_not_set"}
    clients = {"a": {}, "b": RACK, "c": {}, "d": {}, "e": {"meta": {"disk": "hdd"}}}
    found = losses(drill([job(count=2, Constraints=[rule])], clients, ON_BOTH))
    assert [loss["same_as"] for loss in found.values()] == [None, "a", None, "c", None]
    assert [loss["lost"] for loss in found.values()] == [[name] for name in clients]


def test_what_had_no_place_before_is_told_apart():
    jobs, clients = [job(), job("huge", memory=9000)], {"a": {}, "b": {}}
    result = drill(jobs, clients, ON_A)
    [before] = losses(result)["a"]["unplaced_before"]
    assert (before["job"], before["why"]) == ("huge", "no node has room for 100 MHz and 9000 MB")
    assert result.exit_code == drill(jobs, clients).exit_code == 125


def test_system_jobs_and_finished_work_are_not_missed():
    jobs = [job("logs", Type="system"), job(count=9, memory=2000, Type="batch")]
    allocs = {"a": ["logs.app[0]", "web.app[7]"], "b": ["logs.app[0]"]}
    result = drill(jobs, {"a": {}, "b": {}}, allocs)
    assert (result.exit_code, losses(result)["a"]["moved"]) == (0, 1)


def test_a_periodic_job_that_could_not_launch_is_named():
    backup = job("backup", group=volume(), Type="batch", Periodic={"Spec": "@daily"})
    found = losses(drill([job(), backup], {"a": {}, "b": {"host_volumes": ["data"]}}, ON_A))
    why = "no other node has the host volume data"
    assert found["a"]["cannot_launch"] == []
    assert found["b"]["cannot_launch"] == [{"job": "backup", "group": "app", "why": why}]
    assert [loss["verdict"] for loss in found.values()] == ["pass", "violation"]


@pytest.mark.parametrize(
    ("web", "periodic", "verdicts"),
    [
        ({}, {}, ["violation", "violation"]),
        ({"Type": "batch"}, {}, ["pass", "pass"]),
        ({}, {"Enabled": False}, ["pass", "pass"]),
    ],
)
def test_a_launch_needs_room_beside_the_work_that_stays(web, periodic, verdicts):
    backup = job("backup", memory=3000, Type="batch", Periodic={"Spec": "@daily", **periodic})
    found = losses(drill([job(memory=3000, **web), backup], {"a": {}, "b": {}}, ON_A))
    assert [loss["verdict"] for loss in found.values()] == verdicts


def test_a_job_that_can_launch_nowhere_is_unplaced():
    backup = job("backup", memory=9000, Type="batch", ParameterizedJob={})
    result = drill([job(), backup], {"a": {}, "b": {}}, ON_A)
    assert result.exit_code == 125
    assert "Unplaced before any loss: 1 of backup.app: no node has room" in result.stderr


def disk(size):
    return {"EphemeralDisk": {"SizeMB": size}}


def proxied(**connect):
    return {"Services": [{"Name": "web", "Connect": {"SidecarService": {}, **connect}}]}


@pytest.mark.parametrize(
    ("web", "b", "verdict", "said"),
    [
        (job(group=disk(5000)), {"disk_mb": "4000"}, "violation", "has enough disk space"),
        (job(group=disk(5000)), {"disk_mb": "5100"}, "inconclusive", "enough disk space left"),
        (job(group=disk(5000)), {"disk_mb": "5300"}, "pass", ""),
        (job(group=disk(5000)), {}, "inconclusive", "has 5000 MB of disk space free"),
        (job(group=disk(500)), {}, "pass", ""),
        (job(), {"node_max_allocs": "1"}, "inconclusive", "under its node_max_allocs"),
        (job(), {"node_max_allocs": "2"}, "pass", ""),
        (job(resources={"Cores": 2}), {"cpu.numcores": "1"}, "violation", "has enough cores"),
        (job(resources={"Cores": 2}), {}, "inconclusive", "has 2 cores free"),
        (job(memory=3800, group=proxied()), {}, "violation", "room for 350 MHz and 3928 MB"),
        (job(group=proxied(SidecarTask={"Resources": {"CPU": 3900}})), {}, "violation", "4000 MHz"),
    ],
)
def test_all_that_an_alloc_takes_of_a_node_counts(web, b, verdict, said):
    a = {"cpu": 16000, "attributes": {"disk_mb": "90000", "cpu.numcores": "16"}}
    allocs = ON_A | {"b": ["other.app[0]"]}
    result = drill([web, job("other")], {"a": a, "b": {"attributes": b}}, allocs)
    assert losses(result)["a"]["verdict"] == verdict
    assert said in result.stderr


def test_disk_tells_nodes_apart_only_where_it_is_tight():
    def drilled(*sizes):
        clients = {n: {"attributes": {"disk_mb": s}} for n, s in zip("ab", sizes, strict=True)}
        found = losses(drill([job(count=2)], clients, ON_BOTH))
        return [(loss["verdict"], loss["same_as"]) for loss in found.values()]

    assert drilled("9000", "8000") == [("pass", None), ("pass", "a")]
    assert drilled("400", "8000") == [("pass", None), ("inconclusive", None)]


def test_it_says_what_it_does_not_judge():
    result = drill([job(Meta={"simoom_max_outage": "1s"})], {"a": RACK, "b": {}}, lose="meta.rack")
    assert "Only a drill without --lose judges the limits of web" in result.stderr
    assert "If a majority of the servers goes with them" in result.stderr


def test_a_need_that_no_cluster_file_tells_of_cannot_pass():
    web = job(resources={"Devices": [{"Name": "nvidia/gpu"}]})
    result = drill([web], {"a": {}, "b": {}}, ON_A)
    assert [loss["verdict"] for loss in losses(result).values()] == ["inconclusive", "pass"]
    assert "web.app moves only if another node has a free device nvidia/gpu" in result.stderr


def test_workers_change_nothing():
    jobs = [job(f"j{size}", count=2, memory=size) for size in range(500, 1800, 300)]
    clients = {name: {"memory": 3000 + 300 * at} for at, name in enumerate("abcd")}
    alone = drill(jobs, clients)
    assert alone.exit_code == 1
    assert drill(jobs, clients, None, "--workers", "2").stdout == alone.stdout


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"lose": "rack"}, "--lose takes node, datacenter or meta.KEY, not 'rack'"),
        ({"lose": "meta.rak"}, "no client has this key"),
        ({"allocs": {"z": []}}, "cluster.yaml:8: no client is called 'z'"),
        ({"allocs": {"a": ["web"]}}, "cluster.yaml:9: an alloc's name must be such as"),
        (
            {"allocs": {"a": ["db.app[0]"]}},
            "cluster.yaml:9: the alloc 'db.app[0]' of the namespace",
        ),
        ({"now": {"algorithm": "best"}}, "`algorithm` cannot be 'best'"),
        ({"jobs": [job(), job()]}, "the job 'web' is in jobs/0.nomad.json too"),
    ],
)
def test_bad_input_is_refused(arguments, cause):
    result = drill(**{"jobs": [job()], "clients": {"a": RACK}, **arguments})
    assert (result.exit_code, result.stdout) == (2, "")
    assert cause in result.stderr
