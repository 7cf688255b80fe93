"""Bugs of disconnects and of batch work, each beside a twin that lacks its cause."""

import pytest

from simoom.bugs import diagnose
from simoom.checks.judge import judge
from simoom.history import records as r
from simoom.history.policy import Disconnect
from support.histories import rules
from unit.bugs.test_built_histories import known, on
from unit.checks.test_reconnect_choice import away
from unit.checks.twins.launch_policy import launches, periodic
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
    tale.at(40.1).node("client-1", "initializing")
    if has_reported:
        tale.says(original, "pending" if dies else "running")
    tale.at(40.2).stop(replacement if dies else original)
    history = tale.history()

    [wrong] = [found for found in judge(history).violations if found.check == "reconnect-choice"]

    [diagnosis] = diagnose(history, [wrong])
    assert diagnosis.known == (None if has_reported else "failed-original-keeps-replacement")
