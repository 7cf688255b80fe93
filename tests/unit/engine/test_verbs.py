"""The operator's other verbs, on the simulated cluster."""

import pytest

from simoom.engine.result import RunOptions
from simoom.engine.runner import run_scenario
from simoom.engine.support import Support
from simoom.errors import Unsupported
from simoom.history.records import Answered, Asked
from simoom.scenario.reader import read_scenario
from simoom.targets.capabilities import NOMAD
from simoom.targets.interface import TargetSetup
from simoom.targets.names import open_target
from simoom.targets.sim.target import SimTarget
from support.scenario_files import save
from support.scenarios import play, scenario_in, scenario_text, seconds_taken, violated

SLOW = 'count = 3\nupdate { min_healthy_time = "20s" }'
UPDATING = "- submit: web\n- submit: {job: web, env: {V: two}, wait: false}\n- sleep: 5s\n"


def play_parent(folder, block, steps, **parts):
    text = scenario_text(steps, kind="batch", **parts).replace(
        '"batch"', f'"batch"\n        {block}'
    )
    keep = f"    keep: [{block.split()[0]}]\n    task:"
    return run_scenario(read_scenario(save(folder, text.replace("    task:", keep))), RunOptions())


def passed(result):
    assert (result.judgement.verdict, result.judgement.reason, violated(result)) == (
        "pass",
        None,
        [],
    )
    return result


def asked(result, verb):
    return [write for write in result.history.of(Asked) if write.verb == verb]


def test_dispatches_with_one_token_go_out_together_and_give_one_child(tmp_path):
    steps = """\
        - submit: web
        - dispatch: {job: web, token: one, at_once: 4}
        - dispatch: web
        - expect: {jobs: {job: web, child: true}, count: 2, within: 0s, for: 10s}
    """
    result = passed(play_parent(tmp_path, 'parameterized { meta_required = ["a"] }', steps))

    writes = [each for each in result.history.records if isinstance(each, Asked | Answered)][2:]
    assert [type(each) for each in writes[:8]] == [Asked] * 4 + [Answered] * 4
    assert len({answer.child for answer in writes[4:8]}) == 1


def test_each_forced_launch_gives_a_child(tmp_path):
    steps = "- submit: web\n- launch: web\n- launch: web\n- expect: {runs: {job: web}, count: 2}"
    result = passed(play_parent(tmp_path, 'periodic { cron = "@yearly" }', steps))

    children = [write.child for write in result.history.writes if write.verb == "launch"]
    assert children == [child.id for child in result.history.jobs[0].children]


@pytest.mark.parametrize(
    ("every", "runs_for", "cluster"),
    [(1, "1s", "{}"), (2, "5s", "{}"), (5, "10m", "{}"), (3, "1s", "{servers: 3}")],
)
def test_a_schedule_holds_up_neither_settling_nor_the_end(tmp_path, every, runs_for, cluster):
    block = f'periodic {{ cron = "*/{every} * * * * * *" }}'
    steps = "- submit: web\n- sleep: 10s\n- settle"
    task = f"{{runs_for: {runs_for}}}"
    result = passed(play_parent(tmp_path, block, steps, task=task, cluster=cluster))

    assert seconds_taken(result, "settle") < 20
    assert result.history.jobs[0].children[-1].first.at > result.history.ends_at - every - 1


@pytest.mark.parametrize(
    ("steps", "group"),
    [
        ("- submit: web\n- scale: {job: web, count: 3}\n- expect: {runs: {}, count: 3}", ""),
        (
            "- submit: web\n- submit: {job: web, env: {V: two}}\n- revert: {job: web, version: 0}\n"
            "- expect: {jobs: {version: 2}, within: 0s}\n- revert: {job: web, version: 2}\n"
            "- expect: {runs: {}, count: 3}",
            "",
        ),
        (
            f"{UPDATING}- pause_deployment: web\n- pause_deployment: web\n"
            "- expect: {deployments: {status: paused}, within: 0s, for: 2m}\n"
            "- resume_deployment: web\n"
            "- expect: {deployments: {status: successful, version: 1}, within: 2m}",
            SLOW,
        ),
        (
            f"{UPDATING}- fail_deployment: web\n- fail_deployment: web\n"
            "- expect: {deployments: {status: failed, version: 1}, within: 0s}",
            SLOW,
        ),
        (
            "- submit: web\n- wait: {runs: {}, as: it}\n- restart_alloc: it\n- settle\n"
            "- restart_alloc: {alloc: it, task: server}\n- expect: {runs: {alloc: it}, count: 3}",
            "",
        ),
        (
            "- submit: web\n- save_snapshot\n- stop_job: web\n- settle\n- save_snapshot: later\n"
            "- restore_snapshot\n- expect: {jobs: {status: running}, within: 0s}",
            "",
        ),
    ],
    ids=["scale", "revert", "pause", "fail", "restart", "restore"],
)
def test_a_verb_takes_effect(tmp_path, steps, group):
    passed(play(tmp_path, steps, group=group))


@pytest.mark.parametrize(
    ("step", "reason"),
    [
        ("pause_deployment: web", "has ended: it is successful"),
        ("resume_deployment: web", "has ended: it is successful"),
        ("revert: {job: web, version: 7}", "the server refused"),
        ("api: /v1/job/other", "the server refused"),
    ],
)
def test_a_verb_that_cannot_take_effect_is_no_pass(tmp_path, step, reason):
    judgement = play(tmp_path, f"- submit: web\n- {step}").judgement

    assert judgement.verdict == "inconclusive"
    assert reason in judgement.reason


@pytest.mark.parametrize(
    ("call", "verdict"),
    [
        ('{path: "/v1/allocation/${it}", status: 200}', "pass"),
        ('{path: "/v1/node/${it.node_id}", status: 200}', "pass"),
        ('{path: "/v1/node/${client-2.node_id}", status: 200}', "pass"),
        ('{path: "/v1/deployment/${web.deployment_id}", status: 200}', "pass"),
        ("{path: /v1/agent/self, node: client-1, status: 200}", "pass"),
        ("{path: /v1/job/other, status: 404}", "pass"),
        ("{path: /v1/job/other, status: 200}", "violation"),
        ('{path: "/v1/job/${it.job_id}", status: 404}', "violation"),
        ("{path: /v1/vars, status: 404}", "unsupported"),
    ],
)
def test_a_status_is_a_claim(tmp_path, call, verdict):
    result = play(tmp_path, f"- submit: web\n- wait: {{runs: {{}}, as: it}}\n- api: {call}")

    assert result.judgement.verdict == verdict
    assert violated(result) == (["expect"] if verdict == "violation" else [])


def test_a_job_goes_through_the_api_with_its_stand_ins(tmp_path):
    steps = """\
        - api: {method: PUT, path: /v1/jobs, body: {Job: "${web.spec}"}}
        - expect: {runs: {job: web, alive: true}}
    """
    result = passed(play(tmp_path, steps))

    assert [write.verb for write in result.history.writes] == ["api"]


def test_an_id_cannot_lead_a_call_to_a_refused_path(tmp_path):
    text = scenario_text('- api: "/v1/job/${web}"').replace('job "web"', 'job "web/action"')
    result = run_scenario(read_scenario(save(tmp_path, text)), RunOptions())

    assert "was not sent: it would run a command" in result.judgement.reason
    assert not asked(result, "api")


def test_a_task_that_cannot_start_holds_up_no_settling(tmp_path):
    steps = "- submit: {job: web, wait: false}\n- settle\n- expect: {allocs: {status: failed}}"
    passed(play(tmp_path, steps, task="{fails_to_start: true}"))


@pytest.mark.parametrize(
    ("target", "group", "keep", "lacks"),
    [
        ("sim", "ephemeral_disk { sticky = true }", "ephemeral_disk", "sim lacks ephemeral_disk"),
        ("docker", 'service { provider = "nomad" }', "service", r"lacks service \(job web\)"),
        ("sim", "scaling { max = 3 }", "scaling", "sim lacks scaling"),
        ("sim", 'max_run_duration = "1m"', "", "sim lacks max_run_duration"),
        ("nomad:1.11.3", 'max_run_duration = "1m"', "", "1.11.3 lacks max_run.* from 2.0.3 on"),
        ("nomad:2.0.5", 'max_run_duration = "1m"', "", None),
        ("nomad:1.5.0", "scaling { max = 3 }", "scaling", None),
    ],
)
def test_what_a_target_cannot_honour_is_named(tmp_path, target, group, keep, lacks):
    task = f"{{}}\n    keep: [{keep}]"
    scenario = scenario_in(tmp_path, "- submit: web", kind="batch", group=group, task=task)
    opened = open_target(target, TargetSetup(shape=scenario.cluster, seed=0, defects=(), record=id))
    opened.close()
    support = Support(scenario, scenario.jobs, opened)

    if lacks is None:
        support.require_scenario()
    else:
        with pytest.raises(Unsupported, match=lacks):
            support.require_scenario()


@pytest.mark.parametrize(
    ("release", "kind", "reschedules"),
    [("1.9.7", "batch", False), ("1.11.0", "batch", True), ("1.11.0", "service", False)],
)
def test_an_alloc_is_stopped_as_that_releases_command_would(
    tmp_path, monkeypatch, release, kind, reschedules
):
    monkeypatch.setattr(SimTarget, "capabilities", NOMAD)
    monkeypatch.setattr(SimTarget, "nomad_version", release)
    steps = "- submit: web\n- wait: {runs: {}, as: it}\n- stop_alloc: it\n- sleep: 10s"
    result = play(tmp_path, steps, kind=kind, task="{runs_for: 1h}")

    [stop] = asked(result, "stop-alloc")
    _, replacement = result.history.runs
    assert stop.terms.reschedule is reschedules
    assert (replacement.started.at - stop.at >= 5) is reschedules  # The policy's delay.


@pytest.mark.parametrize(("verb", "status"), [("pause", "paused"), ("fail", "failed")])
def test_a_step_straight_after_a_submit_acts_on_the_new_deployment(tmp_path, verb, status):
    steps = f"""\
        - submit: web
        - submit: {{job: web, env: {{V: two}}, wait: false}}
        - {verb}_deployment: web
        - expect: {{deployments: {{job: web, version: 1, status: {status}}}, within: 1s}}
    """
    passed(play(tmp_path, steps))


def test_a_claim_is_in_doubt_after_a_write_to_a_lone_server_with_a_full_disk(tmp_path):
    steps = """\
        - submit: web
        - fill_disk: server-1
        - stop_job: web
        - free_disk: server-1
        - expect: {jobs: {job: web, status: dead}, within: 10s}
    """
    judgement = play(tmp_path, steps).judgement
    assert judgement.verdict == "inconclusive"
    assert "the stop of web may not have happened" in judgement.reason
