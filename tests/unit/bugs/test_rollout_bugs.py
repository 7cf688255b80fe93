"""Bugs of updates and drains, in the forms that their recorded scenarios do not show."""

import pytest

from simoom.history.policy import Disconnect, Update
from simoom.history.records import TaskReport
from support.histories import rules
from unit.bugs.test_built_histories import known, on
from unit.checks.twins.rollout_policy import Rollout


@pytest.mark.parametrize(
    ("is_collected", "bug"), [(True, "failed-canary-outlasts-gc"), (False, None)]
)
def test_a_failed_update_is_known_to_go_on_only_once_it_was_collected(is_collected, bug):
    rollout = Rollout(tale=on("1.11.3"), progress_deadline=0).fail_first().becomes("failed")
    if is_collected:
        rollout.tale.at(60).remove("deployment", rollout.id)
    rollout.at(70).replace(1)

    assert known(rollout.tale, rules.FAILURE_ENDS_ROLLOUT) == {bug}


@pytest.mark.parametrize(("count", "bug"), [(2, "scale-down-drops-the-failed-alloc"), (3, None)])
def test_an_update_is_known_to_keep_a_failed_alloc_only_if_it_lowers_the_count(count, bug):
    tale = on("1.11.3")
    tale.job(count=3, update=Update(canary=1))
    allocs = [tale.launch("client-1", number=number) for number in range(3)]
    tale.at(40).exits(allocs[0], 1)
    tale.at(50).job(count=count, fingerprint="new")
    tale.wind_up(allocs[2])

    assert known(tale, rules.UPDATE_NEEDS_A_SUCCESSOR) == {bug}


@pytest.mark.parametrize(
    ("reports", "bug"),
    [
        ([("pending", True)], "update-while-away-earns-its-health"),
        ([("pending", None), ("running", True)], None),
        ([(None, True)], None),
    ],
)
def test_an_old_verdict_is_known_to_count_only_along_with_the_agents_first_news(reports, bug):
    rollout = Rollout(1, change={"shutdown_delay": 1}, tale=on("1.11.3"))
    [alloc] = rollout.old
    rollout.tale.says(alloc, version=1, deployment=rollout.id, healthy=None)
    for state, healthy in reports:
        tasks = {"main": TaskReport(state=state)} if state else {}
        rollout.tale.after(1).says(alloc, state, tasks=tasks, healthy=healthy)

    assert known(rollout.tale, rules.HEALTH_IS_EARNED) == {bug}


@pytest.mark.parametrize(
    ("status", "bug"), [("unknown", "update-while-away-replaces-once"), ("lost", None)]
)
def test_an_update_is_known_to_replace_an_original_again_only_while_it_is_unknown(status, bug):
    tale = on("1.11.3")
    tale.job(disconnect=Disconnect(lost_after=3600))
    original = tale.launch("client-1")
    tale.at(50).power_off("client-1")
    tale.at(54).miss(original, status)
    tale.at(60).launch("client-2", previous=original)
    tale.at(70).job(fingerprint="new")
    with tale.one_write():
        tale.stop(original)
        tale.place("client-2", previous=original)

    assert known(tale, rules.PLACEMENT_FILLS_A_VACANCY) == {bug}


@pytest.mark.parametrize(
    ("is_replaced", "bug"), [(False, "drain-waits-for-its-last-alloc"), (True, None)]
)
def test_a_drain_is_known_to_end_early_only_if_its_alloc_fits_nowhere_else(is_replaced, bug):
    tale = on("1.5.0")
    tale.job(shutdown_delay=15)
    alloc = tale.launch("client-1")
    tale.at(50).drain("client-1")
    tale.at(51).stop(alloc, migrate=True)
    if is_replaced:
        tale.place("client-2", previous=alloc)
    tale.at(52).node("client-1", "ready", draining=False)
    tale.at(66).end(alloc, "stopped", 0)
    tale.says(alloc, "complete")

    assert known(tale, rules.DRAIN_AWAITS_THE_END) == {bug}


@pytest.mark.parametrize(
    ("release", "bug"), [("1.9.7", "system-deployment-with-old-client-ends"), ("1.11.2", None)]
)
def test_a_system_update_is_known_to_stall_only_beside_a_client_before_1_11(release, bug):
    tale = on("1.11.3")
    tale.offer("client-1", {"attr.nomad.version": release})
    tale.offer("client-2", {"attr.nomad.version": "1.11.3"})
    tale.job(kind="system", update=Update(stagger=2))
    first, _ = (tale.launch(node) for node in ("client-1", "client-2"))
    tale.at(50).job(fingerprint="new")
    tale.swap(first)

    assert known(tale, rules.UPDATE_REACHES_ALL) == {bug}
