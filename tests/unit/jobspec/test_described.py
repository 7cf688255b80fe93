"""What a cluster with described clients is sent."""

import json

import pytest

from simoom.errors import BadInput
from simoom.history.records import ClientShape
from simoom.jobspec import JobSource, Masks, TaskScript, adapt, read_job, script_of, to_entry
from support.job_text import first_group, first_task, job_text

CLIENTS = (ClientShape(name="db-1", pool="storage"), ClientShape(name="web-1"))
WITH_DOCKER = (ClientShape(name="db-1", drivers=("docker",)), ClientShape(name="web-1"))

PLACED = job_text(
    job="""
      datacenters = ["east", "west-*"]
      node_pool   = "storage"
      constraint {
        attribute = "${meta.rack}"
        operator  = ">="
        value     = "r2"
      }
      spread {
        attribute = "${node.datacenter}"
        target "east" { percent = 70 }
      }""",
    group="""
      constraint { distinct_property = "${meta.rack}" }
      network {
        mode = "bridge"
        dns { servers = ["SECRET"] }
        port "db" {
          static = 5432
          to     = 1
        }
        port "any" {}
      }
      volume "data" {
        type      = "host"
        source    = "pgdata"
        read_only = true
      }
      volume "remote" {
        type   = "csi"
        source = "SECRET"
      }""",
    task="""
      driver = "docker"
      config { image = "SECRET" }
      artifact { source = "SECRET" }
      template { data = "SECRET" }
      volume_mount {
        volume      = "data"
        destination = "/SECRET"
      }
      affinity {
        attribute = "${node.class}"
        value     = "ssd"
        weight    = -20
      }""",
)


def sent(text, clients=CLIENTS, masks=None):
    job = read_job(JobSource(text, "web.hcl"), described=True)
    return adapt(job, TaskScript(), masks or Masks(text), described=clients)


def rule(attribute, value="1"):
    return f'constraint {{\nattribute = "{attribute}"\nvalue = "{value}"\n}}'


def test_placement_settings_go_through_as_written():
    job = sent(PLACED).job
    group, task = first_group(job), first_task(job)
    assert (job["Datacenters"], job["NodePool"]) == (["east", "west-*"], "storage")
    assert job["Constraints"] == [{"LTarget": "${meta.rack}", "Operand": ">=", "RTarget": "r2"}]
    assert job["Spreads"] == [
        {"Attribute": "${node.datacenter}", "SpreadTarget": [{"Value": "east", "Percent": 70}]}
    ]
    assert group["Constraints"] == [{"LTarget": "${meta.rack}", "Operand": "distinct_property"}]
    assert group["Networks"] == [{"ReservedPorts": [{"Label": "db", "Value": 5432}]}]
    assert group["Volumes"] == {
        "data": {"Name": "data", "Type": "host", "Source": "pgdata", "ReadOnly": True}
    }
    assert task["Affinities"] == [
        {"LTarget": "${node.class}", "Operand": "=", "RTarget": "ssd", "Weight": -20}
    ]


def test_all_else_is_still_set_aside():
    result = sent(PLACED)
    assert "SECRET" not in json.dumps(result.job) + "".join(result.set_aside)
    assert set(first_task(result.job)) == {"Name", "Driver", "Config", "Resources", "Affinities"}
    assert sorted(result.set_aside) == [
        "group app: networks, but for their static ports",
        "group app: volumes, but for the sources of host volumes",
        "task server: artifacts",
        "task server: templates",
        "task server: the driver and its config (a stand-in runs instead)",
        "task server: volume mounts",
    ]


def test_a_change_to_what_is_left_of_a_network_changes_the_stand_in():
    masks = Masks()
    versions = (sent(text, masks=masks) for text in (PLACED, PLACED.replace("bridge", "host")))
    assert len({first_task(each.job)["Config"]["args"][1] for each in versions}) == 2


@pytest.mark.parametrize("clients", [CLIENTS, (*CLIENTS, *WITH_DOCKER)])
@pytest.mark.parametrize("text", [PLACED, job_text(), job_text(job='datacenters = ["dc1"]')])
def test_a_saved_job_reads_back_the_same(text, clients):
    job = sent(text, clients).job
    for saved in (to_entry(job, described=True)["spec"], json.dumps(job)):
        read = read_job(JobSource(saved, "saved"), described=True)
        again = adapt(read, script_of(job), Masks(saved), described=clients)
        assert (again.job, again.set_aside) == (job, ())


def test_a_job_that_names_no_datacenter_may_run_in_any():
    assert sent(job_text()).job["Datacenters"] == ["*"]


def test_a_driver_counts_only_where_clients_list_theirs():
    text = job_text(job=rule("${attr.driver.docker}"), task='driver = "docker"')
    anywhere, listed = sent(text).job, sent(text, WITH_DOCKER).job
    assert "Constraints" not in anywhere | first_task(anywhere)
    assert listed["Constraints"][0]["LTarget"] == "${attr.driver.docker}"
    assert first_task(listed)["Constraints"] == [
        {"LTarget": "${attr.driver.docker}", "Operand": "is_set"}
    ]


@pytest.mark.parametrize("name", ["driver.docker.version", "consul.version", "vault.version"])
def test_a_rule_on_what_is_set_aside_needs_a_client_that_has_it(name):
    text = job_text(job=rule(f"${{attr.{name}}}"))
    assert sent(text, WITH_DOCKER).set_aside == (f"job web: the constraint on ${{attr.{name}}}",)
    assert not sent(text, [ClientShape(name="db-1", attributes={name: "1"})]).set_aside


@pytest.mark.parametrize(
    ("parts", "cause"),
    [
        ({"job": 'node_pool = "storag"'}, "no client is in the node pool 'storag'. Did you mean"),
        ({"job": "node_pool = var.unset"}, "web.hcl:3: cannot evaluate `var.unset`"),
        ({"job": 'datacenters = ["a", var.unset]'}, "web.hcl:3: cannot evaluate `var.unset`"),
        ({"job": rule("${meta.a}", "${var.unset}")}, "web.hcl:5: cannot evaluate"),
        ({"group": 'network {\nport "a" { static = var.unset }\n}'}, "web.hcl:6: cannot evaluate"),
        ({"group": 'network {\nport "a" { static = 70000 }\n}'}, "a number from 1 to 65535"),
        ({"group": 'volume "a" { type = "host" }'}, "the volume 'a' needs a source"),
        (
            {"job": 'spread {\nattribute = "a"\ntarget "b" { percent = 101 }\n}'},
            "web.hcl:3: job 'web', spread: the targets' percents",
        ),
        ({"job": 'constraint {\nattribute = "a"\nregexp = "("\n}'}, "not a regular expression"),
    ],
)
def test_bad_placement_settings_are_refused(parts, cause):
    with pytest.raises(BadInput) as raised:
        sent(job_text(top='variable "unset" {}', **parts))
    assert cause in str(raised.value)
