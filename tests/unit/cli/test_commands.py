"""The commands other than `run`."""

import json
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pytest

from simoom.cli.app import COMMANDS
from support.command_line import json_lines, simoom, without_an_engine
from support.scenario_files import save, scenario_text

JOB = """\
variable "copies" { type = number }
job "web" {
  group "app" {
    count = var.copies
    task "server" { driver = "docker" }
  }
}
"""


def test_help_names_every_command_and_loads_none_of_the_machinery():
    command = [sys.executable, "-X", "importtime", "-m", "simoom", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert all(f"  {name} " in done.stdout for name in COMMANDS)
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "typer" in loaded
    assert not loaded & {"asyncio", "docker", "hcl2", "msgspec", "rich", "simoom_system", "yaml"}


def test_version():
    assert simoom("--version").stdout == f"simoom {version('simoom')}\n"


@pytest.mark.parametrize(
    ("subject", "name"),
    [
        ("scenarios", "reboot-keeps-replacement"),
        ("defects", "ignore-surviving-tasks"),
        ("checks", "no-duplicates"),
        ("steps", "partition"),
    ],
)
def test_list_gives_names_with_summaries(subject, name):
    rows = json_lines(simoom("list", subject, "--json").stdout)
    assert all(list(row) == ["name", "summary"] and row["summary"] for row in rows)
    assert name in [row["name"] for row in rows]
    lines = simoom("list", subject).stdout.splitlines()
    assert [line.split(maxsplit=1) for line in lines] == [list(row.values()) for row in rows]


class TestCheck:
    def stored_run(self, *steps):
        path = save(Path(), scenario_text("submit: web", *steps))
        [run] = json_lines(simoom("run", path, "--json").stdout)
        return run

    def test_repeats_the_verdict(self):
        run = self.stored_run("expect: {runs: {}, count: 2, within: 1s}")
        result = simoom("check", run["history"], "--json")
        assert result.exit_code == 1
        assert json.loads(result.stdout) | {"wall_seconds": 0} == run | {"wall_seconds": 0}

    def test_takes_a_runs_folder_and_the_users_checks(self):
        folder = Path(self.stored_run()["history"]).parent
        assert simoom("check", folder).exit_code == 0
        Path("mine.py").write_text(
            "from simoom import Violated, check\n"
            "@check\ndef idle(history):\n"
            "    for run in history.runs:\n"
            "        yield Violated(1.0, 'something ran')\n"
        )
        result = simoom("check", folder, "--checks", "mine.py")
        assert result.exit_code == 1
        assert "idle at 1.0s: something ran" in result.stdout
        assert result.stdout.endswith(f"run {folder}/test.chaos.yaml --checks mine.py --seed 0\n")

    def test_does_not_pass_a_history_that_is_cut_off(self):
        history = Path(self.stored_run()["history"])
        history.write_bytes(history.read_bytes()[:-10])
        assert simoom("check", history).exit_code == 125

    def test_refuses_what_is_no_history(self):
        result = simoom("check", save(Path(), "hello", "notes.txt"))
        assert result.exit_code == 2
        assert "notes.txt:1: this is not a Simoom history" in result.stderr


class TestInspect:
    @pytest.fixture(autouse=True)
    def _job(self):
        Path("web.nomad.hcl").write_text(JOB)
        Path("many.vars").write_text("copies = 9\n")

    def test_resolves_variables_and_fills_in_defaults(self):
        job = json.loads(simoom("inspect", "web.nomad.hcl", "--var-file", "many.vars").stdout)[
            "Job"
        ]
        assert (job["Type"], job["TaskGroups"][0]["Count"]) == ("service", 9)

    def test_prints_one_line_with_json(self):
        [line] = json_lines(
            simoom("inspect", "web.nomad.hcl", "--var", "copies=3", "--json").stdout
        )
        assert line["Job"]["TaskGroups"][0]["Count"] == 3

    @pytest.mark.parametrize(
        ("arguments", "cause"), [([], "copies"), (["--var", "copies"], "--var takes KEY=VALUE")]
    )
    def test_refuses_a_variable_without_a_value(self, arguments, cause):
        result = simoom("inspect", "web.nomad.hcl", *arguments)
        assert result.exit_code == 2
        assert cause in result.stderr


@pytest.mark.parametrize("arguments", [["--target", "sim"], ["--clients", 21], ["--defect", "x"]])
def test_up_refuses_what_it_cannot_start(arguments):
    assert simoom("up", *arguments).exit_code == 2


class TestWithoutAnEngine:
    def run(self, *arguments):
        code, stdout, stderr = without_an_engine(*arguments)
        assert code == 125
        return stdout, stderr

    @pytest.mark.parametrize("command", ["up", "down", "clean --keep-caches"])
    def test_a_command_says_so_in_one_line(self, command):
        stdout, stderr = self.run(*command.split())
        [line] = stderr.splitlines()
        assert "Docker" in line
        assert stdout == ""

    def test_doctor_finds_it(self):
        diagnoses = json_lines(self.run("doctor", "--json")[0])
        assert any("Docker" in found["detail"] and not found["ok"] for found in diagnoses)
