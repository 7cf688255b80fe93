"""The bookkeeping, with made-up results in place of workers."""

import math
from dataclasses import replace
from unittest.mock import Mock

import pytest

from simoom.explore import campaign as campaigns
from simoom.explore.campaign import Campaign, Settings
from simoom.explore.guidance.guide import Guide
from simoom.explore.shrink_tasks import Shrunk
from simoom.explore.summary import bugs_seen, tally, totals
from simoom.explore.tasks import Shrink, TrySeed
from simoom.pool import Lost
from support.campaigns import explore, run_of, tried


def shrunk_to(steps, task):
    return Shrunk(run_of(task.task.seed, task.task.failing.judgement, steps), finished=True)


def seed_of(result):
    return result.history.header.seed


@pytest.mark.parametrize("at_once", [1, 4, 50])
def test_each_broken_promise_is_one_failure_shrunk_from_its_lowest_seed(at_once):
    promises = {2: "It ends in 5s.", 3: "It ends in 1m30s.", 9: "It never starts."}

    def work(task):
        if isinstance(task, Shrink):
            return shrunk_to(3, task)
        return tried(task.seed, breaks=promises.get(task.seed))

    campaign = explore(work, range(10), at_once=at_once)
    found = [
        (seed_of(f.best), f.sightings.runs, f.steps) for f in campaign.findings.failures.values()
    ]
    assert found == [(2, 2, 3), (9, 1, 3)]
    assert (campaign.findings.histories, campaign.findings.cluster_seconds) == (10, 20)


@pytest.mark.parametrize("exit_first", [False, True])
def test_a_failure_that_stays_long_is_shrunk_again_from_other_seeds(exit_first):
    lengths = {0: 14, 1: 20, 2: 5}

    def work(task):
        if isinstance(task, Shrink):
            return shrunk_to(lengths[task.task.seed], task)
        return tried(task.seed, breaks="It ends.")

    [failure] = explore(work, range(10), exit_first=exit_first).findings.failures.values()
    assert (seed_of(failure.best), failure.steps) == (2, 5)


def test_with_exit_first_the_seeds_end_at_a_failure_and_it_is_still_shrunk():
    def work(task):
        if isinstance(task, Shrink):
            return shrunk_to(3, task)
        return tried(task.seed, breaks="It ends." if task.seed >= 4 else None)

    campaign = explore(work, range(100), exit_first=True)
    [failure] = campaign.findings.failures.values()
    assert (campaign.findings.histories, failure.steps) == (5, 3)


def test_half_the_workers_go_on_seeking_however_many_failures_wait():
    most_shrinks = []

    def four_workers_that_shrink_slowly(tasks):
        in_hand = []
        for task in tasks:
            in_hand += [task] * (task is not None)
            if task is None or len(in_hand) == 4:
                most_shrinks.append(sum(isinstance(task, Shrink) for task in in_hand))
                in_hand.sort(key=lambda task: isinstance(task, Shrink))
                if isinstance(done := in_hand.pop(0), TrySeed):
                    yield done, tried(done.seed, breaks=f"It {'is ' * done.seed}new.")
                else:
                    yield done, shrunk_to(3, done)

    campaign = Campaign(Settings(seeds=range(20), budget_seconds=math.inf), Guide(), Mock())
    campaign.run(four_workers_that_shrink_slowly)
    assert max(most_shrinks[:15]) == 2
    assert [failure.steps for failure in campaign.findings.failures.values()] == [3] * 20


def test_a_failure_found_long_after_the_budget_is_still_handed_to_the_shrinker(monkeypatch):
    clock = Mock(monotonic=Mock(return_value=0.0))
    monkeypatch.setattr(campaigns, "time", clock)
    monkeypatch.setattr("simoom.explore.shrinking.time", clock)

    def work(task):
        clock.monotonic.return_value += 1000
        return shrunk_to(3, task) if isinstance(task, Shrink) else tried(0, breaks="It ends.")

    [failure] = explore(work, range(10), budget=1).findings.failures.values()
    assert failure.steps == 3


def test_a_lost_seed_is_tried_again_and_if_lost_again_has_no_verdict():
    def work(task):
        dies = (task.seed == 3 and not task.is_retry) or task.seed == 5
        return Lost("its worker died") if dies else tried(task.seed)

    campaign = explore(work, range(8), at_once=3)
    [alike] = campaign.findings.no_verdicts.values()
    assert (campaign.findings.histories, campaign.findings.inconclusive) == (8, 1)
    assert (alike.seeds, alike.reason) == ([5], "lost twice: its worker died")


def test_a_failure_outlives_the_worker_that_was_shrinking_it():
    def work(task):
        return Lost("died") if isinstance(task, Shrink) else tried(task.seed, breaks="It ends.")

    [failure] = explore(work, range(1)).findings.failures.values()
    assert (failure.steps, failure.shrunk) == (30, False)


def test_a_target_that_cannot_start_is_given_up_on():
    campaign = explore(lambda task: tried(task.seed, "error", reason="no engine"), range(1000))
    assert (campaign.findings.histories, campaign.findings.inconclusive) == (3, 3)


def test_seeds_end_with_the_budget_and_shrinking_a_tenth_later(monkeypatch):
    clock = Mock(monotonic=Mock(return_value=0.0))
    monkeypatch.setattr(campaigns, "time", clock)
    monkeypatch.setattr("simoom.explore.shrinking.time", clock)

    def work(task):
        if isinstance(task, Shrink):
            clock.monotonic.return_value += task.task.within_seconds
            return replace(shrunk_to(20, task), finished=False)
        clock.monotonic.return_value += 1
        return tried(task.seed, breaks="It ends." if task.seed >= 98 else None)

    campaign = explore(work, range(10**9), budget=100)
    [failure] = campaign.findings.failures.values()
    assert (campaign.findings.histories, failure.steps, failure.shrunk) == (99, 20, False)
    assert campaign.wall_seconds <= 110


def test_without_shrinking_a_failure_stays_as_it_was_found():
    def work(task):
        assert isinstance(task, TrySeed)
        return tried(task.seed, breaks="It ends.")

    [failure] = explore(work, range(3), shrink=False).findings.failures.values()
    assert (seed_of(failure.best), failure.steps, failure.sightings.runs) == (0, 30, 3)


def test_a_known_bug_is_counted_and_named_and_only_the_new_one_beside_it_is_shrunk(monkeypatch):
    clock = Mock(monotonic=Mock(return_value=0.0))
    monkeypatch.setattr(campaigns, "time", clock)
    shrunk_seeds = []

    def work(task):
        if isinstance(task, Shrink):
            shrunk_seeds.append(task.task.seed)
            return shrunk_to(3, task)
        clock.monotonic.return_value += 60
        if task.seed == 0:
            return tried(0, "inconclusive", reason="a gap")
        return tried(task.seed, known=("old-bug",), breaks="It ends." * (task.seed == 3))

    campaign = explore(work, range(4), real_time=True)
    assert shrunk_seeds == [3]
    assert [tuple(bug.values()) for bug in totals(campaign)["bugs"]] == [
        ("old-bug", True, 3, 1, 120.0),
        ("no-leaks: It ends.", False, 1, 3, 240.0),
    ]
    assert tally(campaign).endswith("1 failure, 1 known bug, 1 inconclusive (25.0%)")
    assert list(bugs_seen(campaign.findings, dict.fromkeys(campaign.findings.failures, "f"))) == [
        "Known bug old-bug showed in 3 seeds, first in seed 1 after 2m",
        "no-leaks failed in 1 seed, first in seed 3 after 4m: f",
        "  It ends.",
    ]


def test_a_known_bug_does_not_end_an_exploration_with_exit_first():
    campaign = explore(lambda task: tried(task.seed, known=("old",)), range(5), exit_first=True)
    assert campaign.findings.histories == 5
