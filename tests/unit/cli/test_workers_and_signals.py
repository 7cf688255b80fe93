import os
import signal
from contextlib import closing, suppress
from pathlib import Path

import pytest

from simoom.targets.docker import labels
from simoom.targets.docker.engine import connect
from support.command_line import json_lines, simoom, simoom_process, wait_until
from support.scenario_files import save, scenario_text

ENDLESS = scenario_text("submit: web", "sleep: 100000h")

KILLS_SEED_1 = """\
import os, signal, simoom

@simoom.check
def fatal(history):
    print("noise")
    if history.header.seed == 1:
        os.kill(os.getpid(), signal.SIGKILL)
    return []
"""


def histories():
    return list(Path("simoom-results").rglob("history.jsonl"))


def runs_asleep():
    return sum(b'"keyword":"sleep"' in file.read_bytes() for file in histories())


def test_workers_give_the_same_runs_in_the_same_order():
    arguments = ("run", save(Path(), scenario_text("submit: web")), "--repeat", 4, "--json")
    alone = json_lines(simoom(*arguments).stdout)
    together = json_lines(simoom(*arguments, "--workers", 2).stdout)
    assert len({run["digest"] for run in alone}) == 4
    assert [run["digest"] for run in together] == [run["digest"] for run in alone]
    assert len({run["history"] for run in alone + together}) == 8


def test_a_worker_that_dies_costs_its_own_run_and_says_so():
    Path("fatal.py").write_text(KILLS_SEED_1)
    path = save(Path(), scenario_text("submit: web"))
    options = ("--repeat", 4, "--workers", 2, "--checks", "fatal.py", "--json")
    with simoom_process("run", path, *options) as process:
        runs = json_lines(process.communicate(timeout=120)[0])
    assert [run["verdict"] for run in runs] == ["pass", "error", "pass", "pass"]
    assert runs[1]["reason"] == "the run was lost: its worker process was killed by signal 9"
    assert process.returncode == 125
    assert runs[1]["reason"] in Path("simoom-results/index.html").read_text()


@pytest.mark.parametrize(
    ("send", "number", "workers", "code"),
    [
        pytest.param(os.kill, signal.SIGTERM, 1, 143, id="SIGTERM"),
        pytest.param(os.kill, signal.SIGTERM, 2, 143, id="SIGTERM to the parent alone"),
        pytest.param(os.killpg, signal.SIGINT, 2, 130, id="Ctrl-C"),
        pytest.param(os.kill, signal.SIGKILL, 2, -9, id="SIGKILL to the parent alone"),
    ],
)
def test_a_signal_ends_every_run_and_keeps_its_history(send, number, workers, code):
    path = save(Path(), ENDLESS)
    with simoom_process("run", path, "--repeat", 9, "--workers", workers) as process:
        wait_until(lambda: runs_asleep() == workers)
        send(process.pid, number)
        # The pipes close only when the last worker has gone too.
        stdout, stderr = process.communicate(timeout=30)
    assert process.returncode == code
    assert "PASS" not in stdout
    assert "Traceback" not in stderr
    assert len(histories()) == workers
    for history in histories():
        [run] = json_lines(simoom("check", history, "--json").stdout)
        assert (run["verdict"], run["reason"]) == ("inconclusive", "the run was interrupted")


def clusters_of(process, engine):
    """Those that the process or its workers own."""
    clusters = set()
    for container in engine.containers(filters={"label": labels.CLUSTER}):
        with suppress(ProcessLookupError):
            if os.getpgid(int(container["Labels"][labels.OWNER_PID])) == process.pid:
                clusters.add(container["Labels"][labels.CLUSTER])
    return clusters


@pytest.mark.docker
def test_ctrl_c_removes_every_workers_containers():
    options = ("--target", "docker", "--repeat", 2, "--workers", 2)
    with (
        closing(connect()) as engine,
        simoom_process("run", save(Path(), ENDLESS), *options) as process,
    ):
        wait_until(lambda: runs_asleep() == 2, within_seconds=120)
        clusters = clusters_of(process, engine)
        assert len(clusters) == 2
        os.killpg(process.pid, signal.SIGINT)
        _, stderr = process.communicate(timeout=60)
        assert process.returncode == 130
        assert "[test on docker, seed 1]" in stderr
        for cluster in clusters:
            its = {"label": f"{labels.CLUSTER}={cluster}"}
            assert engine.containers(all=True, filters=its) == []
            assert engine.networks(filters=its) == []


def test_a_closed_pipe_is_not_taken_for_a_violation():
    path = save(Path(), scenario_text("submit: web"))
    with simoom_process("run", path, "--repeat", 10**6, "--json") as process:
        process.stdout.readline()
        process.stdout.close()
        assert process.wait(timeout=60) == 141
        assert process.stderr.read() == ""
