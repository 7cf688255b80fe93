"""Bugs of updates and drains, in the forms that their recorded scenarios do not show."""

import pytest

from simoom.history.policy import Affinity, Constraint, Disconnect, Update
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


@pytest.mark.parametrize(
    ("started", "bug"), [(40, "update-while-away-earns-its-health"), (44, None)]
)
def test_a_first_verdict_is_known_to_cross_an_update_only_if_it_was_due_by_then(started, bug):
    tale = on("1.11.3")
    tale.at(started).job(update=Update(min_healthy_time=10))
    alloc = tale.launch("client-1", deployment=tale.deployment("running"))
    tale.at(50).job(shutdown_delay=1)
    tale.says(alloc, version=1, deployment=tale.deployment("running"))
    tale.at(started + 10.5).says(alloc, healthy=True)

    assert known(tale, rules.HEALTH_IS_EARNED) == {bug}


@pytest.mark.parametrize(
    ("has_failed", "bug"), [(True, "scale-down-drops-the-failed-alloc"), (False, None)]
)
def test_a_promoted_canary_is_known_to_give_way_only_to_a_failed_alloc(has_failed, bug):
    rollout = Rollout(2, tale=on("1.11.3"), canary=1)
    tale, old, canary = rollout.tale, rollout.old, rollout.canary()
    if has_failed:
        tale.exits(old[0], 1)
    else:
        tale.wind_up(old[0])
    rollout.at(70).prove(canary).becomes("running", promoted=True)
    tale.says(canary, canary=False)
    with tale.one_write():
        tale.stop(canary)
        tale.stop(old[0])
        tale.launch("client-2", number=1, previous=old[0])
    tale.end(canary, "stopped", 0)
    tale.swap(old[1])

    assert known(tale, rules.KILL_HAS_A_PERMIT) == {bug}
    assert known(tale, rules.COPIES_ARE_ENDED) == {bug}


@pytest.mark.parametrize(
    ("statuses", "has_eval", "bug"),
    [
        (["pending", "running"], False, "update-after-a-reconnect-keeps-its-pace"),
        (["pending", "running"], True, None),
        (["running"], False, None),
    ],
)
def test_an_update_is_known_to_skip_canaries_only_as_the_first_eval_after_a_pending_return(
    statuses, has_eval, bug
):
    tale = on("1.11.3")
    tale.job(update=Update(canary=1), disconnect=Disconnect(lost_after=3600, replace=False))
    alloc = tale.launch("client-1")
    tale.at(10).cut("client-1")
    tale.at(14).miss(alloc)
    tale.at(20).heal("client-1")
    tale.report_back(alloc, statuses[0])
    tale.at(25).says(alloc, statuses[-1])
    if has_eval:
        tale.eval("node-update", status="complete")
    tale.at(100).job(fingerprint="new")
    tale.swap(alloc, deployment=tale.deployment("running"))

    assert known(tale, rules.CANARIES_COME_FIRST) == {bug}


@pytest.mark.parametrize(
    ("lowered_at", "bug"), [(56, "scale-down-while-away-keeps-the-count"), (40, None)]
)
def test_a_surplus_alloc_is_known_to_be_replaced_only_if_the_count_fell_meanwhile(lowered_at, bug):
    tale = on("1.11.3")
    tale.job(count=2, disconnect=Disconnect(lost_after=3600))
    _, surplus = (tale.launch(f"client-{number + 1}", number=number) for number in (0, 1))
    if lowered_at < 50:
        tale.at(lowered_at).job(count=1)
    tale.at(50).power_off("client-2")
    tale.at(54).miss(surplus)
    if lowered_at > 50:
        tale.at(lowered_at).job(count=1)
    tale.at(60).launch("client-1", number=1, previous=surplus)

    assert known(tale, rules.PLACEMENT_FILLS_A_VACANCY) == {bug}


@pytest.mark.parametrize(("started", "bug"), [(49, "unreported-start-gets-healthy"), (55, None)])
def test_health_is_known_to_stay_open_only_if_the_start_came_before_the_update(started, bug):
    tale = on("1.11.3")
    tale.at(45).job(update=Update())
    alloc = tale.place("client-1", deployment=tale.deployment("running"))
    if started < 50:
        tale.at(started).start(alloc)
    tale.at(50).job(shutdown_delay=1)
    tale.says(alloc, version=1, deployment=tale.deployment("running"))
    if started > 50:
        tale.at(started).start(alloc)
    tale.after(1).says(alloc, "running")

    assert known(tale, rules.HEALTH_IS_REPORTED) == {bug}


@pytest.mark.parametrize(
    ("wanted", "bug"), [(1, "deployment-counts-a-failed-alloc"), (2, None), (0, None)]
)
def test_a_deployment_is_known_to_succeed_early_only_by_leaving_out_the_failed(wanted, bug):
    tale = on("1.11.3")
    tale.job(update=Update())
    failed = tale.launch("client-1")
    tale.at(45).exits(failed, 1)
    tale.at(46).job(count=2)
    id = tale.deployment("running", desired_total=wanted)
    added = tale.launch("client-1", number=1, deployment=id)
    tale.at(50).launch("client-2", previous=failed, deployment=id)
    tale.at(56).says(added, healthy=True)
    tale.deployment("successful", desired_total=wanted)

    assert known(tale, rules.SUCCESS_IS_EARNED) == {bug}


@pytest.mark.parametrize(
    ("is_stable", "bug"), [(True, "revert-skips-a-stopped-version"), (False, None)]
)
def test_a_revert_is_known_to_stop_the_job_only_if_the_stop_was_marked_stable(is_stable, bug):
    tale = on("1.11.3")
    tale.job(update=Update(auto_revert=True))
    tale.deployment("successful")
    tale.at(10).stop_job()
    tale.job_says(stable=is_stable)
    tale.at(20).job(fingerprint="new")
    tale.job_says(stable=False)
    tale.deployment("running")
    with tale.at(30).one_write():
        tale.deployment("failed")
        tale.job_says(version=3, groups=tale.groups_of(0), stopped=True)

    assert known(tale, rules.REVERT_IS_ASKED) == {bug}


@pytest.mark.parametrize(
    ("failed_on", "is_delayed", "bug"),
    [
        ("client-1", True, "failed-alloc-crowds-no-node"),
        ("client-1", False, None),
        ("client-3", True, None),
    ],
)
def test_a_failed_alloc_is_known_to_crowd_only_a_preferred_node_in_the_plan_that_delays_it(
    failed_on, is_delayed, bug
):
    tale = on("1.11.3", clients=3)
    for node in ("client-1", "client-2", "client-3"):
        tale.offer(node, {"node.unique.name": node})
    rule = Constraint("${node.unique.name}", "=", "client-1")
    tale.job(count=2, affinities=(Affinity(rule, 100),))
    failed = tale.launch(failed_on)
    tale.at(50).exits(failed, 1)
    evaluation = tale.eval()
    with tale.one_write():
        tale.says(failed, followup_eval="later" if is_delayed else None)
        tale.place("client-2", number=1, eval=evaluation)

    assert known(tale, rules.AFFINITY_COUNTS) == {bug}
