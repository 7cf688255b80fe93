"""The chaos suites as their users run them: clean, and each under its defect."""

import json
import subprocess
import sys
from pathlib import Path

import docker
import pytest

SUITES = Path(__file__).parents[1] / "chaos"
ON_DOCKER = [pytest.mark.docker, pytest.mark.alone]
BOTH_TARGETS = ["sim", pytest.param("docker", marks=ON_DOCKER)]


def run_suite(folder, suite, target, *options):
    """Returns pytest's own result, and each test as Allure has it."""
    command = [sys.executable, "-m", "pytest", suite, "--simoom-target", target, *options]
    command += ["--alluredir", "results", "-p", "no:cacheprovider"]
    finished = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    tests = [json.loads(path.read_text()) for path in folder.glob("results/*-result.json")]
    return finished, tests


def on_the_engine():
    api = docker.from_env().api
    return {
        *(container["Id"] for container in api.containers(all=True)),
        *(network["Id"] for network in api.networks()),
        *(volume["Name"] for volume in api.volumes()["Volumes"] or ()),
    }


@pytest.mark.docker
@pytest.mark.alone
def test_on_docker_the_suites_pass_and_leave_nothing_behind(tmp_path):
    before = on_the_engine()

    finished, tests = run_suite(tmp_path, SUITES, "docker", "--numprocesses=5")

    assert finished.returncode == 0, finished.stdout
    assert {test["status"] for test in tests} == {"passed"}
    assert on_the_engine() <= before


@pytest.mark.parametrize("target", BOTH_TARGETS)
@pytest.mark.parametrize(
    ("suite", "defect", "check", "quickest_catch"),
    [
        ("test_duplicates.py", "skip-any-with-next-alloc", "no-duplicates", "won_its_reconnect"),
        ("test_leaks.py", "ignore-surviving-tasks", "no-leaks", "stale_state"),
        ("test_reconnects.py", "reconnect-by-score-only", "reconnect-choice", "best_score-reboot"),
    ],
)
def test_a_suite_fails_under_its_defect(tmp_path, target, suite, defect, check, quickest_catch):
    only = ["-k", quickest_catch] if target == "docker" else []

    finished, tests = run_suite(tmp_path, SUITES / suite, target, "--simoom-defect", defect, *only)

    assert finished.returncode == pytest.ExitCode.TESTS_FAILED, finished.stdout
    assert {test["status"] for test in tests} - {"passed"} == {"failed"}
    assert f"{check} at " in finished.stdout
