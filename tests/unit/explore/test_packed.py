from dataclasses import replace
from functools import cache
from random import Random

import pytest

from simoom.engine.result import RunOptions
from simoom.engine.runner import run_scenario
from simoom.explore.generator import run_seed
from simoom.explore.packed.story import compose_packed
from simoom.explore.reach import reach_of
from simoom.explore.recipe import Recipe
from simoom.jobspec import kept_in, spell_for
from simoom.scenario.steps import Settle, Submit, Wait
from simoom_faults.fault import Fault
from support.scenario_files import read, read_back

NOMAD = "nomad:1.11.3"


@cache
def packed(seed, servers):
    return run_seed(RunOptions(seed=seed), reach_of(NOMAD, servers), {})


def workload(seed, target, runs_on=None):
    return compose_packed(Recipe(seed), Random(seed), reach_of(target), runs_on or target)[0]


@pytest.mark.parametrize(("seed", "servers"), [(0, 3), (1, 3), (2, 1)])
def test_many_jobs_go_through_one_run_of_faults_and_the_reference_passes(seed, servers):
    result = packed(seed, servers)
    assert result.judgement.verdict == "pass", result.as_json()
    assert len({run.job.partition("/")[0] for run in result.history.runs}) >= 9
    assert any(isinstance(step, Fault) for step in result.scenario.steps)


def test_it_is_a_scenario_that_replays_exactly(tmp_path):
    result = packed(0, 3)
    scenario = read_back(result.scenario, tmp_path)
    assert scenario == result.scenario
    assert run_scenario(scenario, RunOptions(seed=0)).digest == result.digest


def test_no_step_waits_for_what_a_job_may_never_do():
    steps = packed(0, 3).scenario.steps + packed(1, 3).scenario.steps
    assert not any(isinstance(step, Settle) or getattr(step, "wait", False) for step in steps)
    waits = [step for step in steps if isinstance(step, Wait) and step.query.subject != "nodes"]
    assert waits
    assert all(wait.label and wait.within <= 5 for wait in waits)


def test_jobs_that_never_run_cost_the_last_one_neither_its_steps_nor_its_verdict():
    scenario = packed(0, 3).scenario
    steps = [s for s in scenario.steps if not isinstance(s, Submit) or s.job == "tolerant"]
    judgement = run_scenario(replace(scenario, steps=tuple(steps)), RunOptions()).judgement
    assert (judgement.verdict, judgement.steps_ended_early) == ("pass", None)
    assert any("was skipped" in line for line in judgement.set_aside)


@pytest.mark.parametrize("target", ["docker", "nomad:1.3.14", NOMAD])
def test_the_jobs_are_ones_that_the_target_takes(target):
    reach = reach_of(target)
    for seed in range(12):
        scenario = workload(seed, target)
        assert len({entry.id for entry in scenario.jobs.values()}) >= 6
        assert reach.capabilities.has(["agent settings"]) or not scenario.server_config
        for entry in scenario.jobs.values():
            assert reach.capabilities.has(kept_in(entry.job))
            assert spell_for(entry.job, reach.spellings)


def test_a_seed_that_is_tried_on_sim_has_the_same_jobs_but_for_the_blocks_that_sim_lacks():
    def kept(scenario):
        return {block for entry in scenario.jobs.values() for block in kept_in(entry.job)}

    real, tried = workload(0, NOMAD), workload(0, NOMAD, "sim")
    assert list(real.jobs) == list(tried.jobs)
    assert set() < kept(real) - kept(tried) <= {"service", "ephemeral_disk"}


def test_a_users_own_jobs_are_never_packed(tmp_path):
    own = read(tmp_path, "submit: web").jobs
    scenario = run_seed(RunOptions(), reach_of(NOMAD), own).scenario
    assert (list(scenario.jobs), scenario.skip_unmet) == (["web"], False)
