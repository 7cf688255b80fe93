"""`sim` with a defect plays the part of Nomad: the bug shows there, and not in the screening."""

from dataclasses import replace

import pytest

from simoom.engine.result import RunOptions
from simoom.engine.runner import run_scenario
from simoom.explore import screening
from simoom.explore.failure import Symptom
from simoom.explore.first_cut import subject_alone
from simoom.explore.on_sim import for_sim
from simoom.explore.shrink_tasks import Screen, TryCandidate
from simoom.explore.shrinking import Shrinking
from simoom.explore.subject import subject_of
from simoom.history.records import StepStarted
from simoom.pool import Lost
from simoom.scenario.reader import read_scenario
from simoom.scenario.writer import step_text
from support.scenario_files import RECONNECTING_JOB, save

PACKED = (
    RECONNECTING_JOB
    + """\
  logs:
    spec: |
      job "logs" {
        group "ship" {
          count = 2
          constraint { distinct_hosts = true }
          task "tail" { driver = "raw_exec" }
        }
      }
cluster: {servers: 3, clients: 2}
steps:
  - submit: {job: logs, wait: false}
  - sleep: 1s
  - submit: web
  - sleep: 3s
  - restart_agent: follower
  - evaluate: logs
  - wait: {runs: {job: logs, node: client-1}, as: one}
  - wait: {runs: {job: logs, node: client-2}, as: two}
  - gc: one.node
  - gc: two.node
  - power_off: VICTIM
  - sleep: 20s
  - evaluate: logs
  - power_on: VICTIM
  - sleep: 20s
  - stop_job: logs
  - evaluate: web
  - settle
"""
)
ONE_SERVER = screening.Approach.WITHOUT_SERVER_FAULTS
BUGGY = RunOptions(defects=("reconnect-by-score-only",))


@pytest.fixture(scope="module")
def failing(tmp_path_factory):
    """The fault finds the job's node by the label of another job's alloc."""
    for victim in ("one.node", "two.node"):
        path = save(tmp_path_factory.mktemp("packed"), PACKED.replace("VICTIM", victim))
        if (result := run_scenario(read_scenario(path), BUGGY)).judgement.violations:
            return result
    raise AssertionError("the defect does not show")


@pytest.fixture(scope="module")
def ladder(failing):
    symptom = Symptom.of(failing.history, failing.judgement.violations[0])
    return screening.ladder(failing, symptom, RunOptions(), ONE_SERVER)


def checks_broken(scenario, seed):
    return {v.check for v in run_scenario(scenario, replace(BUGGY, seed=seed)).judgement.violations}


def shrinking_of(failing, **how):
    return Shrinking(failing, failing.judgement.violations[0], screened=True, **how)


def test_the_first_cut_drops_other_jobs_and_aims_the_faults_at_the_job_that_failed(failing):
    finding = failing.judgement.violations[0].finding
    cut = subject_alone(failing.scenario, failing, finding, subject_of(failing.history, finding))
    texts = [step_text(step) for step in cut.steps]
    assert list(cut.jobs) == ["web"]
    assert {"power_off: alloc1.node", "power_on: alloc1.node"} <= set(texts)
    assert "evaluate: web" not in texts
    assert all("reconnect-choice" in checks_broken(cut, seed) for seed in (1, 2, 3))


def test_the_first_candidate_is_short_and_fails_wherever_the_work_lands(ladder):
    first = ladder[0]
    assert len(first.steps) <= 8
    assert (first.cluster.servers, list(first.jobs)) == (1, ["web"])
    assert all("reconnect-choice" in checks_broken(first, seed) for seed in (5, 6, 7))


def test_no_candidate_has_lost_the_trigger(ladder):
    assert len(ladder) >= 3
    for candidate in ladder:
        keywords = {step.keyword for step in candidate.steps}
        assert "submit" in keywords
        assert keywords & {"power_off", "reboot"}


def test_what_sim_cannot_run_still_gets_its_first_cut(failing):
    unsupported = replace(failing.scenario, server_config="server { num_schedulers = 1 }")
    symptom = Symptom.of(failing.history, failing.judgement.violations[0])
    [first, *_] = screening.ladder(
        replace(failing, scenario=unsupported), symptom, RunOptions(), ONE_SERVER
    )
    assert list(first.jobs) == ["web"]


def test_blocks_that_sim_lacks_do_not_keep_it_from_screening(failing):
    web = failing.scenario.jobs["web"]
    groups = [{**group, "EphemeralDisk": {"Sticky": True}} for group in web.job["TaskGroups"]]
    jobs = {**failing.scenario.jobs, "web": replace(web, job={**web.job, "TaskGroups": groups})}
    sticky = replace(failing.scenario, jobs=jobs)
    assert run_scenario(sticky, RunOptions()).judgement.verdict == "unsupported"
    assert run_scenario(for_sim(sticky), RunOptions()).history.allocs


def test_candidates_go_out_side_by_side_and_the_smallest_that_fails_wins(failing, ladder):
    shrinking = shrinking_of(failing, workers=3)
    one_server, several = iter(shrinking.next_task, None)
    shrinking.take(one_server, ladder)
    shrinking.take(several, [])
    tasks = list(iter(shrinking.next_task, None))
    assert [task.candidate for task in tasks] == ladder[:3]
    results = [task.run(BUGGY) for task in tasks]
    for task, result in zip(tasks, results, strict=True):
        shrinking.take(task, result)
    assert shrinking.steps == min(len(each.scenario.steps) for each in results if each) <= 8
    assert isinstance(shrinking.next_task(), Screen)


@pytest.mark.parametrize(("miss", "finished"), [(None, True), (Lost("no engine"), False)])
def test_it_gives_up_when_run_after_run_gains_nothing(failing, miss, finished):
    shrinking = shrinking_of(failing, attempts=1)
    shorter = [replace(failing.scenario, steps=failing.scenario.steps[:n]) for n in range(9, 15)]
    while task := shrinking.next_task():
        shrinking.take(task, shorter if isinstance(task, Screen) else miss)
    assert (shrinking.is_over, shrinking.runs, shrinking.best) == (True, 4, failing)
    assert shrinking.finished == finished


def test_with_no_time_left_it_ends_unfinished(failing):
    shrinking = shrinking_of(failing, within_seconds=0)
    assert shrinking.next_task() is None
    assert (shrinking.is_over, shrinking.finished) == (True, False)


def test_a_candidate_that_has_shown_the_bug_is_not_healed_or_settled(failing):
    symptom = Symptom.of(failing.history, failing.judgement.violations[0])
    task = TryCandidate(symptom, failing.history.header, failing.scenario)
    assert any(step.closing for step in failing.history.of(StepStarted))
    assert not any(step.closing for step in task.run(BUGGY).history.of(StepStarted))
    assert task.run(RunOptions()) is None
    assert isinstance(task.run(RunOptions(most_records=50)), Lost)
