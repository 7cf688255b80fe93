import json
import os
import shlex
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest
from msgspec import structs

from simoom.catalog import catalog
from simoom.checks.findings import Violated, Violation
from simoom.engine.result import RunOptions
from simoom.engine.runner import run_scenario
from simoom.jobspec.read import read_job
from simoom.jobspec.source import JobSource
from simoom.report.issue.functions import definitions_for
from simoom.report.issue.job_file import job_file
from simoom.report.issue.script import reproduction
from simoom.report.stored import read_summary, write_summary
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


def steps_for(tmp_path, steps, settings=""):
    path = tmp_path / "a.chaos.yaml"
    path.write_text(f"{settings}\n{WEB}steps: [submit: web, {steps}]\n")
    history = run_scenario(read_scenario(path), RunOptions()).history
    return reproduction(history, history.ends_at, "web", "", "")


def commands_for(tmp_path, steps, settings=""):
    lines = steps_for(tmp_path, steps, settings).commands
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
        (lambda out: out, "not a run's folder"),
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
    assert commands_for(tmp_path, steps, "cluster: {servers: 3}") == [
        "the_leader=$(oldest node list_servers leader=true)",
        f"ssh -n $the_leader iptables -I {rule}",
        "reach_leader",
        "nomad job stop -detach -yes web",
        f"ssh -n $the_leader iptables -D {rule}",
    ]


def test_the_label_of_a_replacement_is_not_given_to_an_older_alloc(tmp_path):
    steps = steps_for(
        tmp_path,
        "wait: {runs: {job: web, alive: true}, as: a}, stop_alloc: a, "
        "wait: {allocs: {replaces: a, status: running}, as: b}, stop_alloc: b",
    )
    [binding] = [line for line in steps.commands if line.startswith("the_b=")]
    allocs = ["A name=web[0]", "other name=web[1]", "B name=web[0]", "another name=web[1]"]
    rows = shlex.join(f" alloc={alloc} status=running" for alloc in allocs)
    listing = f"list_allocs() {{ printf '%s\\n' {rows}; }}"
    assert sh("\n".join([*steps.functions, listing, "the_a=A", binding, "echo $the_b"])) == "B\n"


def test_a_step_that_was_skipped_is_not_taken(tmp_path):
    steps = (
        "wait: {allocs: {job: web, status: lost}, within: 1s, as: a}, power_off: a.node, "
        "stop_alloc: a, evaluate: web"
    )
    assert commands_for(tmp_path, steps, "skip_unmet: true") == ["nomad job eval -detach web"]


def test_an_api_step_sends_the_job_and_the_ids_that_it_names(tmp_path):
    steps = (
        "wait: {runs: {job: web, alive: true}, as: a}, "
        "api: {path: '/v1/job/${a.job_id}'}, api: {path: '/v1/node/${client-1}'}, "
        "api: {method: PUT, path: /v1/jobs, body: {Job: '${web.spec}'}}, "
        "submit: {job: web, count: 3}"
    )
    *_, job, node, put, submit = commands_for(tmp_path, steps)
    stand_ins = 'curl() { printf "%s\\n" "$@"; }; oldest() { echo $1; }; node_id() { echo ID-$1; }'
    words = sh(f"{stand_ins}; {job}; {node}; {put}").splitlines()

    assert {"/v1/job/job", "/v1/node/ID-client-1"} < set(words)
    [task] = json.loads(words[words.index("--data") + 1])["Job"]["TaskGroups"][0]["Tasks"]
    assert task["Config"]["command"] == "/bin/sh"
    assert "alloc=${NOMAD_ALLOC_ID}" in task["Config"]["args"][-1]
    assert "count = 3" in steps_for(tmp_path, steps).job_files[submit.split()[-1]]


def sh(script, **options):
    return subprocess.run(["sh", "-c", script], capture_output=True, text=True, **options).stdout


@pytest.mark.skipif(not all(map(shutil.which, ("ps", "setsid"))), reason="needs ps and setsid")
def test_an_agent_starts_only_if_it_is_down_and_keeps_its_release(tmp_path):
    for name in ("nomad", "nomad-1.9.7"):
        (tmp_path / name).write_text(f"#!/bin/sh\necho {name}; exec sleep 20\n")
        (tmp_path / name).chmod(0o755)
    steps = """
        ssh() { shift 2; sh -c "$*"; }
        started() { until [ $(wc -l <agent.log) -ge $1 ]; do sleep 0.05; done; }
        REPRO=$PWD; : >agent.log
        start_agent here nomad-1.9.7; started 1; cat pid
        start_agent here; cat pid; stop_agent here KILL
        start_agent here; started 2; stop_agent here KILL
    """
    path = {"PATH": f"{tmp_path}:{os.environ['PATH']}"}
    pids = sh("\n".join([*definitions_for(steps), steps]), cwd=tmp_path, env=path, timeout=120)

    assert len(set(pids.split())) == 1
    assert (tmp_path / "agent.log").read_text().split() == ["nomad-1.9.7"] * 2


@pytest.fixture
def known_bug(tmp_path):
    """A run on real Nomad, whose one violation is a bug in the catalogue."""
    stored = Path(__file__).parents[2] / "compatibility" / "0.2" / "run-on-nomad"
    return shutil.copytree(stored, tmp_path / "run")


def add_violation(folder, check, **finding):
    summary = read_summary(folder)
    added = Violation(check, Violated(at=32.0, **finding))
    judgement = replace(summary.judgement, violations=(*summary.judgement.violations, added))
    write_summary(folder, structs.replace(summary, judgement=judgement))


def test_a_known_bug_is_named_as_such_and_yields_to_a_new_one(known_bug):
    known = simoom("report", "--issue", known_bug / "history.jsonl")
    assert "stays short" in known.stdout.splitlines()[0]
    assert "catalogue has this bug as fenced-batch-is-not-complete" in known.stderr

    add_violation(known_bug, "no-leaks", message="a process was left")
    new = simoom("report", "--issue", known_bug)
    assert new.stdout.startswith("## a process was left")
    assert "catalogue" not in new.stderr
    assert simoom("report", "--issue", known_bug, "--only=converges").stdout.startswith("## report")

    neither = simoom("report", "--issue", known_bug, "--only=web")
    assert neither.exit_code == 2
    assert "These did: converges, no-leaks, report" in neither.stderr


def test_a_report_of_a_crash_has_the_start_of_its_stack_trace(known_bug):
    add_violation(known_bug, "no-crashes", message="it exited unasked", node="client-1")
    trace = ["panic: runtime error", *(f"\tframe {number}" for number in range(500))]
    (known_bug / "client-1.log").write_text("\n".join(["  31.000000 starting", *trace]))
    assert "panic: runtime error\n    frame 0\n" in simoom("report", "--issue", known_bug).stdout


def test_log_lines_are_those_that_led_to_the_violation(known_bug):
    [violation] = read_summary(known_bug).judgement.violations
    [alloc] = violation.finding.allocs
    lines = [f"  16.000000 the cause {alloc}", *[f"  90.000000 long after {alloc}"] * 99]
    (known_bug / "client-1.log").write_text("\n".join(lines))
    report = simoom("report", "--issue", known_bug).stdout
    assert "the cause" in report
    assert "long after" not in report


def test_a_report_fits_the_tracker_or_says_what_to_do(known_bug):
    [scenario] = known_bug.glob("*.chaos.yaml")
    scenario.write_text(scenario.read_text() + "# A long scenario.\n" * 4000)
    fitted = simoom("report", "--issue", known_bug)
    assert len(fitted.stdout) <= 65_536
    assert "nomad job run" in fitted.stdout
    assert f"attach {scenario}" in fitted.stderr

    add_violation(known_bug, "no-leaks", message="leak", story=((1.0, "an event" * 9000),))
    assert f"simoom shrink {known_bug}" in simoom("report", "--issue", known_bug).stderr


def test_a_history_that_lacks_the_steps_to_the_violation_is_refused(known_bug):
    path = known_bug / "history.jsonl"
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    result = simoom("report", "--issue", known_bug)
    assert (result.exit_code, result.stdout) == (2, "")
    assert "is not whole" in result.stderr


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
    assert sh(echo) == name
    assert "\\<b\\>@\N{WORD JOINER}someone\\</b\\> \\#12" in report
