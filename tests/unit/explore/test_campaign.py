"""The bookkeeping, with made-up results in place of workers."""

import math
from dataclasses import replace
from unittest.mock import Mock

import pytest

from simoom.checks.findings import Judgement, Violated, Violation
from simoom.engine.result import RunResult
from simoom.explore import campaign as campaigns
from simoom.explore.campaign import Campaign
from simoom.explore.coverage import Coverage
from simoom.explore.tasks import Shrink, Shrunk, Tried, TrySeed
from simoom.history.history import History
from simoom.history.records import ClusterShape, Header
from simoom.pool import Lost
from simoom.scenario.model import Scenario
from simoom.scenario.steps import Settle


def run_of(seed, judgement, steps=30):
    header = Header(format=1, release="", scenario="", target="", seed=seed, cluster=ClusterShape())
    return RunResult(
        history=History(header, ()),
        judgement=judgement,
        wall_seconds=0,
        scenario=Scenario(name="", steps=(Settle(),) * steps),
    )


def tried(seed, verdict="pass", *, breaks=None, reason=None):
    violations = (Violation("no-leaks", Violated(1, f"seed {seed}", promise=breaks)),)
    judgement = Judgement("violation", None, violations) if breaks else Judgement(verdict, reason)
    result = None if judgement.verdict == "pass" else run_of(seed, judgement)
    return Tried(verdict=judgement.verdict, cluster_seconds=2, coverage=Coverage(), result=result)


def shrunk_to(steps, task):
    return Shrunk(run_of(seed_of(task.failing), task.failing.judgement, steps), finished=True)


def seed_of(result):
    return result.history.header.seed


def explore(work, seeds, budget=math.inf, at_once=1, **how):
    def execute(tasks):
        """Of the tasks in hand, the newest finishes first."""
        in_hand = []
        for task in tasks:
            in_hand.append(task)
            while len(in_hand) == at_once:
                yield from ((task, work(task)) for task in in_hand[::-1])
                in_hand = []
        yield from ((task, work(task)) for task in in_hand[::-1])

    campaign = Campaign(seeds, budget, Mock(), **how)
    campaign.run(execute)
    return campaign


@pytest.mark.parametrize("at_once", [1, 4, 50])
def test_each_broken_promise_is_one_failure_shrunk_from_its_lowest_seed(at_once):
    promises = {2: "It ends in 5s.", 3: "It ends in 1m30s.", 9: "It never starts."}

    def work(task):
        if isinstance(task, Shrink):
            return shrunk_to(3, task)
        return tried(task.seed, breaks=promises.get(task.seed))

    campaign = explore(work, range(10), at_once=at_once)
    found = [(seed_of(f.best), f.seeds, f.steps) for f in campaign.failures.values()]
    assert found == [(2, 2, 3), (9, 1, 3)]
    assert (campaign.histories, campaign.cluster_seconds) == (10, 20)


@pytest.mark.parametrize("exit_first", [False, True])
def test_a_failure_that_stays_long_is_shrunk_again_from_other_seeds(exit_first):
    lengths = {0: 14, 1: 20, 2: 5}

    def work(task):
        if isinstance(task, Shrink):
            return shrunk_to(lengths[seed_of(task.failing)], task)
        return tried(task.seed, breaks="It ends.")

    [failure] = explore(work, range(10), exit_first=exit_first).failures.values()
    assert (seed_of(failure.best), failure.steps) == (2, 5)


def test_with_exit_first_the_seeds_end_at_a_failure_and_it_is_still_shrunk():
    def work(task):
        if isinstance(task, Shrink):
            return shrunk_to(3, task)
        return tried(task.seed, breaks="It ends." if task.seed >= 4 else None)

    campaign = explore(work, range(100), exit_first=True)
    [failure] = campaign.failures.values()
    assert (campaign.histories, failure.steps) == (5, 3)


def test_half_the_workers_go_on_seeking_however_many_failures_wait():
    most_shrinks = []

    def four_workers_that_shrink_slowly(tasks):
        in_hand = []
        for task in tasks:
            in_hand.append(task)
            if len(in_hand) == 4:
                most_shrinks.append(sum(isinstance(task, Shrink) for task in in_hand))
                if seed := next((task for task in in_hand if isinstance(task, TrySeed)), None):
                    in_hand.remove(seed)
                    yield seed, tried(seed.seed, breaks=f"It {'is ' * seed.seed}new.")
                    continue
                break
        for task in in_hand:
            yield task, shrunk_to(3, task) if isinstance(task, Shrink) else tried(task.seed)

    campaign = Campaign(range(20), math.inf, Mock())
    campaign.run(four_workers_that_shrink_slowly)
    assert max(most_shrinks[:15]) == 2
    assert [failure.steps for failure in campaign.failures.values()] == [3] * 20


def test_a_failure_found_long_after_the_budget_is_still_handed_to_the_shrinker(monkeypatch):
    clock = Mock(monotonic=Mock(return_value=0.0))
    monkeypatch.setattr(campaigns, "time", clock)

    def work(task):
        clock.monotonic.return_value += 1000
        return shrunk_to(3, task) if isinstance(task, Shrink) else tried(0, breaks="It ends.")

    [failure] = explore(work, range(10), budget=1).failures.values()
    assert failure.steps == 3


def test_a_lost_seed_is_tried_again_and_if_lost_again_has_no_verdict():
    def work(task):
        dies = task == TrySeed(3) or task.seed == 5
        return Lost("its worker died") if dies else tried(task.seed)

    campaign = explore(work, range(8), at_once=3)
    [alike] = campaign.no_verdicts.values()
    assert (campaign.histories, campaign.inconclusive) == (8, 1)
    assert (alike.seeds, alike.reason) == ([5], "lost twice: its worker died")


def test_a_failure_outlives_the_worker_that_was_shrinking_it():
    def work(task):
        return Lost("died") if isinstance(task, Shrink) else tried(task.seed, breaks="It ends.")

    [failure] = explore(work, range(1)).failures.values()
    assert (failure.steps, failure.shrunk) == (30, False)


def test_a_target_that_cannot_start_is_given_up_on():
    campaign = explore(lambda task: tried(task.seed, "error", reason="no engine"), range(1000))
    assert (campaign.histories, campaign.inconclusive) == (3, 3)


def test_seeds_end_with_the_budget_and_shrinking_a_tenth_later(monkeypatch):
    clock = Mock(monotonic=Mock(return_value=0.0))
    monkeypatch.setattr(campaigns, "time", clock)

    def work(task):
        if isinstance(task, Shrink):
            clock.monotonic.return_value += task.within_seconds
            return replace(shrunk_to(20, task), finished=False)
        clock.monotonic.return_value += 1
        return tried(task.seed, breaks="It ends." if task.seed >= 98 else None)

    campaign = explore(work, range(10**9), budget=100)
    [failure] = campaign.failures.values()
    assert (campaign.histories, failure.steps, failure.shrunk) == (99, 20, False)
    assert campaign.wall_seconds <= 110
