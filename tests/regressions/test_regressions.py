"""Failures that `simoom explore` found with no defect on, most of them cut down since.

A file is named `WHAT-HOLDS.seed-N.chaos.yaml`, since many show their bug only on that seed.
"""

from pathlib import Path

import pytest

from simoom.engine.result import RunOptions
from simoom.engine.runner import run_scenario
from simoom.scenario.reader import read_scenario

FILES = sorted(Path(__file__).parent.glob("*.chaos.yaml"))


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.name.partition(".")[0])
def test_it_passes_on_the_seed_that_it_failed_on(path):
    seed = int(path.name.split(".")[1].removeprefix("seed-"))

    result = run_scenario(read_scenario(path), RunOptions(seed=seed))

    assert result.judgement.verdict == "pass", result.as_json()
