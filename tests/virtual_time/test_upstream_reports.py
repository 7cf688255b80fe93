"""An upgrade over the bad state that an old agent left, as Nomad's issue 5984 tells it."""

from dataclasses import replace

import pytest

from simoom.catalog import catalog
from simoom.engine.result import RunOptions
from simoom.engine.runner import run_scenario
from simoom.scenario.reader import read_scenario
from simoom_faults.agent import StartAgent
from support.scenarios import violated


@pytest.mark.parametrize("link", ["connected", "cut-off"])
@pytest.mark.parametrize(
    ("new_defects", "reruns"),
    [((), False), (("persist-destroyed-alloc",), False), (("restore-without-local-state",), True)],
)
def test_finished_work_reruns_only_if_the_new_agent_trusts_the_record(link, new_defects, reruns):
    scenario = read_scenario(catalog()[f"upgrade-{link}-discards-bad-state"])
    upgrade = StartAgent("client-1", defects=())
    assert upgrade in scenario.steps
    steps = [replace(s, defects=new_defects) if s == upgrade else s for s in scenario.steps]

    result = run_scenario(replace(scenario, steps=tuple(steps)), RunOptions())

    assert violated(result) == (["expect", "no-reruns"] if reruns else [])
