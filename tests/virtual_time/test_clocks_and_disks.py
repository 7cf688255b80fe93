"""A client's clock is wrong, or its disk is full, under the reference server and every check."""

import pytest

from support.scenarios import play

ONE_CLIENT = "{clients: 1}"
SHIFTS = ["48h", "-48h"]


def passed(result):
    assert result.judgement.verdict == "pass", result.judgement
    return result.history


@pytest.mark.parametrize("outage", ["restart_agent", "reboot"])
def test_work_that_ends_on_a_full_disk_unheard_does_not_run_again(tmp_path, outage):
    steps = f"""
    - submit: web
    - fill_disk: client-1
    - partition: client-1
    - sleep: 40s
    - {outage}: client-1
    - heal
    - wait: {{allocs: {{job: web, status: complete}}}}
    - free_disk: client-1
    - restart_agent: client-1
    """
    group = 'disconnect {\n lost_after = "1h"\n replace = false\n}'
    parts = {"kind": "batch", "task": "{runs_for: 30s}", "cluster": ONE_CLIENT, "group": group}
    assert len(passed(play(tmp_path, steps, **parts)).runs) == 1


def test_a_job_is_stopped_by_an_agent_that_started_on_a_full_disk(tmp_path):
    steps = """
    - submit: web
    - fill_disk: client-1
    - restart_agent: client-1
    - sleep: 5m
    - expect: {nodes: {node: client-1, status: ready}}
    - stop_job: web
    - sleep: 2s
    - expect: {runs: {job: web, alive: true}, count: 0}
    """
    assert len(passed(play(tmp_path, steps, cluster=ONE_CLIENT)).runs) == 1


@pytest.mark.parametrize("by", SHIFTS)
def test_a_client_is_heard_through_a_jump_restarts_and_the_jump_back(tmp_path, by):
    steps = f"""
    - submit: web
    - shift_clock: {{node: client-1, by: {by}}}
    - sleep: 1m
    - restart_agent: client-1
    - sleep: 1m
    - heal
    - restart_agent: client-1
    - sleep: 1m
    - expect: {{allocs: {{job: web, status: running}}, count: 1}}
    - stop_job: web
    - wait: {{allocs: {{job: web, status: complete}}}}
    """
    group = 'disconnect { stop_on_client_after = "20s" }'
    assert len(passed(play(tmp_path, steps, cluster=ONE_CLIENT, group=group)).runs) == 1


@pytest.mark.parametrize("by", SHIFTS)
def test_a_crash_loop_keeps_its_pace_through_a_jump(tmp_path, by):
    steps = f"""
    - submit: web
    - sleep: 30s
    - shift_clock: {{node: client-1, by: {by}}}
    - restart_agent: client-1
    - sleep: 3m
    """
    group = 'restart {\n attempts = 50\n delay = "1m"\n interval = "2h"\n}'
    task = "{runs_for: 20s, exit_code: 1}"
    runs = passed(play(tmp_path, steps, cluster=ONE_CLIENT, group=group, task=task)).runs
    assert all(60 <= runs[turn + 1].start - runs[turn].end <= 75.1 for turn in range(2))
