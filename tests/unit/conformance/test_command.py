"""`python -m conformance`, by its output and exit code."""

import shutil

import pytest
from conformance.__main__ import app
from conformance.cases import read_cases
from typer.testing import CliRunner

from simoom.engine.result import RunOptions
from simoom.engine.runner import run_scenario

NAME = "reconnect-best-score"
DEFECT = "skip-any-with-next-alloc"
TARGETS = ["--target", "sim", "--target", "nomad:1.11.3"]


def conformance(out, *arguments):
    return CliRunner().invoke(app, [NAME, "--out", str(out), *arguments])


def store(out, *defects):
    [case] = read_cases([NAME])
    return run_scenario(case.scenario, RunOptions(out=out, defects=defects)).history_path.parent


@pytest.fixture
def as_nomad(tmp_path):
    """A sound run of `sim`, and its copy in the place of Nomad's."""
    folder = store(tmp_path)
    return shutil.copytree(folder, folder.with_name("nomad-1.11.3-seed-0"))


def test_stored_histories_that_agree_give_the_table_and_the_figure(tmp_path, as_nomad):
    result = conformance(tmp_path, *TARGETS, "--stored")

    assert result.exit_code == 0
    assert result.stdout.splitlines()[1].split()[:4] == [NAME, "pass", "pass", "same"]
    assert "1 of 1 scenarios have the same outcome on sim, nomad:1.11.3." in result.stdout


def test_a_defect_turns_it_red_and_both_chains_are_shown(tmp_path, as_nomad):
    store(tmp_path, DEFECT)

    result = conformance(tmp_path, *TARGETS, "--stored", "--defect", DEFECT)

    assert result.exit_code == 1
    assert f"{NAME}: web.app[0] differs" in result.stdout
    assert "nomad:1.11.3  v0 run/running runs=1 -> v0 stop/complete runs=1\n" in result.stdout
    assert "0 of 1 scenarios" in result.stdout


def test_a_missing_history_is_no_agreement(tmp_path):
    store(tmp_path)

    result = conformance(tmp_path, *TARGETS, "--stored")

    assert result.exit_code == 1
    assert "no verdict on nomad:1.11.3: no history is stored" in result.stdout


def test_an_older_history_does_not_stand_in_for_a_newer_one_that_broke_off(tmp_path, as_nomad):
    newer = store(tmp_path) / "history.jsonl"
    newer.write_bytes(newer.read_bytes()[:-10])

    assert "no verdict on sim" in conformance(tmp_path, *TARGETS, "--stored").stdout


def test_a_history_of_an_earlier_form_of_the_scenario_is_not_compared(tmp_path, as_nomad):
    saved = as_nomad / f"{NAME}.chaos.yaml"
    saved.write_text(saved.read_text() + "  - sleep: 1s\n")

    result = conformance(tmp_path, *TARGETS, "--stored")

    assert result.exit_code == 1
    assert "the scenario has changed since the run" in result.stdout


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--target", "sim"], "needs two targets"),
        (["--target", "sim", "--target", "dokcer"], "no target is called 'dokcer'"),
        (["stop-jbo"], "Did you mean 'stop-job'?"),
    ],
)
def test_bad_input_starts_nothing(tmp_path, arguments, cause):
    result = conformance(tmp_path, *arguments)

    assert result.exit_code == 2
    assert cause in result.output
    assert not list(tmp_path.iterdir())


@pytest.mark.nomad
def test_the_reference_agrees_with_real_nomad_on_a_reconnect(tmp_path):
    result = conformance(tmp_path, *TARGETS)

    assert result.exit_code == 0, result.output
