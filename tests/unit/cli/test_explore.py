import signal
from contextlib import contextmanager
from pathlib import Path

import pytest

from simoom.scenario.reader import read_scenario
from support.command_line import json_lines, simoom, simoom_process, without_an_engine
from support.scenario_files import save, scenario_text

# Many seeds break this check, and its failure shrinks in a moment.
NO_BATCH = """
from simoom import Held, Violated, check

@check
def no_batch(history):
    for job in history.jobs:
        yield Violated(0.0, "a batch job ran") if job.is_batch else Held(job.id)
"""
JOB = """
variable "copies" { type = number }
job "shop" {
  type = "batch"
  group "app" {
    count = var.copies
    task "server" {
      driver = "docker"
      config { image = "private/image" }
      env { PASSWORD = "hunter2" }
      resources { memory = 9000 }
    }
  }
}
"""


def own_checks(text=NO_BATCH):
    return save(Path(), text, "checks.py")


@contextmanager
def dask_cluster(workers, threads):
    dask, distributed = pytest.importorskip("dask"), pytest.importorskip("distributed")
    # A local cluster gives up on a worker that happens to be away 15s after any of its deaths.
    with (
        dask.config.set({"distributed.deploy.lost-worker-timeout": "1h"}),
        distributed.LocalCluster(
            n_workers=workers,
            threads_per_worker=threads,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0", "allowed_failures": 0},
        ) as cluster,
    ):
        yield cluster


def essence(stdout):
    *failures, totals = json_lines(stdout)
    files = [Path(failure["file"]).read_text() for failure in failures]
    seeds = [(failure["seed"], failure["digest"]) for failure in failures]
    return files, seeds, totals | {"wall_seconds": None}


def test_a_quiet_exploration_prints_its_totals_and_writes_no_run():
    result = simoom("explore", "--seeds", "0:3", "--json")
    [totals] = json_lines(result.stdout)
    assert result.exit_code == 0
    assert list(totals) == [
        "histories",
        "inconclusive",
        "cluster_seconds",
        "wall_seconds",
        "failures",
        "inconclusive_share",
        "bugs",
        "points",
        "new_points",
    ]
    assert (totals["histories"], totals["inconclusive"], totals["failures"]) == (3, 0, 0)
    assert not list(Path("simoom-results").iterdir())


def test_it_tells_what_was_exercised():
    told = simoom("explore", "--seeds", "5:7").stdout
    for words in ("Steps\n", "Steps never taken", "initializing > ready", "pending > running"):
        assert words in told
    assert "in 2 histories" in told
    assert told.splitlines()[-1].startswith("Seeds 5:7 gave 2 histories in ")


def test_a_budget_ends_seeds_that_have_no_end():
    result = simoom("explore", "--seeds", "7:", "--budget", "1ms", "--json")
    assert (result.exit_code, json_lines(result.stdout)[0]["histories"]) == (0, 1)


def test_a_failure_is_shrunk_although_the_budget_is_spent(monkeypatch):
    monkeypatch.setattr("simoom.explore.campaign.LEAST_OVERTIME_SECONDS", 0)
    checks = own_checks(NO_BATCH.replace("job.is_batch", "job.id"))
    result = simoom("explore", "--budget", "1ms", "--checks", checks, "--json")
    failure, _ = json_lines(result.stdout)
    assert (failure["steps"], failure["shrunk"]) == (1, True)


def test_exitfirst_ends_with_the_first_seed_that_fails():
    result = simoom("explore", "--exitfirst", "--checks", own_checks(), "--json")
    failure, totals = json_lines(result.stdout)
    assert (result.exit_code, failure["shrunk"]) == (1, True)
    assert totals["histories"] == failure["seed"] + 1


def test_without_shrinking_a_failure_is_written_as_found_and_a_guided_one_replays():
    checks = own_checks(NO_BATCH.replace("job.is_batch", "job.id"))
    simoom("explore", "--seeds", "0:3", "--corpus", "corpus")
    asked = ("--seeds", "7:8", "--corpus", "corpus", "--no-shrink", "--checks", checks, "--json")
    failure, totals = json_lines(simoom("explore", *asked).stdout)
    assert not failure["shrunk"] and failure["steps"] > 1
    assert [(bug["name"], bug["first_seed"]) for bug in totals["bugs"]] == [(failure["bug"], 7)]
    replay = simoom("run", failure["file"], "--seed", 7, "--checks", checks, "--json")
    assert json_lines(replay.stdout)[0]["digest"] == failure["digest"]


def test_the_same_command_gets_further_each_time_with_a_corpus():
    asked = ("explore", "--seeds", "0:6", "--corpus", "corpus", "--json")
    [first], [second] = (json_lines(simoom(*asked).stdout) for _ in range(2))
    assert first["points"] == first["new_points"] > 0
    assert second["points"] - first["points"] == second["new_points"] > 0


def test_the_users_job_is_explored_without_its_secrets_and_replays():
    job, checks = save(Path(), JOB, "shop.nomad.hcl"), own_checks()
    result = simoom(
        "explore", "--job", job, "--var", "copies=3", "--checks", checks, "--seeds", "0:3", "--json"
    )
    failure, totals = json_lines(result.stdout)
    assert (result.exit_code, totals["failures"], failure["steps"]) == (1, 1, 1)
    assert list(read_scenario(failure["file"]).jobs) == ["shop"]
    for path in Path("simoom-results").rglob("*.*"):
        assert "hunter2" not in path.read_text()
    replay = simoom("run", failure["file"], "--seed", failure["seed"], "--checks", checks, "--json")
    assert json_lines(replay.stdout)[0]["digest"] == failure["digest"]
    assert simoom("check", failure["history"], "--checks", checks).exit_code == 1


def test_workers_and_dask_find_what_one_process_does():
    asked = ("explore", "--seeds", "0:6", "--checks", own_checks(), "--json")
    alone = essence(simoom(*asked).stdout)
    assert alone[2]["failures"] == 1
    assert essence(simoom(*asked, "--workers", 2).stdout) == alone
    with dask_cluster(workers=2, threads=2) as cluster:
        assert essence(simoom(*asked, "--dask", cluster.scheduler_address).stdout) == alone


DEADLY = """
import os
from simoom import Held, check

@check
def deadly(history):
    if history.header.seed == 1:
        os._exit(3)
    yield Held("it lived")
"""


def assert_only_seed_1_is_missed(result):
    [totals] = json_lines(result.stdout)
    assert (result.exit_code, totals["histories"], totals["inconclusive"]) == (125, 4, 1), (
        result.stderr
    )
    assert "No verdict for 1 seed (1)" in result.stderr


def test_a_seed_that_kills_its_worker_is_named():
    asked = ("explore", "--seeds", "0:4", "--checks", own_checks(DEADLY), "--json")
    assert_only_seed_1_is_missed(simoom(*asked, "--workers", 2))


def test_a_seed_that_kills_its_dask_worker_is_named():
    asked = ("explore", "--seeds", "0:4", "--checks", own_checks(DEADLY), "--json")
    with dask_cluster(workers=1, threads=1) as cluster:
        assert_only_seed_1_is_missed(simoom(*asked, "--dask", cluster.scheduler_address))


def test_an_interrupt_still_reports_what_was_found():
    with simoom_process("explore", "--checks", own_checks(), "--json") as process:
        while "a batch job ran" not in process.stderr.readline():
            assert process.poll() is None
        process.send_signal(signal.SIGINT)
        stdout, _ = process.communicate(timeout=60)
    failure, totals = json_lines(stdout)
    assert (process.returncode, totals["failures"]) == (130, 1)
    assert Path(failure["file"]).is_file()


def test_without_an_engine_it_gives_up_and_says_why():
    code, stdout, _ = without_an_engine("explore", "--target", "docker")
    assert code == 125
    assert "No verdict for 3 seeds" in stdout
    assert "Docker" in stdout


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--seeds 5", "--seeds takes A:B"),
        ("--seeds 5:5", "holds no seed"),
        ("--seeds 0:99999999999999999999", "a seed must be less than"),
        ("--budget soon", "'soon' is not a duration"),
        ("--budget 0s", "must be longer"),
        ("--defect reconnect-by-score", "Did you mean 'reconnect-by-score-only'"),
        ("--target nomad:1.9.7 --defect pull-terminal-allocs", "has none"),
        ("--job absent.hcl", "absent.hcl: cannot be read"),
        ("--guide smart", "--guide must be coverage or none"),
        ("--guide none --corpus c", "cannot go with --guide none"),
        ("--corpus /dev/null", "--corpus: cannot make the folder /dev/null/sim"),
        ("--var a=1", "given with --job"),
        ("--dask tcp://127.0.0.1:1 --workers 2", "cannot go with --dask"),
    ],
)
def test_bad_input_is_refused_before_anything_starts(arguments, cause):
    result = simoom("explore", *arguments.split())
    assert (result.exit_code, result.stdout) == (2, "")
    assert cause in result.stderr


def test_shrink_writes_a_file_that_fails_with_the_defect_and_passes_without():
    defect = ("--defect", "reconnect-by-score-only")
    result = simoom("shrink", "reboot-keeps-replacement", *defect, "--seed", 4, "--json")
    [failure] = json_lines(result.stdout)
    assert (result.exit_code, failure["seed"], failure["shrunk"]) == (1, 4, True)
    assert failure["steps"] == len(read_scenario(failure["file"]).steps) <= 5
    assert Path(failure["file"]).read_text().startswith("# reconnect-choice: ")
    assert simoom("run", failure["file"], "--seed", 4, *defect).exit_code == 1
    assert simoom("run", failure["file"], "--seed", 4).exit_code == 0


@pytest.mark.parametrize(
    ("step", "code"), [("submit: web", 0), ("wait: {runs: {}, within: 1s}", 125)]
)
def test_a_scenario_with_no_violation_has_nothing_to_shrink(step, code):
    result = simoom("shrink", save(Path(), scenario_text(step)), "--json")
    assert (result.exit_code, result.stdout) == (code, "")
    assert "nothing to shrink" in result.stderr


def test_shrink_takes_stored_runs_and_gives_the_same_files_with_any_number_of_workers():
    defect = ("--defect", "exit-on-damaged-state")
    steps = ["submit: web", "stop_agent: client-1", "corrupt_state: {node: client-1, how: garbage}"]
    file = save(Path(), scenario_text(*steps, "gc: server-1"))
    [run] = json_lines(simoom("run", file, *defect, "--json").stdout)
    folder = Path(run["history"]).parent
    alone, side_by_side = (
        json_lines(simoom("shrink", folder, "--workers", workers, "--json").stdout)[0]
        for workers in (1, 2)
    )
    assert (alone["steps"], alone["defects"]) == (2, [defect[1]])
    assert alone["digest"] == side_by_side["digest"]
    for refused, why in (
        ((folder, "--seed", 1), "a stored run has its own"),
        ((folder, "--only", "converges"), "These did: no-crashes"),
        ((folder, "--compare"), "needs --target nomad:VERSION, not sim"),
        ((folder.parent,), "not that of a run"),
    ):
        result = simoom("shrink", *refused)
        assert (result.exit_code, why in result.stderr) == (2, True), result.stderr
