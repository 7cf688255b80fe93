import pytest

from simoom.checks.built_in.reschedule_policy import reschedule_policy
from simoom.history.policy import Reschedule, TaskPolicy
from support.histories import MAIN, Tale, verdict

ONCE_AN_HOUR = Reschedule(attempts=1, interval=3600, delay=5)


def crash_loop(policy, waits, *, lives=1, linked=True):
    """Each alloc fails after `lives` seconds, and is replaced after the next of the waits."""
    tale, now = Tale(), 0
    tale.job(reschedule=policy)
    alloc = tale.launch("client-1")
    for wait in waits:
        tale.at(now + lives).exits(alloc, 1)
        now += lives + wait
        tale.at(now).stop(alloc)
        alloc = tale.launch("client-1", previous=alloc if linked else None)
    return tale


@pytest.mark.parametrize(
    ("function", "waits", "too_soon"),
    [
        ("constant", [15, 15, 15], False),
        ("constant", [20, 14.9], True),
        ("exponential", [20, 40, 80, 100, 100], False),
        ("exponential", [20, 40, 70], True),
        ("fibonacci", [20, 20, 40, 60, 100], False),
        ("fibonacci", [20, 20, 40, 50], True),
    ],
)
def test_delays_grow_as_the_policy_says_and_may_end_five_seconds_early(function, waits, too_soon):
    policy = Reschedule(unlimited=True, delay=20, delay_function=function, max_delay=100)
    assert crash_loop(policy, waits).outcome(reschedule_policy) == verdict(too_soon)


@pytest.mark.parametrize(("lives", "too_soon"), [(30, True), (50, False)])
def test_a_capped_delay_starts_over_once_an_alloc_outlives_it(lives, too_soon):
    policy = Reschedule(unlimited=True, delay=20, delay_function="exponential", max_delay=40)
    tale = crash_loop(policy, [20, 40, 20], lives=lives)
    assert tale.outcome(reschedule_policy) == verdict(too_soon)


@pytest.mark.parametrize("linked", [True, False])
def test_attempts_are_counted_even_when_the_server_drops_the_chain(linked):
    assert crash_loop(ONCE_AN_HOUR, [5], linked=linked).outcome(reschedule_policy) == "held"
    assert crash_loop(ONCE_AN_HOUR, [5, 5], linked=linked).violations(reschedule_policy) == [
        "web.app[0] was rescheduled more often than its policy allows"
    ]


def test_attempts_outside_the_interval_are_forgotten():
    assert crash_loop(ONCE_AN_HOUR, [5, 5], lives=3700).outcome(reschedule_policy) == "held"


@pytest.mark.parametrize(
    ("before", "after", "exempt"),
    [
        (None, None, False),
        (lambda tale, alloc: tale.stop(alloc, "lost"), None, True),
        (lambda tale, alloc: tale.says(alloc, "unknown"), None, True),
        (lambda tale, alloc: tale.says(alloc, migrate=True), None, True),
        (None, lambda tale, alloc: tale.job(fingerprint="new"), True),
        (None, lambda tale, alloc: tale.step("stop_alloc", alloc=alloc), True),
    ],
)
def test_only_a_plain_failure_falls_under_the_policy(before, after, exempt):
    tale = Tale()
    tale.job(reschedule=Reschedule())
    alloc = tale.launch("client-1")
    if before:
        before(tale, alloc)
    tale.at(5).exits(alloc, 1)
    if after:
        after(tale, alloc)
    tale.launch("client-2", previous=alloc)
    assert tale.outcome(reschedule_policy) == verdict(not exempt)


@pytest.mark.parametrize(("wait", "too_soon"), [(1, True), (30, False)])
def test_the_delay_does_not_run_from_a_batch_task_that_succeeded(wait, too_soon):
    tale = Tale()
    policy = Reschedule(unlimited=True, delay=30)
    tale.job(kind="batch", reschedule=policy, tasks=(MAIN, TaskPolicy(name="quick")))
    alloc = tale.launch("client-1", ["main", "quick"])
    tale.at(1).end(alloc, "exited", 0, task="quick")
    tale.at(60).exits(alloc, 1)
    tale.at(60 + wait).launch("client-2", previous=alloc)
    assert tale.outcome(reschedule_policy) == verdict(too_soon)
