"""Bugs of disconnects and of batch work, each beside a twin that lacks its cause."""

import pytest

from simoom.bugs import diagnose
from simoom.checks.judge import judge
from simoom.history import records as r
from simoom.history.policy import Disconnect, Reschedule, Service
from support.histories import rules
from unit.bugs.test_built_histories import known, on
from unit.checks.test_reconnect_choice import away
from unit.checks.twins.launch_policy import launches, periodic
from unit.checks.twins.registry import missed, running, several
from unit.checks.twins.stand_ins import registered


@pytest.mark.parametrize(
    ("back_at", "bug"), [(119, "missed-launch-does-not-overlap"), (80, None), (None, None)]
)
def test_only_a_server_that_has_just_restarted_is_known_to_launch_beside_a_child(back_at, bug):
    tale = periodic(tale=on("1.5.0"), prohibit_overlap=True)
    tale.launch("client-1", job=launches(tale, 60))
    if back_at:
        tale.at(70).agent(r.SERVER, "down")
        tale.at(back_at).agent(r.SERVER, "up")
    launches(tale, 120)

    assert known(tale, rules.NO_OVERLAP) == {bug}


@pytest.mark.parametrize(
    ("was_down", "bug"), [(True, "services-outlast-a-short-outage"), (False, None)]
)
def test_services_are_known_to_go_only_with_a_node_that_was_down(was_down, bug):
    tale, _ = registered()
    tale.header = on("1.9.7").header
    if was_down:
        tale.node("client-1", "down")
    tale.remove("service", "http-1")
    tale.after(1).node("client-1", "ready")

    assert known(tale, rules.SERVICES_ARE_REGISTERED) == {bug}


@pytest.mark.parametrize(
    ("is_cut_off", "bug"), [(True, "fenced-service-comes-back"), (False, None)]
)
def test_an_orphan_does_not_hide_that_stop_on_client_after_ended_its_alloc(is_cut_off, bug):
    tale = on("1.11.3")
    tale.job(disconnect=Disconnect(stop_on_client_after=10))
    alloc = tale.launch("client-1")
    tale.at(10).start(alloc)
    if is_cut_off:
        tale.at(50).cut("client-1")
    tale.at(61).end(alloc, "stopped", 0)
    tale.heal("client-1")
    tale.says(alloc, "complete")

    assert known(tale, rules.WORK_IS_PLACED) == {bug}


@pytest.mark.parametrize("has_reported", [False, True])
@pytest.mark.parametrize("dies", [False, True])
def test_a_wrong_survivor_is_known_only_if_it_was_chosen_before_the_report(dies, has_reported):
    tale, original = away("longest_running" if dies else "best_score", dies=dies)
    tale.header = on("1.11.3", clients=3).header
    put = tale.at(20).launch if dies else tale.at(20).place
    replacement = put("client-2", previous=original, score=0.6)
    (tale.at(40).power_on if dies else tale.at(40).heal)("client-1")
    if dies:
        tale.start(original)
    tale.at(40.1).node("client-1", "initializing")
    if has_reported:
        tale.says(original, "running")
    tale.at(40.2).stop(replacement if dies else original)
    history = tale.history()

    [wrong] = [found for found in judge(history).violations if found.check == "reconnect-choice"]

    [diagnosis] = diagnose(history, [wrong])
    assert diagnosis.known == (None if has_reported else "failed-original-keeps-replacement")


def test_an_exit_that_the_server_had_heard_of_explains_no_wrong_survivor():
    tale = on("1.11.3", clients=3)
    tale.job(disconnect=Disconnect(lost_after=600, reconcile="longest_running"))
    original = tale.launch("client-1")
    tale.at(3).end(original, "exited", 1)
    tale.at(4).says(original, "pending")
    tale.at(10).cut("client-1")
    tale.at(14).miss(original)
    replacement = tale.at(20).launch("client-2", previous=original)
    tale.at(30).start(original)
    tale.at(40).heal("client-1")
    tale.at(40.1).node("client-1", "initializing")
    tale.at(40.2).stop(replacement)
    history = tale.history()

    [wrong] = [found for found in judge(history).violations if found.check == "reconnect-choice"]

    assert diagnose(history, [wrong])[0].known is None


@pytest.mark.parametrize(
    ("status", "bug"), [("canceled", "blocked-replacement-is-placed"), ("complete", None)]
)
def test_an_unknown_alloc_is_known_to_stay_unreplaced_if_its_eval_was_cancelled(status, bug):
    tale, original = missed("unknown", on("1.11.3"), disconnect=Disconnect(lost_after=3600))
    follow_up = tale.eval("alloc-reschedule", wait_until=59.0)
    tale.says(original, followup_eval=follow_up)
    tale.at(59).eval_says(follow_up, status=status)

    assert known(tale, rules.WORK_IS_PLACED) == {bug}


@pytest.mark.parametrize("is_the_same", [True, False])
def test_a_second_replacement_is_known_only_from_the_eval_of_the_first(is_the_same):
    tale, original = missed("unknown", on("1.11.3"), disconnect=Disconnect(lost_after=3600))
    first = tale.eval("alloc-reschedule")
    second = first if is_the_same else tale.eval("node-update")
    tale.at(59).launch("client-2", previous=original, eval=first)
    tale.at(62).launch("client-2", previous=original, eval=second)

    bug = "repeated-eval-replaces-once" if is_the_same else None
    assert known(tale, rules.PLACEMENT_FILLS_A_VACANCY) == {bug}


@pytest.mark.parametrize(
    ("unlimited", "found_room", "bug"),
    [(False, False, "blocked-reschedule-is-placed"), (True, False, None), (False, True, None)],
)
def test_only_a_limited_reschedule_that_was_blocked_is_known_to_be_dropped(
    unlimited, found_room, bug
):
    policy = Reschedule(attempts=3, interval=3600, delay=5, unlimited=unlimited)
    tale, alloc = running(on("1.11.3"), reschedule=policy)
    tale.exits(alloc, 1)
    unplaced = () if found_room else ("app",)
    own = tale.at(55).eval("alloc-reschedule", status="complete", unplaced_groups=unplaced)
    tale.says(alloc, followup_eval=own)
    tale.eval("queued-allocs", status="complete", previous=own)

    assert known(tale, rules.WORK_IS_PLACED) == {bug}


@pytest.mark.parametrize(("canary", "bug"), [(True, "replacement-keeps-its-index"), (False, None)])
def test_a_name_is_known_to_be_taken_twice_only_if_a_canary_had_the_right_one(canary, bug):
    tale, (_, second) = several(2, on("1.11.3"))
    if canary:
        tale.launch("client-2", number=1, canary=True)
    tale.wind_up(second)
    tale.launch("client-2", number=0, previous=second)

    assert known(tale, rules.COPIES_ARE_ENDED) == {bug}


@pytest.mark.parametrize("has_a_service", [True, False])
def test_only_a_service_is_known_to_hold_up_stop_on_client_after(has_a_service):
    services = (Service(name="http"),) * has_a_service
    tale, _ = running(
        on("1.11.3"), disconnect=Disconnect(stop_on_client_after=10), services=services
    )
    tale.cut("client-1")

    bug = "fence-stops-work-with-services" if has_a_service else None
    assert known(tale, rules.CUT_OFF_TASK_IS_STOPPED) == {bug}


@pytest.mark.parametrize(("has_an_eval", "bug"), [(False, "sysbatch-alloc-is-lost"), (True, None)])
def test_sysbatch_work_is_known_to_stay_unmarked_only_for_lack_of_an_eval(has_an_eval, bug):
    tale, _ = running(on("1.11.3"), kind="sysbatch")
    tale.power_off("client-1")
    tale.at(54).node("client-1", "down")
    if has_an_eval:
        tale.eval("node-update", status="complete")

    assert known(tale, rules.ABSENCE_IS_MARKED) == {bug}
