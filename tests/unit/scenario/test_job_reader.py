import json
from dataclasses import replace

import pytest

from simoom.errors import BadInput
from simoom.history.records import ClusterShape
from simoom.jobspec import Override, TaskScript, script_of
from simoom.scenario.job_reader import read_job_entry
from simoom.scenario.reader import read_scenario
from simoom.scenario.scope import Scope
from simoom.scenario.writer import write_scenario
from support.scenario_files import JOBS, refusal, save

REAL_JOB = """\
variable "copies" { type = number }
variable "release" { type = string }
job "shop" {
  datacenters = ["paris"]
  group "app" {
    count = var.copies
    task "v" {
      driver = "docker"
      config { image = "shop" }
      env { PASSWORD = "hunter2" }
    }
  }
  group "other" {
    task "v" {
      driver = "exec"
      constraint {
        attribute = "${node.unique.name}"
        value     = "extra-${replace(var.release, ".", "-")}"
      }
    }
  }
}
"""
WITH_FILE = """\
jobs:
  shop: {file: my jobs/shop.hcl, vars: {copies: 3, release: 1.10}, translate: false}
steps: [add_client: extra-1-10, submit: shop]
"""


@pytest.fixture
def shop(tmp_path):
    save(tmp_path, REAL_JOB, "my jobs/shop.hcl")
    return read_scenario(save(tmp_path, WITH_FILE))


def test_a_job_file_is_found_beside_the_scenario_and_takes_its_variables(shop):
    app, other = shop.jobs["shop"].job["TaskGroups"]
    assert app["Count"] == 3
    assert other["Tasks"][0]["Constraints"][0]["RTarget"] == "extra-1-10"
    assert not shop.jobs["shop"].translate


def test_a_written_job_stands_alone_keeps_no_secret_and_still_says_what_was_set_aside(
    shop, tmp_path
):
    text = write_scenario(shop)
    assert "hunter2" not in text
    again = read_scenario(save(tmp_path, text, "elsewhere/test.chaos.yaml"))
    assert replace(again, path=shop.path) == shop
    assert any("datacenters" in line for line in again.jobs["shop"].set_aside)


def test_a_json_job_may_be_text_or_part_of_the_yaml(tmp_path):
    task = {"Name": "server", "Driver": "raw_exec"}
    job = json.dumps({"Job": {"ID": "web", "TaskGroups": [{"Name": "app", "Tasks": [task]}]}})
    from_hcl = read_scenario(save(tmp_path, f"{JOBS}steps: [settle]"))
    for spec in (job, f"'{job}'"):
        path = save(tmp_path, f"jobs:\n  web:\n    spec: {spec}\nsteps: [settle]")
        assert read_scenario(path) == from_hcl


def test_the_stand_in_can_be_scripted_for_a_client_that_a_step_adds(tmp_path):
    task = "    task: {exit_code: 3, runs_for: 2s, by_node: {extra: {runs_for: forever}}}\n"
    steps = "steps: [repeat: {times: 1, steps: [add_client: {name: extra}]}]"
    job = read_scenario(save(tmp_path, JOBS + task + steps)).jobs["web"].job
    assert script_of(job) == TaskScript(2, 3, by_node={"extra": Override(float("inf"))})


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("tsak: {}", "9: a job has no key 'tsak'. Did you mean 'task'?"),
        ("file: web.hcl", "3: a job needs either `spec` or `file`"),
        ("task: {run_for: 1s}", "9: `task` has no key 'run_for'. Did you mean 'runs_for'?"),
        ("task: {exit_code: 256}", "9: `exit_code` must be a whole number from 0 to 255"),
        ("task: {by_node: {client-3: {}}}", "9: no client is called 'client-3'"),
        ("task: {by_task: {sever: {}}}", "9: no task is called 'sever'. Did you mean 'server'?"),
        ("task: {by_node: {client-1: {by_task: {}}}}", "9: an entry of `by_node` has no key"),
    ],
)
def test_a_bad_entry_is_refused_with_its_line_and_cause(tmp_path, line, cause):
    assert refusal(tmp_path, f"{JOBS}    {line}\nsteps: [settle]").startswith(cause)


def test_an_error_in_an_inline_job_has_the_scenarios_line(tmp_path):
    broken = JOBS.replace('group "app" {', 'group "app" {\n          count = "many"')
    assert refusal(tmp_path, f"{broken}steps: [settle]").startswith("6: ")


def test_a_missing_job_file_is_named_with_the_line_that_wants_it(tmp_path):
    assert refusal(tmp_path, WITH_FILE).startswith(f"2: {tmp_path}/my jobs/shop.hcl")


def test_a_job_from_python_is_read_alike(shop, tmp_path):
    scope = Scope(ClusterShape(clients=1))
    scope.clients.add("extra-1-10", {})
    entry = {"file": tmp_path / "my jobs/shop.hcl", "vars": {"copies": 3, "release": "1.10"}}
    assert read_job_entry(entry, tmp_path, scope).job == shop.jobs["shop"].job
    with pytest.raises(BadInput, match=r"^a job needs either"):
        read_job_entry({}, tmp_path, scope)
