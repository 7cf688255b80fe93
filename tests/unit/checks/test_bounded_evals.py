import pytest

from simoom.checks.built_in.bounded_evals import bounded_evals
from simoom.history.policy import GroupPolicy
from support.histories import MAIN, Tale, verdict


@pytest.fixture
def tale():
    tale = Tale()
    tale.job(others=[GroupPolicy(name="db", tasks=(MAIN,))])
    return tale


@pytest.mark.parametrize(
    ("due", "too_many"), [([30, 30], False), ([30, 31, 35], True), ([30, 33, 36], False)]
)
def test_one_eval_leaves_at_most_two_follow_ups_that_are_due_together(tale, due, too_many):
    parent = tale.eval("node-update")
    for wait_until in due:
        tale.eval(previous=parent, wait_until=wait_until)
    tale.eval("max-disconnect-timeout", previous=parent, wait_until=30)
    assert tale.outcome(bounded_evals) == verdict(too_many)


def test_each_group_in_trouble_has_follow_ups_of_its_own(tale):
    parent = tale.eval("node-update")
    for group in ("app", "db"):
        tale.says(tale.place("client-1", group=group), "unknown")
        tale.eval(previous=parent, wait_until=30)
        tale.eval(previous=parent, wait_until=30)
    assert tale.outcome(bounded_evals) == "held"


@pytest.mark.parametrize(
    ("trigger", "child", "breeds"),
    [
        ("alloc-failure", {"wait_until": 60}, True),
        ("alloc-failure", {"status": "blocked", "triggered_by": "queued-allocs"}, False),
        ("max-disconnect-timeout", {"wait_until": 60}, False),
    ],
)
def test_a_delayed_eval_places_or_blocks(tale, trigger, child, breeds):
    parent = tale.eval(trigger, wait_until=30)
    tale.at(30).eval(previous=parent, **child)
    assert tale.outcome(bounded_evals) == verdict(breeds)


@pytest.mark.parametrize(("keyword", "idle"), [("sleep", True), ("evaluate", False)])
def test_evals_do_not_keep_coming_while_nothing_else_changes(tale, keyword, idle):
    for second in range(20, 120, 20):
        tale.at(second).step(keyword)
        tale.eval()
    claim = "evals of web keep coming while nothing else changes"
    assert tale.violations(bounded_evals) == [claim] * idle
