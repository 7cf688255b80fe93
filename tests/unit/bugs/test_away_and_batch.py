"""Bugs of disconnects and of batch work, each beside a twin that lacks its cause."""

import pytest

from simoom.history import records as r
from support.histories import rules
from unit.bugs.test_built_histories import known, on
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
