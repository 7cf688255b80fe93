"""What `keep` lets through to the cluster, and what it still does not."""

import json

import pytest

from simoom.jobspec import KEEPABLE, kept_in, with_overrides
from simoom.scenario.reader import read_scenario
from support.scenario_files import read_back, refusal, save

EVERYTHING = """\
job "work" {
  type = "batch"
  periodic {
    cron             = "*/5 * * * *"
    prohibit_overlap = true
    time_zone        = "Europe/Berlin"
  }
  parameterized {
    payload       = "required"
    meta_required = ["who"]
  }
  group "app" {
    ephemeral_disk {
      migrate = true
      size    = 50
    }
    scaling {
      min = 2
      max = 4
      policy { query = "SECRET" }
    }
    service {
      name     = "front"
      provider = "nomad"
      address  = "outside.example"
      tags     = ["auth=SECRET"]
      check {
        type    = "script"
        command = "/bin/SECRET"
      }
    }
    task "step" {
      driver = "docker"
      config { image = "SECRET" }
      dispatch_payload { file = "SECRET" }
      resources { cores = 1 }
      service { provider = "nomad" }
    }
  }
}
"""


def text(spec, keep, steps="[submit: work]"):
    return f"jobs:\n  work:\n    keep: {keep}\n    spec: {json.dumps(spec)}\nsteps: {steps}\n"


def read(folder, spec, keep, steps="[submit: work]"):
    return read_scenario(save(folder, text(spec, keep, steps)))


def small(job="", group="", kind="batch"):
    task = 'task "step" { driver = "raw_exec" }'
    return f'job "work" {{\ntype = "{kind}"\n{job}\ngroup "app" {{\n{group}\n{task}\n}}\n}}\n'


def test_kept_blocks_are_sent_without_what_could_run_or_reach_out(tmp_path):
    entry = read(tmp_path, EVERYTHING, list(KEEPABLE)).jobs["work"]
    [group] = entry.job["TaskGroups"]
    [task] = group["Tasks"]

    assert entry.job["Periodic"] == {
        "Enabled": True,
        "SpecType": "cron",
        "Spec": "*/5 * * * *",
        "TimeZone": "Europe/Berlin",
        "ProhibitOverlap": True,
    }
    assert entry.job["ParameterizedJob"] == {"Payload": "required", "MetaRequired": ["who"]}
    assert (group["Count"], group["Scaling"]) == (2, {"Min": 2, "Max": 4})
    assert group["EphemeralDisk"] == {"Migrate": True, "SizeMB": 50}
    assert group["Services"] == [{"Name": "front", "Provider": "nomad", "Tags": ["hidden-1"]}]
    assert task["Services"] == [{"Name": "work-app-step", "Provider": "nomad"}]
    assert task["Resources"] == {"Cores": 1, "MemoryMB": 300}
    assert json.loads(task["Config"]["args"][0])["marks"]
    assert "SECRET" not in repr(entry)
    assert "group app: the scaling policy" in entry.set_aside
    assert "group app: all of a service but its name and tags, such as checks" in entry.set_aside
    assert with_overrides(entry.job, None, {})["TaskGroups"][0]["Tasks"][0]["LogConfig"]


@pytest.mark.parametrize("block", KEEPABLE)
def test_each_is_kept_alone_and_reads_back_and_the_others_point_to_keep(tmp_path, block):
    scenario = read(tmp_path, EVERYTHING, block)
    entry = scenario.jobs["work"]

    assert kept_in(entry.job) == (block,)
    assert read_back(scenario, tmp_path) == scenario
    pointed_to = {name for name in KEEPABLE if f"`keep: [{name}]`" in "".join(entry.set_aside)}
    assert pointed_to == set(KEEPABLE) - {block}


def test_a_json_job_is_kept_in_any_letter_case(tmp_path):
    group = {"Name": "app", "ephemeraldisk": {"STICKY": True}, "Tasks": [{"Name": "step"}]}
    job = {"ID": "work", "Type": "batch", "periodic": {"spec": "@daily"}, "TaskGroups": [group]}
    sent = read(tmp_path, json.dumps(job), "[periodic, ephemeral_disk]").jobs["work"].job

    assert sent["Periodic"]["Spec"] == "@daily"
    assert sent["TaskGroups"][0]["EphemeralDisk"] == {"Sticky": True}


def test_a_step_implies_its_block_for_every_version_of_the_job(tmp_path):
    entry = json.dumps({"spec": EVERYTHING})
    steps = "[together: [[dispatch: one]], repeat: {times: 1, steps: [launch: {job: one}]}]"
    scenario = read_scenario(
        save(tmp_path, f"jobs: {{one: {entry}, two: {entry}}}\nsteps: {steps}")
    )

    assert kept_in(scenario.jobs["two"].job) == ("periodic", "parameterized")
    assert read_back(scenario, tmp_path) == scenario


@pytest.mark.parametrize(
    ("spec", "keep", "cause"),
    [
        (small(), "template", "`keep` cannot be 'template'. Choose from cores,"),
        (small(), "[services]", "Did you mean 'service'?"),
        (small("periodic {}"), "periodic", "needs either cron or crons"),
        (small('periodic { cron = "daily" }'), "periodic", "'daily' is no cron expression"),
        (small('periodic { cron = "61 * * * *" }'), "periodic", "is no cron expression"),
        (small('periodic { cron = "@daily" }', kind="service"), "periodic", "of type batch"),
        (small('periodic {\ncron = "@daily"\ntime_zone = "Mars"\n}'), "periodic", "no time zone"),
        (small('parameterized { payload = "yes" }'), "parameterized", "payload must be one of"),
        (small(group="ephemeral_disk { size = 1 }"), "ephemeral_disk", "at least 10"),
        (small(group="scaling { min = 1 }"), "scaling", "needs max"),
        (small(group="count = 3\nscaling { max = 2 }"), "scaling", "from min to max"),
        (small(group='service { name = "a" }'), "service", "The cluster has no Consul"),
    ],
)
def test_what_nomad_would_refuse_is_refused_with_its_line(tmp_path, spec, keep, cause):
    said = refusal(tmp_path, text(spec, keep))

    assert said.startswith("3: ")
    assert cause in said


@pytest.mark.parametrize(
    ("job", "step", "cause"),
    [
        ("", "dispatch: work", "needs a job with a parameterized block, and 'work' has none"),
        ("", "launch: work", "needs a job with a periodic block"),
        ('periodic {\ncron = "@daily"\nenabled = false\n}', "launch: work", "is not enabled"),
        ("parameterized {}", "dispatch: {job: work, meta: {a: b}}", "no meta key of the"),
        ("parameterized {}", "dispatch: {job: work, at_once: 65}", "from 1 to 64"),
        ("", "scale: {job: work, group: ap, count: 1}", "Did you mean 'app'?"),
        ('task "other" {}', "scale: {job: work, count: 1}", "`scale` needs `group`"),
        ("", "restore_snapshot", "needs an earlier `save_snapshot`"),
    ],
)
def test_a_step_that_the_job_does_not_allow_is_refused(tmp_path, job, step, cause):
    assert cause in refusal(tmp_path, text(small(job), "[]", f"[{step}]"))


@pytest.mark.parametrize("keep", ["periodic", "parameterized", "service", "scaling", "cores"])
def test_keeping_a_block_that_the_job_lacks_is_refused(tmp_path, keep):
    said = refusal(tmp_path, text(small(), keep))

    assert said == f"3: `keep` names {keep}, but the job 'work' has none"


def test_one_version_of_the_job_with_the_block_is_enough(tmp_path):
    specs = {"old": small(), "new": small(group="scaling { max = 2 }")}
    jobs = {label: {"spec": spec, "keep": "scaling"} for label, spec in specs.items()}
    path = save(tmp_path, json.dumps({"jobs": jobs, "steps": [{"submit": "old"}]}))

    assert [kept_in(entry.job) for entry in read_scenario(path).jobs.values()] == [(), ("scaling",)]
