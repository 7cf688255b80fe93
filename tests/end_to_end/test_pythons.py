"""The same source under the Python that SIMOOM_TEST_PYTHON names, which CI makes the newest."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from support.command_line import json_lines
from support.scenario_files import save, scenario_text

ROOT = Path(__file__).parents[2]
SOURCE = os.pathsep.join(str(ROOT / part) for part in ("harness", "system", "faults", "compose"))

DIGESTS = """
from simoom.catalog import catalog
from simoom.engine.result import RunOptions
from simoom.engine.runner import run_scenario
from simoom.explore.generator import run_seed
from simoom.explore.reach import reach_of
from simoom.history.records import StepStarted
from simoom.scenario.reader import read_scenario

results = [run_scenario(read_scenario(path), RunOptions()) for path in catalog().values()]
results += [run_seed(RunOptions(seed=seed), reach_of("sim"), {}) for seed in range(20)]
for result in results:
    # Where damage by the byte lands depends on the version of SQLite.
    damage = {step.options.get("how") for step in result.history.of(StepStarted)}
    if damage.isdisjoint({"truncate", "zero-page", "flip-bit"}):
        print(result.history.header.scenario, result.digest)
"""


@pytest.fixture
def other_python():
    python = os.environ.get("SIMOOM_TEST_PYTHON")
    if not python:
        give_up = pytest.fail if os.environ.get("SIMOOM_REQUIRE_TOOLS") else pytest.skip
        give_up("SIMOOM_TEST_PYTHON names no other Python that has Simoom installed")
    assert output_of(python, "--version") != output_of(sys.executable, "--version")
    return python


def output_of(python, *arguments):
    settings = os.environ | {"PYTHONPATH": SOURCE}
    return subprocess.check_output([python, *arguments], env=settings, text=True, timeout=300)


def test_digests_agree(other_python):
    ours, theirs = (output_of(python, "-c", DIGESTS) for python in (sys.executable, other_python))
    assert len(ours.splitlines()) > 30
    assert ours.splitlines() == theirs.splitlines()


@pytest.mark.docker
def test_the_host_and_the_image_may_differ_in_python(other_python, tmp_path):
    path = save(tmp_path, scenario_text("submit: web", "partition: client-1", "reboot: client-2"))
    options = ("--target", "docker", "--json", "--out", tmp_path)
    [run] = json_lines(output_of(other_python, "-m", "simoom", "run", path, *options))
    assert run["verdict"] == "pass"
