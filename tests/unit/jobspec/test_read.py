import json
import subprocess
import sys
from pathlib import Path

import pytest

from simoom.errors import BadInput
from simoom.jobspec import JobSource, read_job, with_defaults
from support.job_text import first_group, first_task, job_text, read, refusal

SECOND = 10**9
PUBLIC_JOBS = Path(__file__).parents[4] / "shared" / "jobs"


def test_a_job_holds_only_what_was_set():
    job = read(job_text(group='count = "2"\ndisconnect { lost_after = "1m30s" }'))
    assert job == {
        "ID": "web",
        "Name": "web",
        "TaskGroups": [
            {
                "Name": "app",
                "Count": 2,
                "Disconnect": {"LostAfter": 90 * SECOND},
                "Tasks": [{"Name": "server"}],
            }
        ],
    }


def test_dynamic_blocks_nest():
    job = read("""job "web" {
      dynamic "group" {
        for_each = { b = ["x", "y"], a = ["z"] }
        labels   = [group.key]
        content {
          count = length(group.value)
          dynamic "task" {
            for_each = group.value
            iterator = each
            labels   = ["${group.key}-${each.value}"]
            content {}
          }
        }
      }
    }""")
    assert [(group["Count"], group["Tasks"]) for group in job["TaskGroups"]] == [
        (1, [{"Name": "a-z"}]),
        (2, [{"Name": "b-x"}, {"Name": "b-y"}]),
    ]


def test_a_dynamic_block_must_be_evaluable_only_if_it_schedules():
    block = 'dynamic "{}" {{\nfor_each = var.all\ncontent {{}}\n}}'
    top = 'variable "all" {}'
    assert first_task(read(job_text(top, task=block.format("template"))))["Templates"] == []
    assert "web.hcl:8: cannot" in refusal(job_text(top, task=block.format("constraint")))


def test_a_constraints_value_matters_only_if_our_nodes_have_the_attribute():
    rule = 'constraint {{\nattribute = "${{{}}}"\nvalue = var.v\n}}'
    assert read(job_text('variable "v" {}', job=rule.format("meta.rack")))["Constraints"]
    assert "`var.v`" in refusal(job_text('variable "v" {}', job=rule.format("node.unique.name")))


def test_count_defaults_to_the_scaling_minimum():
    scaling = "scaling { min = var.least }"
    top = 'variable "least" {}'
    job = read(job_text(top, group=scaling), variables={"least": "3"})
    assert first_group(with_defaults(job))["Count"] == 3
    assert "`var.least`" in refusal(job_text(top, group=scaling))
    assert first_group(read(job_text(top, group=f"count = 2\n{scaling}")))["Count"] == 2


def test_a_task_outside_any_group_gets_its_own():
    job = read('job "web" {\ntask "lone" {}\n}')
    assert job["TaskGroups"] == [{"Name": "lone", "Tasks": [{"Name": "lone"}]}]
    text = 'job "web" {\ntask "lone" {\nkill_timeout = "-1s"\n}\n}'
    assert refusal(text).startswith("web.hcl:3:")


@pytest.mark.parametrize(
    ("group", "message"),
    [
        ("disconect {}", "5: a group block has no block called 'disconect'. Did you mean 'discon"),
        ('disconnect { lost_afer = "1m" }', "5: a disconnect block has no setting called 'lost_a"),
        ("count = 1\ncount = 2", "6: 'count' is set twice, first on line 5"),
        ("meta {\na = 1\na = 2\n}", "7: 'a' is set twice"),
        ("restart {}\nrestart {}", "6: the restart block is set twice"),
        ("restart = { attempts = 1 }", "5: restart is a block"),
        ("count {}", "5: count is not a block"),
        ("count = 1.5", "5: count: needs a whole number"),
        ('shutdown_delay = "10"', "5: shutdown_delay: '10' is not a duration"),
        ("task {}", "5: a task block takes one name"),
        ("count = = 1", "5: not valid HCL: unexpected '='"),
        ("restart {", "2: this { is never closed"),
        ('count = "1\n"', '5: this " is never closed'),
        ("count = <<E\n1", "5: this heredoc is never closed"),
        ("/* count = 1", "5: not valid HCL: unexpected '/*'"),
        ("count = <<E \n1\nE", "5: not valid HCL: unexpected '<<E'. A heredoc"),
    ],
)
def test_a_mistake_is_refused_with_its_line(group, message):
    assert refusal(job_text(group=group)).startswith(f"web.hcl:{message}")


@pytest.mark.parametrize(
    ("group", "advice"),
    [
        ("count = [[ .count ]]", "render it first"),
        ('count = "[[ .count ]]"', "render it first"),
        ('[[ template "update" . ]]', "render it first"),
        ("count = ${count}", "render it first"),
        ("%{ if canary }", "render it first"),
        ("count = {{ count }}", "render it first"),
        ('meta {\n"a.b" = "${1}"\n}', "Only HCL 1 allowed such a key"),
        ("meta {\na.b = 1\n}", "Only HCL 1 allowed such a key"),
        ("count = 1,", "Only HCL 1 allowed a comma"),
        ("count = '1'", "straight double quotes"),
        ("count\N{NO-BREAK SPACE}= 1", "no-break space"),
    ],
)
def test_a_template_or_a_usual_slip_gets_advice(group, advice):
    assert advice in refusal(job_text(group=group))


def test_what_is_set_aside_is_shown_as_the_api_has_it():
    proxy = 'proxy {\nupstreams { destination_name = "db" }\nconfig { max_idle = 1 }\n}'
    service = f'service {{\ntask = "server"\nconnect {{ sidecar_service {{ {proxy} }} }}\n}}'
    job = read(job_text(group=service, task='identity {\naud = ["a"]\nttl = "1s"\n}'))
    shown = {"Upstreams": [{"DestinationName": "db"}], "Config": {"max_idle": 1}}
    assert first_group(job)["Services"] == [
        {"TaskName": "server", "Connect": {"SidecarService": {"Proxy": shown}}}
    ]
    assert first_task(job)["Identities"] == [{"Audience": ["a"], "TTL": SECOND}]


def test_an_inline_spec_reports_its_line_in_the_scenario():
    assert refusal(job_text(group="count = -1"), first_line=11).startswith("web.hcl:15:")


@pytest.mark.parametrize(
    "text",
    [job_text(task="env {\n  GREETING = <<-EOT\n  grüß\n  EOT\n}"), json.dumps(read(job_text()))],
    ids=["hcl", "json"],
)
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, text):
    path = tmp_path / "web.nomad"
    path.write_bytes(text.replace("\n", "\r\n").replace("  ", "\t").encode("utf-8-sig"))
    assert read_job(JobSource.from_file(path)) == read(text)


def test_a_file_that_cannot_be_read_says_why(tmp_path):
    path = tmp_path / "web.nomad"
    with pytest.raises(BadInput, match="No such file"):
        JobSource.from_file(path)
    path.write_bytes(b"\xef\xbb\xbf" + "\né".encode("latin-1"))
    with pytest.raises(BadInput, match=":2: this is not UTF-8"):
        JobSource.from_file(path)


def test_json_reads_with_or_without_the_wrapper_and_in_any_case():
    group = {"name": "app", "COUNT": 2, "Update": None, "tasks": [{"name": "server"}]}
    job = {"id": "web", "name": "web", "Status": "running", "taskgroups": [group]}
    expected = read(job_text(group="count = 2"))
    assert read(json.dumps(job)) == read(json.dumps({"job": job})) == expected


def test_a_servers_blank_update_block_is_no_update_block():
    job = read(job_text(job='type = "batch"'))
    blank = {"Stagger": 0, "MaxParallel": 0, "HealthCheck": "", "HealthyDeadline": 0}
    assert read(json.dumps(job | {"Update": blank})) == job


@pytest.mark.parametrize(
    ("member", "message"),
    [
        ('"Cuont": 2', "no setting is called 'Cuont'. Did you mean 'Count'?"),
        ('"Disconnect": {"lost_after": 1}', "Did you mean 'LostAfter'?"),
        ('"Count": 1, "count": 2', "'count' is set twice"),
        ('"ShutdownDelay": "5s"', "a duration is a number of nanoseconds"),
        ('"Count": -1', "count cannot be negative"),
        ('"Constraints": {}', "needs a list"),
        ('"Count": 1,,', "not valid JSON"),
    ],
)
def test_a_mistake_in_json_is_refused_with_its_line(member, message):
    group = f'{{"Name": "app", "Tasks": [{{"Name": "server"}}],\n{member}\n}}'
    refused = refusal(f'{{"Job": {{"ID": "web",\n"TaskGroups": [{group}]}}}}')
    assert refused.startswith("web.hcl:3: ")
    assert message in refused


def test_the_grammar_is_loaded_only_when_needed():
    code = "import sys, simoom.jobspec; sys.exit(bool({'hcl2', 'lark'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.skipif(not PUBLIC_JOBS.is_dir(), reason="no public job files beside the checkout")
@pytest.mark.parametrize("path", sorted(PUBLIC_JOBS.glob("*.hcl")), ids=lambda path: path.name)
def test_a_public_job_reads_as_nomad_reads_it(path):
    job = with_defaults(read_job(JobSource.from_file(path)))
    groups = [
        {
            "name": group["Name"],
            "count": group["Count"],
            "tasks": [task["Name"] for task in group["Tasks"]],
        }
        for group in job["TaskGroups"]
    ]
    expected = path.with_name(path.name.replace("nomad.hcl", "expected.json")).read_text()
    assert {"id": job["ID"], "type": job["Type"], "groups": groups} == json.loads(expected)
