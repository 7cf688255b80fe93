"""`sim` with a defect plays the part of Nomad, and the check that would catch it is skipped."""

import pytest

from simoom.checks.findings import SAME_AS_SIM
from simoom.engine.result import RunOptions
from simoom.engine.runner import run_scenario
from simoom.explore.compare import compared, with_differences
from simoom.explore.compare.divergence import Divergence, JobStory, divergence
from simoom.explore.compare.with_sim import compare_jobs
from simoom.explore.failure import Symptom
from simoom.explore.shrinking import Shrinking
from simoom.report.text import replay_command
from simoom.scenario.reader import read_scenario
from support.scenario_files import RECONNECTING_JOB, save

TWO_JOBS = (
    RECONNECTING_JOB
    + """\
  idle:
    spec: |
      job "idle" {
        group "app" {
          count = 0
          task "server" { driver = "raw_exec" }
        }
      }
skip_checks: {reconnect-choice: compared, no-duplicates: compared, converges: compared}
steps:
  - submit: web
  - submit: {job: idle, wait: false}
  - wait: {runs: {job: web}, as: original}
  - partition: original.node
  - sleep: 20s
  - heal
  - sleep: 20s
"""
)
BUGGY = RunOptions(defects=("skip-any-with-next-alloc",))


def run(tmp_path, options, text=TWO_JOBS):
    return run_scenario(read_scenario(save(tmp_path, text)), options)


@pytest.fixture(scope="module")
def differing(tmp_path_factory):
    result = run(tmp_path_factory.mktemp("compare"), BUGGY)
    assert result.judgement.verdict == "pass"
    return result


def test_a_job_that_ends_otherwise_twice_is_a_violation_with_both_outcomes(differing):
    result = compared(differing, BUGGY)
    [violation] = result.judgement.violations
    assert (result.judgement.verdict, violation.check) == ("violation", SAME_AS_SIM)
    assert violation.finding.job == "web"
    assert [line.partition(":")[0] for _, line in violation.finding.story] == ["on Nomad", "on sim"]
    assert " shrink " in replay_command(result)


def test_a_difference_that_does_not_come_again_is_a_race(differing):
    assert compared(differing, RunOptions()) is differing


def test_sim_agrees_with_itself(tmp_path):
    assert set(compare_jobs(run(tmp_path, RunOptions(seed=9))).values()) == {"the same"}


def test_a_job_that_broke_a_check_is_left_out_and_the_rest_is_compared(tmp_path):
    checked = "\n".join(line for line in TWO_JOBS.splitlines() if "skip_checks" not in line)
    verdicts = compare_jobs(run(tmp_path, BUGGY, checked))
    assert verdicts == {"web": "it broke a check", "idle": "the same"}


def test_a_deliberate_difference_is_not_reported(tmp_path):
    purged = f"{TWO_JOBS}  - stop_job: {{job: web, purge: true}}\n  - submit: web\n"
    result = run(tmp_path, BUGGY, purged)
    assert "deliberate" in compare_jobs(result)["web"]


def test_runs_in_which_a_fault_met_other_allocs_are_not_comparable(tmp_path, differing):
    by_name = (TWO_JOBS.replace("original.node", f"client-{n}") for n in (1, 2))
    stories = [JobStory(run(tmp_path, RunOptions(), text).history, "web") for text in by_name]
    found = {type(divergence(JobStory(differing.history, "web"), each)) for each in stories}
    assert divergence(*stories) == "incomparable"
    assert found == {str, Divergence}


def test_a_difference_shrinks_to_the_same_difference(differing):
    failing = with_differences(differing)
    [violation] = failing.judgement.violations
    shrinking = Shrinking(failing, violation, attempts=1, screened=True)
    while shrinking.best is failing and (task := shrinking.next_task()):
        shrinking.take(task, task.run(BUGGY))
    assert list(shrinking.best.scenario.jobs) == ["web"]
    assert Symptom.of(failing.history, violation).violation_in(shrinking.best)
