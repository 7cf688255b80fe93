from dataclasses import replace

import pytest

from simoom.checks.findings import Violated, Violation
from simoom.errors import BadInput
from simoom.scenario.reader import read_scenario
from simoom.scenario.writer import write_scenario
from support.drills import block, drill_of, job_text, run_trial, save_job, task, trial_of

APART = block("constraint", "distinct_hosts = true")
LEGACY = 'max_client_disconnect = "1h"'
AN_HOUR = block("disconnect", 'lost_after = "1h"')
SECOND_GROUP = block('group "db"', "count = 2", task("postgres"))


@pytest.fixture
def plan(tmp_path):
    return lambda text, *target: drill_of(save_job(tmp_path, text), *target)


def sent_group(drill):
    return drill.setting.subject.entry.job["TaskGroups"][0]


@pytest.mark.parametrize(
    ("text", "clients"),
    [
        (job_text(), 2),
        (job_text("count = 40"), 4),
        (job_text("count = 7", APART), 8),
        (job_text("count = 3", in_job=[APART, SECOND_GROUP]), 7),
        (job_text(kind="system"), 2),
    ],
)
def test_the_cluster_has_a_spare_for_each_node_that_is_struck(plan, text, clients):
    assert plan(text).setting.layout.shape.clients == clients


def test_clients_grow_to_hold_the_job(plan):
    big = block("resources", "cores = 16", "memory = 65536")
    shape = plan(job_text("count = 2", in_task=[big])).setting.layout.shape
    assert (shape.cpu, shape.memory) == (32000, 131072)


def test_a_job_too_wide_for_containers_is_refused(plan):
    groups = [block(f'group "g{n}"', "count = 5", task()) for n in range(4)]
    with pytest.raises(BadInput, match=r"web\.nomad\.hcl: docker runs at most 20 clients"):
        plan(job_text(in_job=[APART, *groups]), "docker")


@pytest.mark.parametrize(("count", "drilled"), [(0, 1), (5000, 100)])
def test_an_extreme_count_is_scaled_and_said(plan, count, drilled):
    drill = plan(job_text(f"count = {count}"))
    assert sent_group(drill)["Count"] == drilled
    assert drill.setting.subject.changes == (
        f"group app: count is {count}, and is drilled at {drilled}",
    )


def test_sim_has_production_heartbeats_and_real_durations(plan):
    drill = plan(job_text(AN_HOUR), "sim", 10.0)
    shape, subject = drill.setting.layout.shape, drill.setting.subject
    assert (shape.heartbeat, shape.heartbeat_grace) == (10, 10)
    assert subject.groups[0].disconnect.lost_after == 3600
    assert subject.changes == ()


def test_days_are_bounded_on_sim_unless_max_wait_allows_them(plan):
    text = job_text(block("disconnect", 'lost_after = "72h"'))
    assert plan(text).setting.subject.changes == (
        "group app: lost_after is shortened from 72h to 6h",
    )
    assert plan(text, "sim", 72 * 3600.0).setting.subject.changes == ()


def test_a_shortened_lost_after_still_outlasts_the_reschedule_delay(plan):
    subject = plan(job_text(AN_HOUR), "nomad:1.11.3", 40.0).setting.subject
    assert subject.changes == (
        "group app: lost_after is shortened from 1h to 40s",
        "group app: the reschedule delay is shortened from 30s to 10s",
    )
    [group] = subject.groups
    assert (group.disconnect.lost_after, group.reschedule.delay) == (40, 10)


@pytest.mark.parametrize(
    ("target", "sent", "lost_after"),
    [
        ("sim", False, None),
        ("docker", False, None),
        ("nomad:1.11.3", True, None),
        ("nomad:1.9.7", True, 300),
    ],
)
def test_a_legacy_key_protects_only_where_nomad_obeys_it(plan, target, sent, lost_after):
    drill = plan(job_text(LEGACY), target)
    subject = drill.setting.subject
    assert not subject.entry.translate
    assert ("MaxClientDisconnect" in sent_group(drill)) == sent
    assert subject.groups[0].disconnect.lost_after == lost_after
    assert bool(subject.ignored) == (lost_after is None)


def test_every_scenario_reads_back_as_it_was_planned(plan, tmp_path):
    drill = plan(job_text(AN_HOUR, kind="batch", in_job=[SECOND_GROUP], name="../<b>$(id)"))
    for trial in drill.trials[::2]:
        path = save_job(tmp_path, write_scenario(trial.scenario), "saved.chaos.yaml")
        again = read_scenario(path)
        assert (again.steps, again.known) == (trial.scenario.steps, trial.scenario.known)
        assert again.jobs["job"].job == trial.scenario.jobs["job"].job


def test_an_open_bug_does_not_excuse_another_violation_in_its_run(plan):
    trial = trial_of(plan(job_text()), "damaged-state-db", with_bugs=True)
    result = run_trial(trial)
    assert result.judgement.known
    more = (*result.judgement.violations, Violation("converges", Violated(1.0, "never placed")))
    worse = replace(result, judgement=replace(result.judgement, violations=more))
    assert not trial.review(worse).judgement.known


def test_open_bugs_excuse_violations_on_nomad_but_not_in_a_correct_scheduler(plan):
    text = job_text(AN_HOUR)
    assert "reconnect-choice" in trial_of(plan(text, "nomad:1.11.3"), "reboot").bugs
    assert not trial_of(plan(text, "docker"), "reboot").bugs
    assert not trial_of(plan(text), "reboot").bugs
    opted_out = block("disconnect", 'lost_after = "1h"', 'reconcile = "keep_replacement"')
    assert not trial_of(plan(job_text(opted_out), "nomad:1.11.3"), "reboot").bugs


@pytest.mark.parametrize(
    ("rule", "key"),
    [
        (block("affinity", 'attribute = "${node.datacenter}"', 'value = "dc1"'), "Affinities"),
        (block("spread", 'attribute = "${node.unique.id}"'), "Spreads"),
    ],
    ids=["affinity", "spread"],
)
def test_a_preference_reaches_every_target(plan, rule, key):
    on_sim, on_nomad = plan(job_text(rule)), plan(job_text(rule), "nomad:1.11.3")

    assert run_trial(on_sim.trials[0]).judgement.verdict == "pass"
    assert key in sent_group(on_sim)
    assert key in sent_group(on_nomad)
