import json
import subprocess

import pytest

from simoom.catalog import catalog
from simoom.engine.result import RunOptions
from simoom.engine.runner import run_scenario
from simoom.jobspec.read import read_job
from simoom.jobspec.source import JobSource
from simoom.report.issue.job_file import job_file
from simoom.report.issue.script import reproduction
from simoom.scenario.reader import read_scenario
from support.command_line import simoom
from support.plain_cluster import files_in, script_in

WEB = """
jobs:
  web:
    spec: |
      job "web" {
        group "app" {
          count = 2
          update { max_parallel = 0 }
          task "server" { driver = "raw_exec" }
        }
      }
"""


def commands_for(tmp_path, steps, cluster="{}"):
    path = tmp_path / "a.chaos.yaml"
    path.write_text(f"cluster: {cluster}\n{WEB}steps: [submit: web, {steps}]\n")
    history = run_scenario(read_scenario(path), RunOptions()).history
    lines = reproduction(history, history.ends_at, "web", "", "").commands
    lines = lines[lines.index("# submit: web") : lines.index("# See the result.")]
    return [line for line in lines if line and not line.startswith(("#", "sleep"))][1:]


def as_if_on_nomad(tmp_path, *arguments):
    simoom("run", *arguments, "--out", tmp_path)
    [path] = tmp_path.rglob("history.jsonl")
    header, rest = path.read_text().split("\n", 1)
    on_nomad = json.loads(header) | {"target": "nomad:1.11.3", "nomad_version": "1.11.3"}
    path.write_text(f"{json.dumps(on_nomad)}\n{rest}")
    return path.parent


def test_a_report_has_the_release_the_job_the_steps_and_both_results(tmp_path):
    folder = as_if_on_nomad(
        tmp_path, "reboot-keeps-replacement", "--defect=reconnect-by-score-only"
    )
    report = simoom("report", "--issue", folder).stdout

    assert "Nomad v1.11.3" in report
    assert 'lost_after = "10m"' in files_in(report)["web.nomad.hcl"]
    assert "disable_update_check = true" in files_in(report)["client-config/3-required.hcl"]
    script = script_in(report)
    assert "power_off $the_original_node" in script
    assert "simoom" not in script + "".join(files_in(report).values())
    assert "# expect" not in script  # It came after the violation.
    expected, actual = report.split("#### Expected Result")[1].split("#### Actual Result")
    assert "a live replacement beats a dead original" in expected
    assert "the server stopped the replacement" in actual


@pytest.mark.parametrize(
    ("folder", "cause"),
    [
        (lambda out: out, "takes one run's folder"),
        (lambda out: as_if_on_nomad(out, "reboot-keeps-replacement"), "no bug to report"),
    ],
)
def test_a_folder_with_no_bug_of_nomads_is_refused(tmp_path, folder, cause):
    result = simoom("report", "--issue", folder(tmp_path))
    assert (result.exit_code, result.stdout) == (2, "")
    assert cause in result.stderr


def test_a_violation_on_sim_is_not_reported_as_nomads(tmp_path):
    simoom("run", "reboot-keeps-replacement", "--defect=reconnect-by-score-only", "--out", tmp_path)
    [path] = tmp_path.rglob("history.jsonl")
    result = simoom("report", "--issue", path.parent)
    assert result.exit_code == 2
    assert "shows nothing about Nomad" in result.stderr


def test_a_label_is_looked_up_since_placement_differs_between_runs(tmp_path):
    steps = "wait: {runs: {job: web, alive: true}, as: a}, stop_alloc: a, stop_agent: a.node"
    assert commands_for(tmp_path, steps) == [
        "await -ge 1 list_processes job=web",
        "the_a_node=$(oldest node list_processes job=web)",
        "the_a=$(oldest alloc list_processes job=web)",
        "nomad alloc stop -detach $the_a",
        "stop_agent $the_a_node TERM",
        "start_agent $the_a_node",
    ]


@pytest.mark.parametrize(
    ("query", "command"),
    [
        ("allocs: {job: web, status: running}, min: 2", "-ge 2 list_allocs job=web status=running"),
        ("runs: {job: web, alive: true}, min: 0, max: 2", "-le 2 list_processes job=web"),
        ("nodes: {node: leader}", "-ge 1 list_servers leader=true"),
    ],
)
def test_a_wait_polls_for_the_same_thing(tmp_path, query, command):
    assert commands_for(tmp_path, f"wait: {{{query}}}") == [f"await {command}"]


def test_healing_undoes_the_rules_where_they_were_made(tmp_path):
    steps = "partition: {node: leader, only: rpc, direction: in}, sleep: 9s, stop_job: web"
    rule = "INPUT -p tcp -m multiport --ports 4647 -j DROP"
    assert commands_for(tmp_path, steps, "{servers: 3}") == [
        "the_leader=$(oldest node list_servers leader=true)",
        f"ssh -n $the_leader iptables -I {rule}",
        "reach_leader",
        "nomad job stop -detach -yes web",
        f"ssh -n $the_leader iptables -D {rule}",
    ]


def as_in_a_file(job):
    """Without the stand-ins, and without what the `nomad` command fills in."""
    del job["Name"]
    job.get("Periodic", {}).pop("SpecType", None)
    for group in job["TaskGroups"]:
        for task in group["Tasks"]:
            del task["Config"]
    return job


def holds(read, sent):
    if isinstance(sent, dict):
        return all(holds(read.get(key), value) for key, value in sent.items())
    if isinstance(sent, list):
        return len(read or ()) == len(sent) and all(map(holds, read or (), sent))
    return read == sent


@pytest.mark.parametrize("name", catalog())
def test_a_job_file_reads_back_as_the_job_that_was_sent(name):
    for entry in read_scenario(catalog()[name]).jobs.values():
        sent = entry.job
        text = job_file(sent)
        keep = ("periodic", "parameterized", "ephemeral_disk", "service", "scaling", "cores")
        read = read_job(JobSource(text, "job"), described=True, keep=keep)
        assert holds(read, as_in_a_file(json.loads(json.dumps(sent)))), text


def test_users_text_stays_text(tmp_path):
    name = "a'b\"$(c)`d`${e}%{f}```"
    job = {"ID": name, "TaskGroups": [{"Name": "g", "Tasks": [{"Name": "t", "Driver": "exec"}]}]}
    (tmp_path / "job.json").write_text(json.dumps({"Job": job}))
    scenario = {
        "title": "<b>@someone</b> #12",
        "jobs": {"web": {"file": "job.json"}},
        "steps": [
            {"submit": "web"},
            {"evaluate": "web"},
            {"expect": {"runs": {"job": "web"}, "count": 2}},
        ],
    }
    (tmp_path / "a.chaos.yaml").write_text(json.dumps(scenario))
    folder = as_if_on_nomad(tmp_path / "out", tmp_path / "a.chaos.yaml")
    report = simoom("report", "--issue", folder).stdout

    [text] = [text for file, text in files_in(report).items() if file.endswith(".nomad.hcl")]
    assert read_job(JobSource(text, "job"))["ID"] == name
    [command] = [line for line in script_in(report).splitlines() if "job eval" in line]
    echo = f'nomad() {{ printf %s "$4"; }}; {command}'
    assert subprocess.run(["sh", "-c", echo], capture_output=True, text=True).stdout == name
    assert "\\<b\\>@\N{WORD JOINER}someone\\</b\\> \\#12" in report
