"""Each story of `twins` against the checks that have its rule."""

import pytest

from simoom.checks.findings import Undecided, Violated
from simoom.checks.permits.kills import Kills
from simoom.checks.permits.permit import Cause
from simoom.checks.permits.stops import Stops
from simoom.checks.registry import CHECKS, RULES
from support.histories import rules
from unit.checks.twins.registry import all_cases, checks_of

CASES = all_cases()
RIGHT = [case for case in CASES if not case.is_wrong]
WRONG = [case for case in CASES if case.is_wrong]


def test_every_check_has_rules_and_every_rule_has_twins():
    table = {rule.promise for own in RULES.values() for rule in own.values()}
    assert [name for name in CHECKS if not RULES[name]] == []
    assert len(vars(rules)) == len(table), "two rules have one name, or one promise"
    assert {case.rule.promise for case in WRONG} == table
    assert {case.rule.promise for case in RIGHT} == table


@pytest.mark.parametrize("case", WRONG, ids=str)
def test_the_rule_is_broken(case):
    found = [case.tell().findings(check, Violated) for check in checks_of(case.rule)]
    assert all(found)
    assert case.rule.promise in [violation.promise for each in found for violation in each]


@pytest.mark.parametrize("case", RIGHT, ids=str)
def test_the_twin_is_beyond_doubt(case):
    for check in checks_of(case.rule):
        assert case.tell().findings(check, Violated | Undecided) == []


def test_every_cause_has_a_story_in_which_it_permits_and_one_in_which_it_does_not():
    for cases in (RIGHT, WRONG):
        assert {cause for case in cases for cause in case.causes} == set(Cause)


@pytest.mark.parametrize("case", [case for case in RIGHT if case.causes], ids=str)
def test_the_permit_has_that_cause(case):
    history = case.tell().history()
    kills, stops, causes = history.view(Kills), history.view(Stops), set()
    for alloc in history.allocs.values():
        of_runs = [permit for run in alloc.runs for permit in kills.permits(alloc, run)]
        for permit in (*stops.permits(alloc), *of_runs):
            while permit:
                causes.add(permit.cause)
                permit = permit.basis
    assert causes >= set(case.causes)


def overloaded(case):
    """Every machine was starved from first to last."""
    tale = case.tell().after(600)
    shape = tale.header.cluster
    tale.gap("processor", since=0, nodes=(*shape.server_names, *shape.client_names))
    return tale


def promises_broken(tale, rule):
    """By the time that the overload is over."""
    found = (tale.findings(check, Violated, tale.records[-1].at) for check in checks_of(rule))
    return {violation.promise for each in found for violation in each}


# What breaks these may be only the echo of something late: a heartbeat, a launch or an exit.
MAY_COME_OF_LATENESS = (
    rules.AWAY_AFTER_SILENCE,
    rules.MARKED_WHEN_AWAY,
    rules.KILL_HAS_A_PERMIT,
    rules.HEALTH_IS_EARNED,
    rules.MIGRATE_HEALTH_IS_EARNED,
    rules.KILL_TIMEOUT_IS_KEPT,
    rules.RESTART_IS_ALLOWED,
    rules.RESTARTS_ARE_USED,
)
PERMITS = [case for case in WRONG if case.rule.kind == "permit"]


@pytest.mark.parametrize(
    "case", [case for case in PERMITS if case.rule not in MAY_COME_OF_LATENESS], ids=str
)
def test_overload_does_not_excuse_what_came_too_early_or_too_often(case):
    assert case.rule.promise in promises_broken(overloaded(case), case.rule)


@pytest.mark.parametrize(
    "case",
    [
        case
        for case in PERMITS
        if case.story.__name__.startswith("scaling_from_4_to_3")
        or str(case) == "with_two_attempts_and_a_delay_of_15s_a_task_restarts_after((14,))"
    ],
    ids=str,
)
def test_overload_excuses_no_stop_or_restart_that_nothing_late_can_explain(case):
    assert case.rule.promise in promises_broken(overloaded(case), case.rule)


@pytest.mark.parametrize("case", WRONG, ids=str)
def test_overload_never_turns_a_violation_into_a_pass(case):
    for check in checks_of(case.rule):
        assert overloaded(case).outcome(check) in ("violated", "undecided")


@pytest.mark.parametrize("case", [case for case in WRONG if case not in PERMITS], ids=str)
def test_a_starved_cluster_is_not_blamed_for_being_late(case):
    assert case.rule.promise not in promises_broken(overloaded(case), case.rule)
