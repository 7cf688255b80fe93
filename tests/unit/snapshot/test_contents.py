"""What a snapshot holds, and that a drill reads it as the cluster meant it."""

import json
from pathlib import Path

import pytest
import yaml

from support.command_line import json_lines, simoom
from support.nomad_mock import NomadMock, live_job, live_node, serving


def take(nomad):
    result = simoom("snapshot", "--address", nomad.address, "--out", "snap", "--json")
    assert result.exit_code == 0, result.stderr
    return json.loads(result.stdout)


def cluster():
    return yaml.safe_load(Path("snap/cluster.yaml").read_text())


def saved_jobs():
    return [json.loads(path.read_text())["Job"] for path in sorted(Path("snap").rglob("*.json"))]


def stranded(nomad):
    """By the client that is lost."""
    take(nomad)
    result = simoom("drill", "snap/jobs", "--cluster", "snap/cluster.yaml", "--lose", "node")
    assert result.exit_code in (0, 1), result.stderr
    losses = json_lines(result.stdout)
    return {loss["value"]: [each["why"] for each in loss["stranded"]] for loss in losses}


def test_it_has_every_page_and_namespace(nomad):
    a, b = nomad.nodes
    nomad.nodes += [
        live_node("c", SchedulingEligibility="ineligible"),
        live_node("d", Status="down"),
    ]
    nomad.scheduler = {
        "SchedulerAlgorithm": "spread",
        "PreemptionConfig": {"ServiceSchedulerEnabled": True},
    }
    nomad.run(live_job("web", {"Count": 2}), a, b)
    nomad.run(live_job("web", Namespace="prod"), b)
    nomad.run(live_job("done", Type="batch", Status="dead"), a, status="complete")
    nomad.run(live_job("stopped", Stop=True), a)
    nomad.run(live_job("waiting", Status="pending"))

    told = take(nomad)

    assert (told["clients"], told["jobs"], told["allocs"]) == (3, 3, 3)
    assert told["remarks"] == ["The node d is down, and is left out with its allocs"]
    assert cluster()["servers"] == 3
    assert "service_scheduler_enabled = true" in cluster()["server_config"]
    assert cluster()["now"] == {
        "algorithm": "spread",
        "ineligible": ["c"],
        "allocs": {
            "default": {"a": ["web.app[0]"], "b": ["web.app[1]"]},
            "prod": {"b": ["web.app[0]"]},
        },
    }


def test_no_secret_is_written(nomad):
    nomad.nodes[0]["Meta"] = {"rack": "r1", "vault_token": "s3cret-1", "db": "pg://u:s3cret-2@db"}
    nomad.nodes[0]["Attributes"]["unique.platform.gce.attr.startup-script"] = "s3cret-3"
    task = {
        "Env": {"PASSWORD": "s3cret-4"},
        "Config": {"auth": [{"password": "s3cret-5"}]},
        "Templates": [{"EmbeddedTmpl": "s3cret-6"}],
        "Artifacts": [{"GetterSource": "https://s3cret-7"}],
        "OfALaterRelease": "s3cret-8",
    }
    group = {
        "Services": [{"Tags": ["s3cret-9"]}],
        "Scaling": {"Min": 1, "Max": 2, "Policy": {"query": "s3cret-10"}},
        "Volumes": {
            "v": {"Type": "csi", "Source": "v", "MountOptions": {"MountFlags": ["s3cret"]}}
        },
        "Constraints": [{"LTarget": "${meta.vault_token}", "Operand": "=", "RTarget": "s3cret-1"}],
        "Affinities": [
            {"LTarget": "s3cret-14", "Operand": "=", "RTarget": "${meta.api_key}", "Weight": 5}
        ],
        "Spreads": [
            {"Attribute": "${meta.token}", "SpreadTarget": [{"Value": "s3cret-15", "Percent": 9}]}
        ],
    }
    own = {"simoom_max_outage": "30s", "Simoom-Max-Twice": "0s", "simoom_start_time": "5s"}
    meta = {"owner": "s3cret-11", "simoom_token": "s3cret-16", **own}
    job = live_job("web", group, task, Meta=meta, VaultToken="s3cret-12", Payload="s3cret-13")
    nomad.run(job, nomad.nodes[0])

    take(nomad)

    assert not [path for path in Path("snap").rglob("*.*") if "s3cret" in path.read_text()]
    [saved], on_node = saved_jobs(), cluster()["clients"]["a"]["meta"]
    assert saved["Meta"].items() > own.items()
    assert on_node["rack"] == "r1"
    assert saved["TaskGroups"][0]["Constraints"][0]["RTarget"] == on_node["vault_token"]


def test_names_that_are_no_file_names_stay_apart_and_inside(nomad):
    names = ["../../up", "a/b", "a-b", "A-B", ".hidden", "x" * 300, "ü?#%"]
    for name in names:
        nomad.run(live_job(name), nomad.nodes[0])
    assert stranded(nomad) == {"a": [], "b": []}
    assert sorted(job["ID"] for job in saved_jobs()) == sorted(names)


@pytest.mark.parametrize("attribute", ["id", "name"])
def test_a_job_stays_pinned_to_a_node_whose_name_is_no_client_name(nomad, attribute):
    names = ["DB.example.com", "db-example-com", "server-1", "twin", "twin", "ノード"]
    nomad.nodes[:] = [live_node(name, ID=f"id-{at}") for at, name in enumerate(names)]
    wanted = {"id": "id-0", "name": "DB.example.com"}[attribute]
    pin = {"LTarget": f"${{node.unique.{attribute}}}", "Operand": "=", "RTarget": wanted}
    nomad.run(live_job("db", Constraints=[pin]), nomad.nodes[0])

    assert stranded(nomad) == {
        "db-example-com-2": [f"no other node meets its constraint on ${{node.unique.{attribute}}}"],
        **{name: [] for name in ("db-example-com", "node-server-1", "twin", "twin-2", "node")},
    }


PORT = {"Networks": [{"ReservedPorts": [{"Label": "http", "Value": 8080}]}]}
VOLUME = {"Volumes": {"data": {"Type": "host", "Source": "data"}}}


@pytest.mark.parametrize(
    ("group", "other_node", "why"),
    [
        ({}, {"Drivers": {"docker": {"Detected": True}}}, "has the driver docker"),
        ({}, {"SchedulingEligibility": "ineligible"}, "is eligible"),
        (
            {},
            {"ReservedResources": {"Memory": {"MemoryMB": 4000}}},
            "has room for 100 MHz and 256 MB",
        ),
        (
            PORT,
            {"ReservedResources": {"Networks": {"ReservedHostPorts": "22,8000-8100"}}},
            "leaves its static ports unreserved",
        ),
        (
            VOLUME,
            {"HostVolumes": {"data": {"ReadOnly": True}}},
            "lets it write to the host volume data",
        ),
        (
            {"EphemeralDisk": {"SizeMB": 900}},
            {
                "NodeResources": {**live_node("b")["NodeResources"], "Disk": {"DiskMB": 1000}},
                "ReservedResources": {"Disk": {"DiskMB": 200}},
            },
            "has enough disk space",
        ),
        ({"Tasks": [{"Name": "t", "Driver": "raw_exec"}]}, {}, "has the driver raw_exec"),
    ],
)
def test_what_closes_a_node_to_a_job_is_kept(nomad, group, other_node, why):
    own, other = nomad.nodes
    own["HostVolumes"] = {"data": {"ReadOnly": False}}
    own["Drivers"]["raw_exec"] = {"Detected": True, "Healthy": True}
    other |= other_node
    nomad.run(live_job("web", group), own)
    assert stranded(nomad) == {"a": [f"no other node {why}"], "b": []}


@pytest.mark.parametrize(("version", "is_held"), [("1.7.7", True), ("1.11.3", False)])
def test_legacy_keys_mean_what_the_servers_take_them_to(nomad, version, is_held):
    nomad.version = version
    nomad.run(live_job("db", {"PreventRescheduleOnLost": True}), nomad.nodes[0])
    assert bool(stranded(nomad)["a"]) == is_held


def test_a_running_launch_counts_and_its_parent_does_not(nomad):
    parameters = {"Type": "batch", "ParameterizedJob": {"Payload": "optional"}}
    nomad.nodes[0]["HostVolumes"] = {"data": {}}
    nomad.run(live_job("encode", VOLUME, **parameters))
    nomad.run(
        live_job("encode/dispatch-1", VOLUME, ParentID="encode", **parameters), nomad.nodes[0]
    )
    assert stranded(nomad) == {"a": ["no other node has the host volume data"], "b": []}


@pytest.mark.parametrize("name", ["apollo/data", "data[0]"])
def test_a_volume_keeps_its_name(nomad, name):
    for node in nomad.nodes:
        node["HostVolumes"] = {name: {}}
    nomad.run(live_job("db", {"Volumes": {"v": {"Type": "host", "Source": name}}}), nomad.nodes[0])
    assert stranded(nomad) == {"a": [], "b": []}


def test_a_node_keeps_its_limit_on_allocs(nomad):
    nomad.nodes[0]["NodeMaxAllocs"] = 7
    take(nomad)
    assert cluster()["clients"]["a"]["attributes"]["node_max_allocs"] == "7"


def test_an_agent_is_reached_by_its_socket(tmp_path):
    with serving(NomadMock(), socket=tmp_path / "s") as nomad:
        nomad.nodes.append(live_node("a"))
        nomad.run(live_job("web"), *nomad.nodes)
        assert take(nomad)["allocs"] == 1


def test_a_dead_socket_is_named(refusal, tmp_path):
    assert f"cannot connect to unix://{tmp_path}/s" in refusal(f"unix://{tmp_path}/s")


def test_a_job_purged_meanwhile_is_left_out(nomad):
    nomad.run(live_job("web"), nomad.nodes[0])
    nomad.answers["/v1/job/web"] = 404, "job not found"
    told = take(nomad)
    assert told["jobs"] == 0
    assert told["remarks"][0].startswith("The job web was listed but then not found")


def test_a_drain_under_way_is_told(nomad):
    nomad.nodes[0] |= {"Drain": True, "SchedulingEligibility": "ineligible"}
    assert take(nomad)["remarks"][0].startswith("The node a is draining")


def test_a_cluster_too_large_for_a_file_keeps_the_attributes_that_jobs_name(nomad):
    for node in nomad.nodes:
        node["Attributes"] |= {"cpu.arch": "arm64", "bulk": "x" * 600_000}
    rule = {"LTarget": "${attr.cpu.arch}", "Operand": "=", "RTarget": "arm64"}
    nomad.run(live_job("web", Constraints=[rule]), nomad.nodes[0])
    assert stranded(nomad) == {"a": [], "b": []}
    assert "bulk" not in cluster()["clients"]["a"]["attributes"]


def test_a_folder_in_use_is_left_alone(nomad):
    Path("snap").mkdir()
    Path("snap/cluster.yaml").write_text("mine")
    result = simoom("snapshot", "--address", nomad.address, "--out", "snap")
    assert result.exit_code == 2
    assert "snap: this folder is not empty" in result.stderr
    assert Path("snap/cluster.yaml").read_text() == "mine"
    assert not nomad.requests
