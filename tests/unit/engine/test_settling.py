import pytest

from support.scenarios import play, seconds_taken, slow_to_lead

KILL = """
    - submit: web
    - wait: {runs: {job: web, alive: true}, as: first}
    - kill_task: first
    - settle
"""


def test_a_quiet_cluster_settles_after_the_quiet(tmp_path):
    result = play(tmp_path, "- submit: web\n- settle: {quiet: 7s}")

    assert seconds_taken(result, "settle") == pytest.approx(7, abs=0.3)


def test_settle_waits_for_a_restart_that_is_due(tmp_path):
    steps = KILL + "    - expect: {runs: {job: web, alive: true}, within: 0}"
    result = play(tmp_path, steps, group='restart { delay = "30s" }')

    assert result.judgement.verdict == "pass"
    assert 35 <= seconds_taken(result, "settle") < 45


def test_settle_does_not_wait_for_what_is_past_its_horizon(tmp_path):
    result = play(tmp_path, KILL, group='restart { delay = "5m" }')

    assert seconds_taken(result, "settle") < 6


def test_settle_waits_for_a_delayed_evaluation(tmp_path):
    steps = KILL + "    - expect: {allocs: {replaces: first, status: running}, within: 0}"

    assert play(tmp_path, steps, group="restart { attempts = 0 }").judgement.verdict == "pass"


def test_settle_waits_for_a_cut_to_be_noticed(tmp_path):
    steps = """
        - partition: client-1
        - settle
        - expect: {nodes: {node: client-1, status: down}, within: 0}
    """
    result = play(tmp_path, steps, cluster="{heartbeat: 10s, heartbeat_grace: 10s}")

    assert result.judgement.verdict == "pass"


def test_a_task_that_keeps_failing_does_not_hold_it_up(tmp_path):
    group = 'restart {\n attempts = 100\n delay = "1s"\n mode = "delay"\n}'
    steps = "- submit: {job: web, wait: false}\n- settle"
    result = play(tmp_path, steps, group=group, task="{runs_for: 1s, exit_code: 1}")

    assert result.judgement.verdict == "pass"
    assert seconds_taken(result, "settle") < 10


def test_a_cluster_that_keeps_changing_is_inconclusive(tmp_path):
    steps = """
        - submit: web
        - together:
            - repeat: {times: 20, steps: [{evaluate: web}, {sleep: 1s}]}
            - settle: {within: 10s}
    """
    result = play(tmp_path, steps)

    assert result.judgement.verdict == "inconclusive"
    assert "did not settle in 10s" in result.judgement.reason


def test_settle_returns_once_a_slow_server_answers_again(tmp_path, monkeypatch):
    slow_to_lead(monkeypatch, seconds=20)
    result = play(tmp_path, "- restart_agent: server-1\n- settle")

    assert seconds_taken(result, "settle") == pytest.approx(20, abs=1)


def test_the_expiry_of_disconnects_that_have_healed_does_not_hold_it_up(tmp_path):
    steps = """
        - submit: web
        - repeat:
            times: 30
            steps: [wait: {runs: {alive: true}, as: o}, partition: o.node, sleep: 10s, heal, settle]
    """
    result = play(tmp_path, steps, group='disconnect { lost_after = "10m" }')

    assert result.judgement.verdict == "pass"
    evals = (each.last for each in result.history.evals.values())
    assert any(e.triggered_by == "max-disconnect-timeout" and e.status == "pending" for e in evals)


def test_settle_waits_for_an_expiry_that_comes_within_the_horizon_meanwhile(tmp_path):
    steps = """
        - submit: web
        - wait: {runs: {alive: true}, as: first}
        - partition: first.node
        - settle
        - expect: {allocs: {alloc: first, status: lost}, within: 0}
    """
    result = play(tmp_path, steps, group='disconnect { lost_after = "1m" }')

    assert result.judgement.verdict == "pass"
