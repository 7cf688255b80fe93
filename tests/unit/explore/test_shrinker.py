from dataclasses import replace
from itertools import cycle

from simoom import Violated
from simoom.engine.result import RunOptions
from simoom.engine.runner import run_scenario
from simoom.explore import shrinker
from simoom.explore.failure import Symptom
from simoom.explore.shrinker import Shrinker
from simoom.history.records import ClusterShape, FaultLanded
from simoom.scenario.reader import read_scenario
from simoom.scenario.writer import step_text
from support.scenario_files import read, save

CLUTTERED = """\
cluster: {clients: 4, heartbeat_grace: 4s}
jobs:
  web:
    spec: |
      job "web" {
        group "app" {
          count = 4
          update { min_healthy_time = "1s" }
          restart { attempts = 1 }
          task "server" {
            driver = "raw_exec"
            kill_timeout = "9s"
          }
          task "proxy" { driver = "raw_exec" }
        }
        group "cache" {
          task "store" { driver = "raw_exec" }
        }
      }
    task: {ignores_stop: true, by_node: {client-4: {exit_code: 3}}}
  report:
    spec: |
      job "report" {
        type = "batch"
        group "work" {
          task "build" { driver = "raw_exec" }
        }
      }
steps:
  - submit: report
  - submit: web
  - wait: {runs: {job: web, alive: true}, as: first}
  - repeat: {times: 2, steps: [{reset_connections: first.node}, {sleep: 1s}]}
  - together: [{latency: {node: client-2, delay: 50ms}}, {evaluate: web}]
  - sleep: 7s
  - heal
  - settle
"""


def shrunk(scenario, options, **how):
    failing = run_scenario(scenario, options)
    symptom = Symptom.of(failing.history, failing.judgement.violations[0])
    shrinking = Shrinker(failing, symptom, options, **{"attempts": 1, **how})
    finished = shrinking.shrink()
    assert symptom.violation_in(shrinking.best)
    return shrinking.best.scenario, finished


def texts(scenario):
    return [step_text(step) for step in scenario.steps]


def no_reset_while_web_runs(history):
    for fault in history.of(FaultLanded):
        runs = (run for run in history.runs if run.job == "web")
        if fault.keyword == "reset_connections" and any(run.start < fault.at for run in runs):
            yield Violated(fault.at, "a connection was reset")


RESETS = RunOptions(checks={"no-resets": no_reset_while_web_runs})


def test_steps_jobs_groups_clients_counts_and_policies_all_go(tmp_path):
    scenario, finished = shrunk(read_scenario(save(tmp_path, CLUTTERED)), RESETS)
    assert finished
    assert texts(scenario) == ["submit: web", "reset_connections: client-1"]
    assert scenario.cluster == ClusterShape(clients=1)
    [entry] = scenario.jobs.values()
    [group] = entry.job["TaskGroups"]
    [task] = group["Tasks"]
    assert (set(group), group["Count"]) == ({"Name", "Count", "Tasks"}, 1)
    assert set(task) == {"Name", "Driver", "Config", "Resources"}
    assert "ignores_stop" not in task["Config"]["args"][0]


def test_a_long_sleep_becomes_the_shortest_round_one_that_still_fails(tmp_path):
    def nothing_late(history):
        for fault in history.of(FaultLanded):
            if fault.at > 20 and fault.keyword == "pause":
                yield Violated(fault.at, "too late")

    long = read(tmp_path, "submit: web", "sleep: 431.5s", "pause: client-2")
    scenario, _ = shrunk(long, RunOptions(checks={"nothing-late": nothing_late}))
    assert texts(scenario) == ["sleep: 30s", "pause: client-1"]


def test_steps_that_only_pass_the_time_become_a_sleep(tmp_path):
    def nothing_late(history):
        for fault in history.of(FaultLanded):
            if fault.at > 99 and fault.keyword == "pause":
                yield Violated(fault.at, "too late")

    slow = read(tmp_path, *["reboot: {node: client-1, down_for: 11s}"] * 9, "pause: client-1")
    scenario, _ = shrunk(slow, RunOptions(checks={"nothing-late": nothing_late}))
    assert len(scenario.steps) <= shrinker.SHORT_ENOUGH_STEPS
    assert "sleep" in [step.keyword for step in scenario.steps]


def test_a_step_stays_if_another_cannot_do_without_it(tmp_path):
    padded = read(
        tmp_path,
        "submit: web",
        "stop_agent: client-2",
        "sleep: 3s",
        "corrupt_state: {node: client-2, how: garbage}",
        "start_agent: client-2",
        "settle",
    )
    scenario, _ = shrunk(padded, RunOptions(defects=("exit-on-damaged-state",)))
    assert [step.keyword for step in scenario.steps] == ["stop_agent", "corrupt_state"]
    assert run_scenario(scenario, RunOptions()).judgement.verdict == "pass"


def test_a_claim_does_not_end_up_failing_for_want_of_its_job(tmp_path):
    claim = "expect: {runs: {job: web, alive: true}, count: 2, within: 7s}"
    scenario, _ = shrunk(read(tmp_path, "gc: server-1", "submit: web", claim), RunOptions())
    assert [step.keyword for step in scenario.steps] == ["submit", "expect"]
    assert scenario.steps[1].within == 7


def test_a_claim_that_a_defect_breaks_still_holds_without_the_defect(tmp_path):
    scenario = read(
        tmp_path,
        "submit: web",
        "stop_agent: client-1",
        "corrupt_state: {node: client-1, how: garbage}",
        "start_agent: client-1",
        "expect: {nodes: {node: client-1, agent: up}, within: 0s, for: 5s}",
        more="skip_checks: {no-crashes: the claim is under test}",
    )
    scenario, _ = shrunk(scenario, RunOptions(defects=("exit-on-damaged-state",)))
    assert run_scenario(scenario, RunOptions()).judgement.verdict == "pass"
    assert len(scenario.steps) == 4


def test_with_no_time_it_hands_back_the_failure_as_it_came(tmp_path):
    cluttered = read_scenario(save(tmp_path, CLUTTERED))
    assert shrunk(cluttered, RESETS, within_seconds=0) == (cluttered, False)


def test_with_no_time_it_still_does_the_work_that_is_assured_and_no_more(tmp_path):
    cluttered = read_scenario(save(tmp_path, CLUTTERED))
    scenario, finished = shrunk(cluttered, RESETS, within_seconds=0, assured_records=500)
    assert not finished
    assert len(scenario.steps) < len(cluttered.steps)


def test_a_failure_that_shows_in_one_run_of_three_shrinks_all_the_way(tmp_path, monkeypatch):
    lucky = cycle((False, False, True))

    def racy(scenario, options):
        return run_scenario(scenario, options if next(lucky) else replace(options, checks={}))

    monkeypatch.setattr(shrinker, "run_scenario", racy)
    padded = read(tmp_path, "gc: server-1", "submit: web", "heal", "reset_connections: client-2")
    scenario, _ = shrunk(padded, RESETS, attempts=3)
    assert texts(scenario) == ["submit: web", "reset_connections: client-1"]


def test_kills_give_way_to_a_task_that_fails_by_itself(tmp_path):
    def at_most_four_failures(history):
        failed = [run for run in history.runs if run.ended and not run.succeeded]
        if len(failed) > 4:
            yield Violated(failed[-1].end, "too many")

    steps = ["submit: web"]
    for number in range(5):
        steps += [f"wait: {{runs: {{job: web, alive: true}}, as: a{number}}}"]
        steps += [f"kill_task: a{number}"]
    options = RunOptions(checks={"few-failures": at_most_four_failures})
    scenario, _ = shrunk(read(tmp_path, *steps), options)
    assert [step.keyword for step in scenario.steps] == ["submit", "sleep"]


def test_servers_differences_clocks_and_disks_go_where_they_do_not_matter(tmp_path):
    text = """\
cluster:
  servers: 3
  clients:
    db: {datacenter: east, meta: {rack: r1}, host_volumes: [data]}
    web: {count: 2, class: ssd}
jobs:
  web:
    spec: |
      job "web" {
        group "app" {
          task "server" { driver = "raw_exec" }
        }
      }
steps:
  - submit: web
  - shift_clock: {node: leader, by: 1h}
  - fill_disk: db
  - free_disk: db
  - restart_agent: leader
  - sleep: 10s
  - reset_connections: db
"""
    scenario, _ = shrunk(read_scenario(save(tmp_path, text)), RESETS)
    assert scenario.cluster == ClusterShape(clients=1)
    assert texts(scenario) == ["submit: web", "reset_connections: client-1"]
