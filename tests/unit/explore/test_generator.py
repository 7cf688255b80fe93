from dataclasses import replace
from random import Random

import pytest

from simoom.engine.result import RunOptions
from simoom.engine.runner import run_scenario
from simoom.engine.session import Session
from simoom.explore.exercised import Exercised
from simoom.explore.focus import ANYTHING
from simoom.explore.generator import run_seed
from simoom.explore.reach import reach_of
from simoom.explore.rotation import SHARES, turn_of
from simoom.explore.workload import draw_workload
from simoom.history.records import Aborted
from simoom.jobspec import spell_for
from simoom.scenario.reader import read_scenario
from simoom.scenario.steps import Sleep, Submit
from simoom.scenario.walk import walk
from simoom.scenario.writer import write_scenario
from simoom_faults.fault import Fault
from support.explored import explored
from support.scenario_files import read, save

SIM = reach_of("sim")


def written_and_read(scenario, folder):
    path = save(folder, write_scenario(scenario), f"{scenario.name}.chaos.yaml")
    return replace(read_scenario(path), path=None)


@pytest.mark.parametrize("seed", range(8))
def test_what_a_seed_did_is_a_scenario_that_replays_exactly(seed, tmp_path):
    result = explored(seed)
    scenario = written_and_read(result.scenario, tmp_path)
    assert scenario == result.scenario
    assert run_scenario(scenario, RunOptions(seed=seed)).digest == result.digest


def test_a_seed_always_tells_the_same_story_and_another_seed_another():
    assert run_seed(RunOptions(seed=1), SIM, {}).digest == explored(1).digest
    assert explored(1).scenario != explored(2).scenario


@pytest.mark.parametrize("seed", range(4))
def test_a_seed_is_the_same_with_a_view_of_its_own_as_on_containers(seed, monkeypatch):
    shared = explored(seed).digest
    monkeypatch.setattr(Session, "resting_view", None)
    assert run_seed(RunOptions(seed=seed), SIM, {}).digest == shared


def test_a_short_exploration_of_the_reference_is_quiet_and_gets_somewhere():
    exercised = Exercised()
    for seed in range(sum(SHARES.values())):
        result = explored(seed)
        assert result.judgement.verdict == "pass", result.as_json()
        exercised.add(Exercised.of(result))
    assert [check for check, count in exercised.judged.items() if not count] == ["expect"]
    assert {"ready > disconnected", "ready > down"} <= exercised.node_transitions.keys()
    assert {"unknown > running", "running > lost"} <= exercised.alloc_transitions.keys()
    assert len(exercised.steps) >= 28


def test_each_seed_keeps_to_a_few_kinds_of_step():
    kinds = [frozenset(Exercised.of(explored(seed)).steps) for seed in range(8)]
    assert len(set(kinds)) == 8
    assert max(map(len, kinds)) < len(frozenset().union(*kinds))


def test_jobs_come_in_every_type_and_with_every_policy():
    jobs = [
        entry.job
        for seed in range(200)
        for entry in draw_workload(Random(seed), SIM, ANYTHING, {}).jobs.values()
    ]
    groups = [group for job in jobs for group in job["TaskGroups"]]
    tasks = [task for group in groups for task in group["Tasks"]]
    assert {job["Type"] for job in jobs} == {"service", "batch", "system", "sysbatch"}
    assert {"Disconnect", "Update", "Migrate", "ReschedulePolicy", "RestartPolicy"} <= {
        key for group in groups for key in group
    }
    hooks = {task["Lifecycle"]["Hook"] for task in tasks if "Lifecycle" in task}
    assert hooks == {"prestart", "poststart", "poststop"}


@pytest.mark.parametrize("seed", range(30))
def test_a_drawn_job_reads_back_as_it_was_written(seed, tmp_path):
    workload = draw_workload(Random(seed), SIM, ANYTHING, {})
    scenario = replace(workload, steps=tuple(map(Submit, workload.jobs)))
    assert written_and_read(scenario, tmp_path) == scenario


def test_for_an_old_nomad_it_draws_only_short_pauses_and_what_that_release_can_do():
    reach = replace(reach_of("nomad:1.3.14"), packed=False)
    for seed in {turn_of(seed)[0]: seed for seed in range(200)}.values():
        scenario = run_seed(RunOptions(seed=seed), reach, {}).scenario
        for entry in scenario.jobs.values():
            spell_for(entry.job, reach.spellings)
        for step in walk(scenario.steps):
            if isinstance(step, Fault):
                assert reach.capabilities.has(step.needs)
            if isinstance(step, Sleep):
                assert step.duration <= (130 if turn_of(seed)[0] else 25)


def test_a_run_that_writes_records_without_end_is_cut_short_and_cannot_pass(tmp_path):
    busy = read(tmp_path, "submit: web", "repeat: {times: 5000, steps: [evaluate: web]}")
    result = run_scenario(busy, RunOptions(most_records=200))
    assert result.judgement.verdict == "inconclusive"
    assert "cut short after 200 records" in str(result.history.of(Aborted))
    assert len(result.history.records) < 220
