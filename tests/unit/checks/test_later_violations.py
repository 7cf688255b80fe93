"""A violation hides no later one, which may have another cause."""

from simoom.checks.built_in.bounded_evals import bounded_evals
from simoom.checks.built_in.converges import converges
from simoom.checks.built_in.no_duplicates import no_duplicates
from simoom.checks.built_in.rollout_policy import rollout_policy
from simoom.checks.findings import Violated
from support.histories import Tale


def times(tale, check):
    return [found.at for found in tale.findings(check, Violated)]


def test_each_shortage_of_a_group_is_a_violation():
    tale = Tale()
    tale.job()
    alloc = tale.launch("client-1")
    for moment in (100, 200):
        tale.at(moment).step("stop_alloc", alloc=alloc)
        tale.wind_up(alloc)
        alloc = tale.after(50).launch("client-1", previous=alloc)

    assert times(tale, converges) == [115, 215]


def test_each_time_that_a_node_stays_down_is_a_violation():
    tale = Tale()
    for moment in (100, 300):
        tale.at(moment).node("client-1", "down")
        tale.after(100).node("client-1", "ready")

    assert len(times(tale, converges)) == 2


def test_each_needless_replacement_in_a_job_is_a_violation():
    tale = Tale()
    tale.job()
    alloc = tale.launch("client-1")
    for moment, priority in ((100, 60), (200, 70)):
        tale.at(moment).job(priority=priority)
        alloc = tale.swap(alloc)

    assert times(tale, rollout_policy) == [100, 200]


def test_each_storm_of_evals_is_one_violation():
    tale = Tale()
    tale.job()
    for moment in (100, 101, 200):
        tale.at(moment).node("client-1", "ready")
        parent = tale.eval("node-update")
        for _ in range(3):
            tale.eval(previous=parent, wait_until=moment + 30)

    assert times(tale, bounded_evals) == [100, 200]


def test_a_task_that_ran_twice_does_not_hide_a_group_beyond_its_count():
    tale = Tale()
    tale.job()
    first = tale.launch("client-1")
    tale.at(10).start(first)
    for _ in range(2):
        tale.at(12).end(first, "killed")
    tale.stop(first, "complete")
    for number in (0, 1):
        tale.at(100).launch("client-2", number=number)

    assert tale.violations(no_duplicates) == [
        "task main of web.app[0] runs twice in one alloc",
        "web.app runs more than its count of 1",
    ]
