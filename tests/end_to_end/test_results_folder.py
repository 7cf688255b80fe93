"""A results folder that fills up, and one that many runs share."""

import os
import resource
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

from support.command_line import json_lines, simoom, simoom_process
from support.scenario_files import save, scenario_text

RUN = (sys.executable, "-m", "simoom", "run", "test.chaos.yaml")


@pytest.fixture(autouse=True)
def _project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save(tmp_path, scenario_text("submit: web"))


def test_a_history_that_finds_no_room_is_an_error_and_cannot_pass_later():
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (3000, 3000))

    no_half_bytecode = os.environ | {"PYTHONDONTWRITEBYTECODE": "1"}
    finished = subprocess.run(
        [*RUN, "--json"], preexec_fn=limit_files, env=no_half_bytecode, capture_output=True
    )

    [run] = json_lines(finished.stdout)
    assert (run["verdict"], finished.returncode) == ("error", 125)
    assert run["reason"].startswith("cannot write the history")
    assert b"Traceback" not in finished.stderr
    assert json_lines(simoom("check", run["history"], "--json").stdout)[0]["verdict"] != "pass"


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="there is no /dev/full")
@pytest.mark.parametrize("errors_too", [False, True])
def test_output_that_finds_no_room_is_not_taken_for_a_violation(errors_too):
    with Path("/dev/full").open("w") as full:
        finished = subprocess.run(RUN, stdout=full, stderr=full if errors_too else subprocess.PIPE)

    assert finished.returncode == 125
    assert errors_too or finished.stderr.endswith(b"the output: No space left on device\n")


def test_workers_xdist_and_another_invocation_overwrite_nothing_of_each_other():
    save(Path(), scenario_text("submit: web"), "twin/test.chaos.yaml")
    run = ("run", "test.chaos.yaml", "--repeat", 4, "--json")
    xdist = ("--numprocesses=2", "--alluredir=simoom-results/allure-results")
    with ExitStack() as stack:
        processes = [
            stack.enter_context(simoom_process(*run, "--workers", 2)),
            stack.enter_context(simoom_process(*run)),
            stack.enter_context(simoom_process(*xdist, module="pytest")),
        ]
        outputs = [process.communicate(timeout=120)[0] for process in processes]

    assert [process.returncode for process in processes] == [0, 0, 0]
    for told in json_lines(outputs[0] + outputs[1]):
        [stored] = json_lines(simoom("check", told["history"], "--json").stdout)
        assert stored["digest"] == told["digest"]
    assert len(list(Path("simoom-results").rglob("history.jsonl"))) == 10
    assert len(list(Path("simoom-results").rglob("*-result.json"))) == 10
