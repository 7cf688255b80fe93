"""The whole path, from each bundled scenario to its verdict."""

import json
import os
import subprocess
import sys
from dataclasses import replace

import pytest

from simoom.catalog import catalog
from simoom.engine.result import RunOptions
from simoom.engine.runner import run_scenario
from simoom.history.records import EvalChanged
from simoom.scenario.reader import read_scenario
from simoom.scenario.steps import Expect, Never
from simoom.targets.defects import DEFECTS
from support.scenarios import violated

PARTNERS = {
    "persist-destroyed-alloc": "restore-without-local-state",
    "delayed-eval-spawns-delayed": "lost-later-as-inplace",
}

# Each defect, the scenario that meets it, and the checks that must turn red.
CATCHES = {
    "persist-destroyed-alloc": ("collected-batch-stays-finished", "no-reruns"),
    "restore-without-local-state": ("missing-task-state-reruns-nothing", "no-reruns"),
    "reconnect-by-score-only": ("reboot-keeps-replacement", "reconnect-choice"),
    "ready-before-alloc-sync": ("returning-node-reports-first", "no-duplicates"),
    "pull-terminal-allocs": ("restart-skips-collected-allocs", "lean-restart"),
    "skip-any-with-next-alloc": ("kept-original-is-updated", "no-duplicates", "converges"),
    "startup-grace-inverted": ("agent-restart-trips-no-fence", "no-needless-stop"),
    "delayed-eval-spawns-delayed": ("lost-fenced-alloc-waits-once", "bounded-evals"),
    "lost-later-as-inplace": ("lost-fenced-alloc-waits-once", "bounded-evals"),
    "ignore-surviving-tasks": ("lost-state-db-leaves-no-orphan", "no-leaks"),
    "exit-on-damaged-state": ("damaged-state-db-is-set-aside", "no-crashes"),
    "blocked-reschedule-drops-tracker": ("blocked-reschedule-keeps-count", "reschedule-policy"),
}

# They need what `sim` lacks: an agent setting, a release, a job's block, or all servers wiped.
FOR_NOMAD_ALONE = {
    "client-gc-blocks-no-start",
    "cut-off-restart-keeps-services",
    "drain-on-shutdown-finishes",
    "fence-stops-work-with-services",
    "pool-change-moves-a-sticky-alloc",
    "restore-replaces-a-gone-node",
    "servers-upgrade-one-by-one",
    "services-outlast-a-short-outage",
    "system-deployment-with-old-client-ends",
    "two-drains-keep-max-parallel",
}

BOTH_TARGETS = ["sim", pytest.param("docker", marks=pytest.mark.docker)]


def run_unaided(name, *defects, target="sim"):
    """With no claim of its own, so that only a check can fail it."""
    scenario = read_scenario(catalog()[name])
    steps = tuple(step for step in scenario.steps if not isinstance(step, Expect | Never))
    return run_scenario(replace(scenario, steps=steps), RunOptions(target=target, defects=defects))


def simoom(*arguments, hash_seed):
    environment = {**os.environ, "PYTHONHASHSEED": hash_seed}
    command = [sys.executable, "-m", "simoom", *arguments, "--json"]
    output = subprocess.run(command, env=environment, capture_output=True, text=True).stdout
    return [json.loads(line) for line in output.splitlines()]


@pytest.mark.parametrize("name", catalog())
def test_with_no_defect_it_passes(name):
    scenario = read_scenario(catalog()[name])

    verdict = "unsupported" if name in FOR_NOMAD_ALONE else "pass"

    for seed in range(5):
        result = run_scenario(scenario, RunOptions(seed=seed))
        assert result.judgement.verdict == verdict, result.as_json()


def test_every_defect_has_a_scenario():
    assert CATCHES.keys() == DEFECTS.keys()


@pytest.mark.parametrize("target", BOTH_TARGETS)
@pytest.mark.parametrize("defect", CATCHES)
def test_a_check_catches_the_defect_unaided(defect, target):
    name, *checks = CATCHES[defect]
    partner = [PARTNERS[defect]] if defect in PARTNERS else []

    result = run_unaided(name, defect, *partner, target=target)

    assert set(checks) <= set(violated(result)), result.as_json()
    assert result.judgement.known


@pytest.mark.parametrize("target", BOTH_TARGETS)
@pytest.mark.parametrize("name", ["reboot-keeps-replacement", "lost-state-db-leaves-no-orphan"])
def test_with_no_defect_the_checks_stay_quiet_unaided(name, target):
    result = run_unaided(name, target=target)

    assert result.judgement.verdict == "pass", result.as_json()


@pytest.mark.parametrize("alone", ["persist-destroyed-alloc", "restore-without-local-state"])
def test_collected_work_reruns_only_with_both_defects(alone):
    assert violated(run_unaided("collected-batch-stays-finished", alone)) == []


def test_only_with_its_own_defect_does_a_delayed_eval_breed():
    def delayed_children_of_delayed(*defects):
        evals = run_unaided("lost-fenced-alloc-waits-once", *defects).history.of(EvalChanged)
        delayed = {change.id: change for change in evals if change.wait_until is not None}
        return [change for change in delayed.values() if change.previous in delayed]

    assert not delayed_children_of_delayed("lost-later-as-inplace")
    assert delayed_children_of_delayed("lost-later-as-inplace", "delayed-eval-spawns-delayed")


def test_one_seed_gives_one_digest_in_any_process_and_check_repeats_the_verdict(tmp_path):
    run = ["run", "--defect", "reconnect-by-score-only", "--seed", "7", "--out", str(tmp_path)]
    first, second = (simoom(*run, hash_seed=hash_seed) for hash_seed in ("1", "2"))

    assert len(first) == len(catalog())
    assert [line["digest"] for line in first] == [line["digest"] for line in second]
    reboot = next(line for line in first if line["scenario"] == "reboot-keeps-replacement")
    [checked] = simoom("check", reboot["history"], hash_seed="3")
    assert reboot["verdict"] == "violation"
    assert {**checked, "wall_seconds": 0} == {**reboot, "wall_seconds": 0}
