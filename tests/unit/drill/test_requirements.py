from pathlib import Path

import pytest

from simoom.checks.judge import judge
from simoom.history.history import History
from simoom.history.records import End, Gap
from simoom.history.records.header import Requirements
from support.command_line import json_lines, simoom
from support.drills import (
    block,
    drill_of,
    job_text,
    only,
    row,
    run_trial,
    save_job,
    trial_of,
    unwrapped,
)

FENCED = block("disconnect", 'stop_on_client_after = "30s"')
VOLUME = block('volume "data"', 'type = "host"', 'source = "wiki-data"')
CHECKED = block("service", 'provider = "nomad"', 'name = "web"', block("check", 'type = "tcp"'))


@pytest.fixture(autouse=True)
def _in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def job(*in_group, meta=(), **parts):
    return save_job(Path(), job_text(*in_group, in_job=[block("meta", *meta)], **parts))


def run(path, fault, **required):
    return run_trial(trial_of(drill_of(path, requirements=Requirements(**required)), fault))


def test_a_fence_does_not_keep_one_writer_from_running_twice_under_a_dead_agent():
    faults = only("long-partition", "dead-agent")
    result = simoom("drill", job(FENCED), "--max-twice", "0s", "--repeat", 2, *faults)
    assert result.exit_code == 1
    assert row(result.stdout, "long partition")[0][0] == "pass"
    assert row(result.stdout, "dead agent")[0][0] == "VIOLATION"
    assert "Requirements not met:\n- dead agent: running twice lasted 4m" in result.stdout


def test_the_worst_seed_decides_and_the_range_is_shown():
    arguments = "drill", job(), *only("node-lost"), "--repeat", 3
    outages = [line["outage_seconds"] for line in json_lines(simoom(*arguments, "--json").stdout)]
    assert min(outages) + 1 < max(outages)
    result = simoom(*arguments, "--max-outage", f"{max(outages) - 0.01}s")
    assert result.exit_code == 1
    shown = f"{round(min(outages))}s-{round(max(outages))}s"
    assert row(result.stdout, "node lost for good")[0][:2] == ["VIOLATION", shown]


def test_a_known_bug_is_no_excuse_and_the_stored_run_says_the_same():
    arguments = "drill", job(), "--max-twice", "1h", "--repeat", 1, *only("damaged-state-db")
    result = simoom(*arguments, "--json")
    assert result.exit_code == 1
    lines = json_lines(result.stdout)
    assert [(line["verdict"], line["known"]) for line in lines] == [
        ("pass", False),
        ("violation", False),
    ]
    for line in lines:
        [again] = json_lines(simoom("check", line["history"], "--json").stdout)
        for key in ("verdict", "known", "violations", "judged"):
            assert again[key] == line[key]


def test_the_saved_scenario_keeps_the_limits():
    arguments = "--max-outage", "30s", "--start-time", "20s", "--repeat", 1, "--json"
    first = json_lines(simoom("drill", job(), *only("task-crash"), *arguments).stdout)[0]
    saved = Path(first["history"]).with_name("web-task-crash.chaos.yaml")
    [replayed] = json_lines(simoom("run", saved, "--json").stdout)
    assert replayed["violations"] == first["violations"] != []


@pytest.mark.parametrize("kind", ["service", "batch", "system"])
def test_the_start_time_adds_to_an_outage_even_past_the_end_of_the_record(kind):
    path = job(kind=kind)
    quick, slow = (run(path, "task-crash", start_time=seconds).judgement for seconds in (0, 3600))
    assert slow.outage_seconds == pytest.approx(quick.outage_seconds + 3600)
    assert slow.outage_ends


def test_a_canary_with_health_checks_hides_the_start_time():
    canary = block("update", "canary = 1")
    blind = run(job(canary), "rollout-in-partition", start_time=120).judgement
    checked = run(job(canary, CHECKED), "rollout-in-partition", start_time=120).judgement
    assert (blind.verdict, checked.verdict) == ("pass", "pass")
    assert blind.outage_seconds > checked.outage_seconds


def test_the_jobs_meta_wins():
    usual = Requirements(max_outage=1.0, max_twice=2.0)
    own = job(meta=['simoom_max_outage = "2m"', 'SIMOOM_MAX_TWICE = "none"'])
    assert drill_of(own, requirements=usual).requirements == Requirements(max_outage=120.0)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (job_text(in_job=[block("meta", 'simoom_max_outgae = "1m"')]), "'simoom_max_outage'"),
        (job_text(in_job=[block("meta", 'simoom_max_twice = "no"')]), "takes a duration"),
        (job_text(block("meta", 'simoom_max_twice = "0s"')), "belongs in the meta of the job"),
    ],
)
def test_a_limit_that_would_not_apply_is_refused(text, cause):
    result = simoom("drill", save_job(Path(), text))
    assert result.exit_code == 2
    assert cause in result.stderr


def test_no_policy_is_shortened_to_within_a_limit():
    held = job(block("disconnect", 'lost_after = "1h"', "replace = false"))
    drill = drill_of(held, "docker", 10.0, requirements=Requirements(max_outage=60.0))
    assert 60 < drill.setting.subject.groups[0].disconnect.lost_after < 120


def test_a_recovery_that_rests_on_an_unknown_node_meets_no_limit():
    result = simoom("drill", job(VOLUME), "--max-outage", "1h", "--repeat", 1, *only("node-lost"))
    assert result.exit_code == 125
    told = unwrapped(result.stdout)
    assert "within its limit only if another node has the host volume wiki-data" in told


@pytest.mark.parametrize(
    ("gap", "limit", "verdict"),
    [(None, 5.0, "violation"), ("processor", 5.0, "inconclusive"), ("runs", 99.0, "inconclusive")],
)
def test_a_doubtful_record_neither_meets_a_limit_nor_exceeds_it(gap, limit, verdict):
    history = run(job(), "task-crash", max_outage=limit).history
    [end] = history.of(End)
    gaps = [Gap(at=end.at, slack=end.at, of=gap, reason="for the test")] if gap else []
    judgement = judge(History(history.header, [*history.records[:-1], *gaps, end]))
    assert judgement.verdict == verdict
    assert judgement.judged["requirement"] == (verdict == "violation")
