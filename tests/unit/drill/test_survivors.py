import pytest

from simoom.drill.survivors import survivors
from support.drills import block, drill_of, job_text, run_trial, save_job, task, trial_of

LOST_AFTER = block("disconnect", 'lost_after = "5m"')
KEPT = block("disconnect", 'lost_after = "5m"', 'reconcile = "keep_original"')
HELD = block("disconnect", 'lost_after = "5m"', "replace = false")
FENCED = block("disconnect", 'stop_on_client_after = "1m"')
NO_RESTART = block("restart", "attempts = 0")
NO_RESCHEDULE = block("reschedule", "attempts = 0", "unlimited = false")
PRESTART = block("lifecycle", 'hook = "prestart"')
SIDECAR = block("lifecycle", 'hook = "prestart"', "sidecar = true")


@pytest.fixture
def run(tmp_path):
    def run(text, fault, **column):
        return run_trial(trial_of(drill_of(save_job(tmp_path, text)), fault, **column))

    return run


@pytest.mark.parametrize(
    ("text", "fault", "survivor"),
    [
        pytest.param(job_text(), "short-glitch", "replacement", id="no policy"),
        pytest.param(job_text(LOST_AFTER), "short-glitch", "original", id="lost_after"),
        pytest.param(job_text(LOST_AFTER), "long-partition", "replacement", id="expired"),
        pytest.param(job_text(FENCED, "count = 3"), "short-glitch", "replacement", id="fenced"),
        pytest.param(job_text(HELD), "reboot", "restarted", id="held"),
        pytest.param(job_text(HELD), "node-lost", "replacement", id="held no longer"),
        pytest.param(job_text(kind="system"), "node-lost", "neither", id="system"),
        pytest.param(job_text(kind="batch"), "agent-kill", "original", id="batch runs on"),
        pytest.param(job_text(kind="batch"), "drain", "neither", id="batch at the deadline"),
        pytest.param(job_text(NO_RESTART), "task-crash", "replacement", id="no restart"),
        pytest.param(job_text(NO_RESTART, NO_RESCHEDULE), "task-crash", "neither", id="no tries"),
        pytest.param(job_text(in_task=[SIDECAR]), "task-crash", "restarted", id="sidecar alone"),
        pytest.param(
            job_text(block("migrate", "max_parallel = 0")), "drain", "replacement", id="no migrate"
        ),
    ],
)
def test_the_policy_decides_which_copy_survives(run, text, fault, survivor):
    result = run(text, fault)
    assert result.judgement.verdict == "pass"
    assert survivors(result.history) == {"app": [survivor]}


def test_every_group_is_struck_and_fares_by_its_own_policy(run):
    # Its prestart task has the name of the other group's main task.
    other = block('group "db"', "count = 2", task("server", PRESTART), task("postgres"))
    result = run(job_text(KEPT, "count = 3", kind="batch", in_job=[other]), "short-glitch")
    assert result.judgement.verdict == "pass"
    assert survivors(result.history) == {"app": ["original"], "db": ["replacement"]}


def test_a_fence_trades_running_twice_for_an_outage(run):
    plain, fenced = (run(job_text(policy), "long-partition").judgement for policy in ("", FENCED))
    assert (plain.outage_seconds, fenced.overlap_seconds) == (0, 0)
    assert plain.overlap_seconds > 290
    assert fenced.outage_seconds > 5


def test_with_the_open_bugs_a_rebooted_node_takes_its_work_back(run):
    result = run(job_text(LOST_AFTER), "reboot", with_bugs=True)
    assert (result.judgement.verdict, result.judgement.known) == ("violation", True)
    assert survivors(result.history) == {"app": ["restarted"]}
