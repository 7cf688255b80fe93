import pytest

from simoom.checks.judge import judge
from simoom.engine.result import RunOptions
from simoom.engine.runner import run_scenario
from simoom.errors import HarnessError
from simoom.history.file import digest, read_history
from simoom.history.records import AgentHolds, JobSubmitted, Remark, StepStarted
from simoom.scenario.reader import read_scenario
from simoom.targets.sim.target import SimTarget
from support.scenarios import play, scenario_in, seconds_taken

CANARY = 'update {\n canary = 1\n min_healthy_time = "2s"\n}'


def test_submit_returns_when_the_deployment_has_ended(tmp_path):
    steps = "- submit: web\n- expect: {deployments: {job: web, status: successful}, within: 0}"
    result = play(tmp_path, steps)

    assert result.judgement.verdict == "pass"
    assert seconds_taken(result, "submit") == pytest.approx(10, abs=1)


def test_submit_returns_when_canaries_await_promotion(tmp_path):
    steps = """
        - submit: web
        - submit: {job: web, env: {RELEASE: "2"}}
        - expect: {allocs: {job: web, canary: true, healthy: true, version: 1}, within: 0}
        - promote: web
        - expect: {allocs: {job: web, version: 0, desired: stop}}
    """
    assert play(tmp_path, steps, group=CANARY).judgement.verdict == "pass"


def test_count_and_env_are_kept_until_given_again(tmp_path):
    steps = """
        - submit: {job: web, count: 2, env: {RELEASE: swordfish}}
        - submit: web
    """
    result = play(tmp_path, steps)

    first, second = result.history.of(JobSubmitted)
    assert first.job == second.job
    assert first.job["TaskGroups"][0]["Count"] == 2
    assert "swordfish" not in str(result.history.records)


@pytest.mark.parametrize(
    ("steps", "reason"),
    [
        ("- kill_agent: server-1\n- submit: web", "the server is down"),
        ("- pause: server-1\n- cordon: client-1", "the server is paused"),
        ("- submit: web\n- promote: web", "no deployment with canaries"),
        ("- stop_agent: client-1\n- gc: client-1", "the agent of client-1 is down"),
        ("- remove_client: client-1\n- power_on: client-1", "removed for good"),
        ("- corrupt_state: {node: client-1, how: delete}", "client-1"),
    ],
)
def test_an_unmet_precondition_is_inconclusive(tmp_path, steps, reason):
    judgement = play(tmp_path, steps).judgement

    assert judgement.verdict == "inconclusive"
    assert reason in judgement.reason


def test_a_step_whose_state_holds_does_nothing(tmp_path):
    steps = "- uncordon: client-1\n- stop_job: web\n- heal\n- start_agent: client-1"

    judgement = play(tmp_path, steps).judgement
    assert judgement.steps_ended_early is None
    assert judgement.verdict == "inconclusive"
    assert "nothing was done to the cluster" in judgement.reason


def test_what_the_target_cannot_do_is_unsupported_before_any_step(tmp_path):
    result = play(tmp_path, "- submit: web\n- start_agent: {node: client-1, release: 1.9.7}")

    assert result.judgement.verdict == "unsupported"
    assert not result.history.steps


def test_the_harness_undoes_what_the_steps_left_but_not_a_removal(tmp_path):
    steps = """
        - partition: client-1
        - pause: client-1
        - power_off: client-2
        - fill_disk: client-3
        - remove_client: client-3
        - kill_agent: {node: client-4, at: after-task-exit}
        - kill_agent: server-1
    """
    result = play(tmp_path, steps, cluster="{clients: 4}")

    assert [step.text for step in result.history.of(StepStarted) if step.closing] == [
        "heal",
        "start_agent: server-1",
        "resume: client-1",
        "power_on: client-2",
        "settle",
    ]
    assert "client-4" in result.history.of(Remark)[0].message
    assert result.judgement.verdict == "pass"


def test_an_added_client_takes_work(tmp_path):
    steps = """
        - cordon: client-1
        - submit: web
        - add_client: spare
        - expect: {runs: {job: web, node: spare, alive: true}}
    """
    assert play(tmp_path, steps, cluster="{clients: 1}").judgement.verdict == "pass"


def test_what_an_agent_holds_is_recorded_after_a_gc_and_after_a_start(tmp_path):
    steps = """
        - submit: web
        - wait: {allocs: {job: web, status: complete}}
        - gc: client-1
        - restart_agent: client-1
    """
    result = play(tmp_path, steps, kind="batch", cluster="{clients: 1}")

    holds = result.history.of(AgentHolds)
    assert [(h.after, len(h.runners), h.directories) for h in holds] == [
        ("gc", 1, ()),
        ("start", 0, ()),
    ]


def test_a_stored_run_is_judged_and_replayed_alike(tmp_path):
    steps = "- submit: web\n- reboot: {node: client-1, down_for: 10s}"
    options = RunOptions(seed=3, out=tmp_path / "out")
    result = play(tmp_path, steps, options)

    stored = read_history(result.history_path)
    replay = run_scenario(read_scenario(result.history_path.with_name("story.chaos.yaml")), options)

    assert judge(stored) == result.judgement
    assert digest(stored) == result.digest == replay.digest
    assert replay.history_path != result.history_path


def test_an_interrupt_keeps_the_history_so_far_and_cannot_pass(tmp_path):
    def press_ctrl_c(record):
        if isinstance(record, StepStarted) and record.keyword == "sleep":
            raise KeyboardInterrupt

    scenario = scenario_in(tmp_path, "- submit: web\n- sleep: 1s")
    with pytest.raises(KeyboardInterrupt):
        run_scenario(scenario, RunOptions(out=tmp_path / "out"), press_ctrl_c)

    [path] = (tmp_path / "out").rglob("history.jsonl")
    history = read_history(path)
    assert history.runs
    assert judge(history).verdict == "inconclusive"


def test_results_that_cannot_be_written_are_an_error(tmp_path):
    (tmp_path / "out").write_text("a file, not a folder")
    judgement = play(tmp_path, "- submit: web", RunOptions(out=tmp_path / "out")).judgement

    assert judgement.verdict == "error"
    assert "cannot write results" in judgement.reason


def test_a_server_that_reboots_in_mid_request_is_no_error_of_the_harness(tmp_path):
    result = play(tmp_path, "- together: [submit: web, reboot: server-1]")

    assert result.judgement.verdict == "inconclusive"
    assert result.judgement.reason == "the server went away before it answered"


def test_an_operator_step_reaches_the_node_that_a_wiped_machine_becomes(tmp_path):
    steps = """
        - stop_agent: client-1
        - wipe: {node: client-1, what: data-dir}
        - start_agent: client-1
        - cordon: client-1
        - settle
        - expect: {nodes: {node: client-1, status: ready, eligible: false}, within: 0}
    """
    assert play(tmp_path, steps).judgement.verdict == "pass"


@pytest.mark.parametrize(
    ("step", "verdict"), [("sleep: 1s", "error"), ("expect: {runs: {}, within: 1s}", "violation")]
)
def test_a_cluster_that_cannot_be_removed_hides_no_violation(tmp_path, monkeypatch, step, verdict):
    close = SimTarget.close

    def close_badly(target, keep):
        close(target)
        raise HarnessError("the engine hung up")

    monkeypatch.setattr(SimTarget, "close", close_badly)
    result = play(tmp_path, f"- {step}")

    assert result.judgement.verdict == verdict
    assert "simoom clean" in result.kept
