"""Real Nomad as the judge of the checks. `make matrix` runs more scenarios, on more releases."""

import re
from dataclasses import replace
from pathlib import Path

import pytest

from simoom.catalog import catalog
from simoom.engine.result import RunOptions
from simoom.engine.runner import run_scenario
from simoom.history.records import LeaderChanged
from simoom.report.text import format_result
from simoom.scenario.reader import read_scenario
from simoom.scenario.steps import Expect
from support.scenarios import violated

pytestmark = pytest.mark.nomad

STEPS = Path(__file__).parent / "steps"
SETTINGS = Path(__file__).parent / "settings"
OLDER, NEWER = "nomad:1.9.7", "nomad:1.11.3"


@pytest.mark.parametrize("target", [OLDER, NEWER])
def test_a_glitch_that_nomad_handles_well_raises_no_alarm(target, tmp_path):
    scenario = read_scenario(catalog()["glitch-keeps-original"])

    result = run_scenario(scenario, RunOptions(target=target, out=tmp_path))

    assert result.judgement.verdict == "pass", format_result(result)
    assert result.judgement.judged["reconnect-choice"] == 1


@pytest.mark.parametrize(
    ("name", "check"),
    [
        ("killed-executor-leaves-no-orphan", "no-duplicates"),
        ("lost-state-db-leaves-no-orphan", "no-leaks"),
        ("finished-sysbatch-survives-gc", "no-reruns"),
        ("restart-skips-collected-allocs", "lean-restart"),
        ("damaged-state-db-is-set-aside", "no-crashes"),
    ],
)
def test_a_check_catches_an_open_bug_with_no_expect_to_help_it(name, check, tmp_path):
    scenario = read_scenario(catalog()[name])
    steps = tuple(step for step in scenario.steps if not isinstance(step, Expect))

    result = run_scenario(replace(scenario, steps=steps), RunOptions(target=NEWER, out=tmp_path))

    assert check in violated(result), format_result(result)
    assert result.judgement.known


@pytest.mark.parametrize(
    ("name", "check", "has_it", "is_right"),
    [
        ("affinity-change-is-in-place", "rollout-policy", OLDER, NEWER),
        ("job-status-ignores-prefix-twin", "true-status", OLDER, NEWER),
    ],
)
def test_a_check_tells_a_release_with_a_bug_from_one_without(
    name, check, has_it, is_right, tmp_path
):
    scenario = read_scenario(catalog()[name])
    unaided = replace(scenario, steps=tuple(s for s in scenario.steps if not isinstance(s, Expect)))

    wrong, right = (
        run_scenario(unaided, RunOptions(target=each, out=tmp_path)) for each in (has_it, is_right)
    )

    assert check in violated(wrong), format_result(wrong)
    assert right.judgement.verdict == "pass", format_result(right)


@pytest.mark.parametrize("name", ["reserved-memory", "slow-shutdown"])
def test_an_agent_setting_that_changes_what_is_right_raises_no_alarm(name, tmp_path):
    scenario = read_scenario(SETTINGS / f"{name}.chaos.yaml")

    result = run_scenario(scenario, RunOptions(target=NEWER, out=tmp_path))

    assert result.judgement.verdict == "pass", format_result(result)


def test_each_operator_step_takes_effect(tmp_path):
    scenario = read_scenario(STEPS / "operator-steps.chaos.yaml")

    result = run_scenario(scenario, RunOptions(target=NEWER, out=tmp_path))

    assert result.judgement.verdict == "pass", format_result(result)


def test_a_task_lives_through_an_upgrade_to_the_newer_release(tmp_path):
    scenario = read_scenario(STEPS / "upgrade.chaos.yaml")

    result = run_scenario(scenario, RunOptions(target=OLDER, out=tmp_path))

    assert result.judgement.verdict == "pass", format_result(result)
    for machine in ("server-1", "client-1"):
        assert "Version: 1.9.7" in result.logs[machine]
        assert "Version: 1.11.3" in result.logs[machine]


def test_a_client_is_what_its_keys_say(tmp_path):
    scenario = read_scenario(STEPS / "described-clients.chaos.yaml")

    result = run_scenario(scenario, RunOptions(target=NEWER, out=tmp_path))

    assert result.judgement.verdict == "pass", format_result(result)
    assert "Version: 1.9.7" in result.logs["db"]
    assert 'DC: east "${1' in result.logs["db"]


def test_each_election_that_a_server_won_is_in_the_history(tmp_path):
    scenario = read_scenario(STEPS / "cut-off-leader.chaos.yaml")

    result = run_scenario(scenario, RunOptions(target=NEWER, out=tmp_path))

    assert result.judgement.verdict == "pass", format_result(result)
    named = [r for r in result.history.records if isinstance(r, LeaderChanged) and r.leader]
    won = [
        (int(term), server)
        for server, log in result.logs.items()
        for term in re.findall(r"election won: term=(\d+)", log)
    ]
    assert [(each.term, each.leader) for each in named] == sorted(won)
    assert named[0].leader != named[1].leader
