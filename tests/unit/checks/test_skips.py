"""After a write that the checks do not understand."""

import pytest

from simoom.checks.judge import judge
from simoom.checks.registry import CHECKS
from simoom.history.records import Forgot, Known, Terms
from support.histories import Tale
from unit.checks.twins.registry import running
from unit.checks.twins.restores import grown

STOP = "/v1/allocation/abc/stop?no_shutdown_delay=true"


def killed_at_60s(path, method="POST", accepted=True, called_at=55, tale=None):
    tale, alloc = running(tale)
    tale.at(called_at).asks("api", accepted=accepted, terms=Terms(method=method, path=path))
    tale.at(60).swap(alloc)
    return judge(tale.history())


@pytest.mark.parametrize("accepted", [True, None])
def test_the_checks_that_it_could_excuse_are_skipped_and_named(accepted):
    judgement = killed_at_60s(STOP, accepted=accepted)

    [line] = judgement.set_aside
    assert judgement.verdict == "pass"
    assert " checks skipped after POST /v1/allocation/abc/stop (" in line
    assert "no-needless-stop" in line
    assert "no-leaks" not in line
    assert (judgement.judged["no-needless-stop"], judgement.judged["no-leaks"]) == (0, 1)


@pytest.mark.parametrize(
    "call",
    [
        {"path": STOP, "accepted": False},
        {"path": STOP, "called_at": 65},
        {"path": "/v1/allocation/abc", "method": "GET"},
        {"path": "/v1/var/a/b", "method": "PUT"},
        {"path": "/v1/job/web/evaluate"},
    ],
)
def test_what_it_cannot_excuse_is_still_found(call):
    assert "no-needless-stop" in {each.check for each in killed_at_60s(**call).violations}


def test_a_known_bug_is_not_tested_by_a_check_that_was_skipped():
    known = Known(violates=("no-needless-stop",), targets=("sim",))

    assert killed_at_60s(STOP, tale=Tale(known=(known,))).verdict == "inconclusive"


def test_a_restore_that_may_have_happened_leaves_the_state_unjudged():
    tale, alloc = running()
    saved, _ = tale.save()
    tale.at(55).asks("restore-snapshot", accepted=None, terms=Terms(saved_by=saved))
    tale.at(60).swap(alloc)

    judgement = judge(tale.history())

    assert not judgement.violations
    assert "after a restore that may or may not have happened" in judgement.set_aside[0]


def test_overload_casts_no_doubt_on_the_end_of_what_a_restore_took_away():
    tale, saved, _, second = grown()
    tale.restore(saved)
    tale.at(101).end(second, "stopped", 0)
    tale.at(103).gap("processor", since=95, nodes=("client-2",))

    assert tale.outcome(CHECKS["no-needless-stop"]) == "held"


@pytest.mark.parametrize(("wiped", "is_blamed"), [(1, True), (2, False)])
def test_servers_are_not_blamed_for_what_most_of_them_were_made_to_forget(wiped, is_blamed):
    tale, _ = running(Tale(servers=3))
    names = tale.header.cluster.server_names
    for name in names:
        tale.agent(name, "down")
    for name in names[:wiped]:
        tale.at(51).fault("wipe", node=name)
    for name in names:
        tale.at(52).agent(name, "up")
    tale.at(55).add(Forgot, kind="node", id="client-1", shown=9, listed=3)

    judgement = judge(tale.history())

    assert any(each.check == "acknowledged-writes" for each in judgement.violations) == is_blamed
    assert bool(judgement.set_aside) != is_blamed
