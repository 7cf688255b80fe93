from dataclasses import replace

import pytest

from simoom.engine.result import RunOptions
from simoom.engine.runner import run_scenario
from simoom.targets.sim.machine import SimMachine
from support.scenario_files import read, read_back, refusal, scenario_text

SKIP = "skip_unmet: true"
NEVER_THERE = "wait: {runs: {job: web, exit_code: 3}, within: 1s, as: gone}"


def outcomes(result):
    return [step.ended.outcome for step in result.history.steps if not step.started.closing]


def test_an_unmet_step_and_those_that_need_its_label_are_skipped_and_listed(tmp_path):
    steps = ("submit: web", NEVER_THERE, "kill_task: gone", "promote: web", "stop_job: web")
    scenario = read(tmp_path, *steps, more=SKIP)
    assert read_back(scenario, tmp_path).skip_unmet
    result = run_scenario(scenario, RunOptions())
    assert outcomes(result) == ["done", "skipped", "skipped", "skipped", "done"]
    assert (result.judgement.verdict, result.judgement.steps_ended_early) == ("pass", None)
    assert result.judgement.set_aside[-1] == (
        "step 4 (promote: web) was skipped: web has no deployment with canaries"
    )

    strict = run_scenario(replace(scenario, skip_unmet=False), RunOptions())
    assert outcomes(strict) == ["done", "inconclusive"]
    assert strict.judgement.verdict == "inconclusive"


def test_a_label_does_not_keep_what_an_earlier_wait_bound(tmp_path):
    bind = "wait: {runs: {job: web, alive: true}, within: 1s, as: it}"
    steps = ("submit: web", bind, "stop_job: web", "sleep: 10s", bind, "reboot: it.node")
    result = run_scenario(read(tmp_path, *steps, more=SKIP), RunOptions())
    assert outcomes(result)[-2:] == ["skipped", "skipped"]


def test_a_cluster_that_does_not_settle_still_has_no_verdict(tmp_path):
    steps = ("submit: {job: web, wait: false}", "settle: {quiet: 5s, within: 6s}")
    result = run_scenario(read(tmp_path, *steps, more=SKIP), RunOptions())
    assert result.judgement.verdict == "inconclusive"


@pytest.mark.parametrize(
    ("fault", "outcome"), [("pause", "inconclusive"), ("stop_agent", "skipped")]
)
def test_of_faults_that_do_not_show_only_a_stop_is_skipped(fault, outcome, tmp_path, monkeypatch):
    async def do_nothing(*_):
        pass

    monkeypatch.setattr(SimMachine, "signal_agent", do_nothing)
    scenario = read(tmp_path, "submit: web", f"{fault}: client-1", more=SKIP)
    assert outcomes(run_scenario(scenario, RunOptions())) == ["done", outcome]


@pytest.mark.parametrize(
    "claim",
    [
        "expect: {runs: {job: web}}",
        "repeat: {times: 1, steps: [never: {runs: {job: web, exit_code: 3}}]}",
        "api: {path: /v1/jobs, status: 200}",
    ],
)
def test_it_is_refused_beside_a_claim(claim, tmp_path):
    text = scenario_text("submit: web", claim, more=SKIP)
    assert refusal(tmp_path, text).startswith("12: `skip_unmet` cannot go with `expect`")
