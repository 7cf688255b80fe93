"""Known bugs are told apart in histories that real Nomad made.

`histories/NAME.jsonl.xz` is a run of the catalogue scenario of that name, compressed with `xz`.
"""

import lzma
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from msgspec import structs

from simoom.bugs import diagnose
from simoom.bugs.diagnosis import explaining
from simoom.bugs.evidence import Evidence
from simoom.bugs.releases import entries_for
from simoom.bugs.table import BUGS
from simoom.catalog import catalog
from simoom.checks.findings import Violated, Violation
from simoom.checks.judge import judge
from simoom.engine.result import RunOptions
from simoom.engine.runner import run_scenario
from simoom.history import records as r
from simoom.history.file import read_history
from simoom.history.history import History
from simoom.scenario.reader import read_scenario
from support.histories import Tale, rules

FOLDER = Path(__file__).with_name("histories")
RECORDED = sorted(path.name.removesuffix(".jsonl.xz") for path in FOLDER.iterdir())

# The steps of these scenarios run into a second bug on their way.
ALSO_SHOWS = {
    "update-while-away-can-succeed": "update-while-away-earns-its-health",
    "system-update-follows-a-failed-one": "failed-system-rollout-stops",
}

# The defects that are bugs of Nomad 1.11.3, each with its scenario.
OPEN_DEFECTS = {
    "exit-on-damaged-state": "damaged-state-db-is-set-aside",
    "ignore-surviving-tasks": "lost-state-db-leaves-no-orphan",
    "pull-terminal-allocs": "restart-skips-collected-allocs",
    "reconnect-by-score-only": "reboot-keeps-replacement",
}
# The others stand in for new bugs. Most break the same rules as some known bug does.
FIXED_DEFECTS = {
    "blocked-reschedule-drops-tracker": "blocked-reschedule-keeps-count",
    "lost-later-as-inplace delayed-eval-spawns-delayed": "lost-fenced-alloc-waits-once",
    "persist-destroyed-alloc restore-without-local-state": "collected-batch-stays-finished",
    "ready-before-alloc-sync": "returning-node-reports-first",
    "restore-without-local-state": "missing-task-state-reruns-nothing",
    "skip-any-with-next-alloc": "kept-original-is-updated",
    "startup-grace-inverted": "agent-restart-trips-no-fence",
}


def violations_of(history):
    return [found for found in judge(history).violations if found.check != "expect"]


@cache
def recorded(name):
    with TemporaryDirectory() as folder:
        path = Path(folder, "history.jsonl")
        path.write_bytes(lzma.decompress((FOLDER / f"{name}.jsonl.xz").read_bytes()))
        history = read_history(path)
    return history, violations_of(history)


def as_if_on(release, history):
    header = structs.replace(history.header, target=f"nomad:{release}", nomad_version=release)
    return History(header, history.records)


def names(history, violations):
    return {diagnosis.known for diagnosis in diagnose(history, violations)}


def on_sim(scenario, defects):
    options = RunOptions(defects=tuple(defects.split()))
    history = run_scenario(read_scenario(catalog()[scenario]), options).history
    return history, violations_of(history)


@pytest.mark.parametrize("name", RECORDED)
def test_each_violation_is_explained_by_its_own_bug_and_by_no_other(name):
    history, violations = recorded(name)
    version = history.header.nomad_version
    of_the_release = [bug for bug in BUGS if entries_for(bug.scenario, version)]
    [own] = (bug.scenario for bug in BUGS if name in (bug.scenario, *bug.also_in))

    assert names(history, violations) == {own, ALSO_SHOWS.get(name, own)}
    for violation in violations:
        explanations = explaining(Evidence(history, violation))
        assert len([bug for bug in explanations if bug in of_the_release]) == 1, violation


@pytest.mark.parametrize("defect", OPEN_DEFECTS)
def test_a_defect_that_nomad_has_is_known_there_but_not_on_sim(defect):
    history, violations = on_sim(OPEN_DEFECTS[defect], defect)

    assert names(as_if_on("1.11.3", history), violations) == {OPEN_DEFECTS[defect]}
    assert names(history, violations) == {None}


@pytest.mark.parametrize("defects", FIXED_DEFECTS)
def test_a_defect_that_nomad_has_fixed_would_be_new(defects):
    history, violations = on_sim(FIXED_DEFECTS[defects], defects)

    assert names(as_if_on("1.11.3", history), violations) == {None}


def test_a_bug_is_new_on_a_release_that_is_not_known_to_have_it():
    history, violations = recorded("lost-batch-stays-finished")

    assert names(as_if_on("1.11.2", history), violations) == {"lost-batch-stays-finished"}
    assert names(as_if_on("1.9.7", history), violations) == {None}


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("clock-jump-keeps-clients", r.ClockShifted),
        ("collected-work-is-still-reported", r.StepStarted),
        ("cordoned-failure-waits-once", r.NodeChanged),
        ("failed-canary-outlasts-gc", r.Removed),
        ("failed-system-rollout-stops", r.DeploymentChanged),
        ("fenced-service-comes-back", r.RunSignalled | r.RunEnded),
        ("finished-sysbatch-survives-gc", r.Removed),
        ("flapping-node-keeps-lost-after", r.NodeChanged),
        ("full-disk-reruns-nothing", r.DiskChanged),
        ("killed-executor-leaves-no-orphan", r.StepStarted),
        ("life-disk", r.StepStarted),
        ("reconnected-alloc-outlasts-a-restart", r.AgentChanged),
        ("rebooted-agent-starts-no-collected-alloc", r.Removed),
        ("restarted-agent-keeps-stop-order", r.AgentChanged),
        ("restarted-agent-runs-poststop", r.AgentChanged),
        ("restore-learns-what-ended", r.Restored),
        ("restore-stops-a-vanished-job", r.Restored),
        ("services-outlast-a-short-outage", r.NodeChanged),
        ("update-outlasts-the-last-deployment", r.DeploymentChanged),
    ],
)
def test_the_same_violations_are_new_without_their_cause(name, cause):
    history, violations = recorded(name)
    without = History(history.header, (x for x in history.records if not isinstance(x, cause)))

    assert names(without, violations) == {None}


def test_a_known_bug_hides_no_new_one_that_breaks_the_same_rule_in_the_same_job():
    tale = Tale(target="nomad:1.11.3", nomad_version="1.11.3")
    tale.job(count=2)
    orphan, other = (tale.launch("client-1", number=number) for number in (0, 1))
    tale.at(10).fault("kill_executor", alloc=orphan)
    tale.at(12).start(orphan)
    tale.at(20).start(other)
    history = tale.history(until=21)
    promise = rules.ONE_PROCESS_A_TASK.promise

    doubles = [found for found in violations_of(history) if found.finding.promise == promise]

    assert [(each.known, each.kind, each.job) for each in diagnose(history, doubles)] == [
        ("killed-executor-leaves-no-orphan", "killed-executor-leaves-no-orphan", "web"),
        (None, "no-duplicates: task TASK of ALLOC runs twice in one alloc (service)", "web"),
    ]


def on_nomad(**cluster):
    tale = Tale(target="nomad:1.11.3", nomad_version="1.11.3", **cluster)
    tale.job()
    return tale


def known_for(rule, tale):
    history = tale.history(until=200)
    broken = (found for found in violations_of(history) if found.finding.promise == rule.promise)
    return names(history, broken)


@pytest.mark.parametrize("offset", [-300, 300, 48 * 3600])
def test_a_servers_clock_explains_nothing_on_a_node_that_stays_ready(offset):
    tale = on_nomad(servers=3)
    tale.at(10).add(r.ClockShifted, node="server-2", offset=offset)
    tale.at(50).place("client-1")

    assert known_for(rules.TASKS_RUN, tale) == {None}


@pytest.mark.parametrize(("survived", "known"), [(0, "damaged-state-db-is-set-aside"), (60, None)])
def test_damage_that_an_agent_has_survived_explains_no_later_crash(survived, known):
    tale = on_nomad()
    tale.at(10).agent("client-1", "down")
    tale.fault("corrupt_state", node="client-1", how="garbage")
    if survived:
        tale.at(20).agent("client-1", "up")
        tale.after(survived).agent("client-1", "down")
    tale.at(100).agent("client-1", "up")
    tale.at(101).agent("client-1", "down", crashed=True)

    assert known_for(rules.NO_EXIT_UNASKED, tale) == {known}


@pytest.mark.parametrize(("last", "known"), [(0, "drain-outlasts-a-stopping-alloc"), (1, None)])
def test_a_stopping_alloc_explains_an_endless_drain_only_if_it_ended_last(last, known):
    tale = on_nomad()
    allocs = [tale.launch("client-1", number=number) for number in (0, 1)]
    tale.at(49).stop(allocs[0])
    tale.at(50).drain("client-1")
    tale.at(51).stop(allocs[1], migrate=True)
    tale.at(52).says(allocs[1 - last], "complete")
    tale.at(58).says(allocs[last], "complete")

    assert known_for(rules.DRAIN_GOES_ON, tale) == {known}


def test_a_new_failures_kind_leaves_out_names_and_numbers_but_not_the_type_of_job():
    tale = Tale()
    for id, kind in (("count", "service"), ("web.v2", "service"), ("report", "batch")):
        tale.job(id, kind)
    violations = [
        Violation("converges", Violated(1.0, message, job=job))
        for job, message in [
            ("count", "count.app is not placed on client-1 after 1m3.5s"),
            ("web.v2", "web.v2.app is not placed on client-2 after 20s"),
            ("report", "report.app is not placed on client-2 after 20s"),
            ("count", "eval 0a1b2c3d of count left 3 follow-ups"),
        ]
    ]

    assert [each.kind for each in diagnose(tale.history(), violations)] == [
        "converges: GROUP is not placed on CLIENT after # (service)",
        "converges: GROUP is not placed on CLIENT after # (service)",
        "converges: GROUP is not placed on CLIENT after # (batch)",
        "converges: eval # of JOB left # follow-ups (service)",
    ]
