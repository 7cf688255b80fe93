"""Explorations whose runs are made up."""

import math
from unittest.mock import Mock

from simoom.checks.findings import Judgement, Violated, Violation
from simoom.engine.result import RunResult
from simoom.explore.campaign import Campaign, Settings
from simoom.explore.exercised import Exercised
from simoom.explore.failure import Symptom, kind_of
from simoom.explore.guidance.guide import Guide
from simoom.explore.tasks import Tried
from simoom.history.history import History
from simoom.history.records import ClusterShape, Header
from simoom.scenario.model import Scenario
from simoom.scenario.steps import Settle


def run_of(seed, judgement, steps=30):
    shape = ClusterShape()
    header = Header(format=1, release="", scenario="", target="sim", seed=seed, cluster=shape)
    return RunResult(
        history=History(header, ()),
        judgement=judgement,
        wall_seconds=0,
        scenario=Scenario(name="", steps=(Settle(),) * steps),
    )


def tried(seed, verdict="pass", *, breaks=None, reason=None, known=(), points=()):
    violation = Violation("no-leaks", Violated(1, f"seed {seed}", promise=breaks))
    judgement = Judgement(verdict, reason)
    if breaks or known:
        judgement = Judgement("violation", None, (violation,))
    return Tried(
        verdict=judgement.verdict,
        cluster_seconds=2,
        records=100,
        exercised=Exercised(),
        points=frozenset(points),
        known=known,
        failures={Symptom(kind_of(violation)): violation} if breaks else {},
        result=None if judgement.verdict == "pass" else run_of(seed, judgement),
    )


def explore(work, seeds, budget=math.inf, at_once=1, guide=None, **how):
    def execute(tasks):
        """Of the tasks in hand, the newest finishes first."""
        in_hand = []
        for task in tasks:
            in_hand += [task] * (task is not None)
            assert in_hand, "there is no result to wait for"
            if task is None or len(in_hand) == at_once:
                yield from ((task, work(task)) for task in in_hand[::-1])
                in_hand = []
        assert not in_hand

    settings = Settings(seeds=seeds, budget_seconds=budget, **how)
    campaign = Campaign(settings, guide or Guide(), Mock())
    campaign.run(execute)
    return campaign
