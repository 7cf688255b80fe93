import json
import re
from pathlib import Path

import pytest

from support.command_line import json_lines, simoom, without_an_engine
from support.drills import block, job_text, only, row, save_job, unwrapped

LOST_AFTER = block("disconnect", 'lost_after = "3m"')
ALWAYS_VIOLATED = """
import simoom

@simoom.check
def mine(history):
    yield simoom.Violated(1.0, "not to my liking")
"""


def job(*in_group, **parts):
    return save_job(Path(), job_text(*in_group, **parts))


def test_one_table_sets_a_correct_scheduler_beside_the_open_bugs():
    result = simoom("drill", job(LOST_AFTER))
    assert result.exit_code == 0
    correct, with_bugs = row(result.stdout, "reboot")
    assert (correct[0], correct[3]) == ("pass", "replacement")
    assert (with_bugs[0], with_bugs[3]) == ("known bug", "restarted")
    assert row(result.stdout, "agent restart") == [["pass", "-", "-", "original"]] * 2
    assert row(result.stdout, "damaged state DB")[1] == ["known bug", "-", "no end", "both"]
    assert "https://github.com/hashicorp/nomad/issues/15144" in result.stdout
    assert "no disconnect policy" not in result.stdout
    assert "did not test Nomad" in result.stdout
    assert result.stdout.endswith("32 runs: 30 pass, 2 known bug\n")


def test_remarks_say_what_the_job_lacks():
    pinned = block("constraint", 'attribute = "${attr.unique.hostname}"', 'value = "client-9"')
    few_tries = block("reschedule", "attempts = 1", 'interval = "1h"', "unlimited = false")
    told = unwrapped(
        simoom("drill", job(pinned, few_tries), *only("task-crash")).stdout
        + simoom("drill", job('max_client_disconnect = "1h"'), *only("short-glitch")).stdout
    )
    assert "current Nomad accepts and ignores max_client_disconnect" in told
    assert "group app: it has no disconnect policy" in told
    assert "the real job stays down while that node is away" in told
    assert "attempts run out (2 restarts in 30m for each alloc, and 1 reschedule in 1h)" in told
    assert "Set aside: - task server: the driver and its config" in told


def test_json_lines_come_in_order_and_each_run_replays_from_its_saved_scenario():
    some = only("reboot", "damaged-state-db", "drain")
    result = simoom("drill", job(LOST_AFTER), "--json", "--strict", "--workers", 2, *some)
    assert result.exit_code == 1
    lines = json_lines(result.stdout)
    assert [bool(line["defects"]) for line in lines] == [False, True] * 3
    known = [line for line in lines if line["known"]]
    assert [line["scenario"] for line in known] == ["web-reboot", "web-damaged-state-db"]
    assert known[0]["survivors"] == {"app": ["restarted"]}

    folder = Path(known[0]["history"]).parent
    assert (folder / "timeline.html").is_file()
    defects = [word for name in known[0]["defects"] for word in ("--defect", name)]
    replay = simoom("run", folder / "web-reboot.chaos.yaml", *defects, "--repeat", 1, "--json")
    [replayed] = json_lines(replay.stdout)
    assert (replayed["violations"], replayed["known"]) == (known[0]["violations"], True)


def test_a_violation_that_no_open_bug_explains_fails_and_is_told():
    Path("mine.py").write_text(ALWAYS_VIOLATED)
    result = simoom("drill", job(), "--checks", "mine.py", *only("damaged-state-db"))
    assert result.exit_code == 1
    assert [column[0] for column in row(result.stdout, "damaged state DB")] == ["VIOLATION"] * 2
    assert "mine at 1.0s: not to my liking" in result.stdout


def test_no_value_is_printed_or_saved_and_names_stay_text():
    uses = [
        block("env", "TOKEN = var.token", 'PLAIN = "s3cret-env"'),
        block("meta", 'owner = "s3cret-meta"'),
        block(
            "constraint",
            'attribute = "${node.unique.name}"',
            'operator = "!="',
            "value = var.token",
        ),
    ]
    text = 'variable "token" {}\n' + job_text(in_task=uses, name=r"../../<b>\u001b[2J")
    result = simoom("drill", save_job(Path(), text), "--var", "token=s3cret-var", *only("drain"))
    assert result.exit_code == 0
    assert "\x1b" not in result.stdout
    assert "../../<b>" in result.stdout
    assert "s3cret" not in result.stdout + result.stderr
    assert sorted(path.name for path in Path().iterdir()) == ["simoom-results", "web.nomad.hcl"]
    saved = [path for path in Path("simoom-results").rglob("*") if path.is_file()]
    assert len(saved) > 20
    assert not [path for path in saved if b"s3cret" in path.read_bytes()]


def test_a_real_target_begins_with_an_estimate_and_what_was_shortened():
    code, stdout, stderr = without_an_engine(
        "drill", job(LOST_AFTER), "--target", "docker", "--max-wait", "40s"
    )
    estimate, shortened, *_ = stdout.splitlines()
    assert re.match(r"Estimate: about \d+m for 1[56] runs in containers, 1 at a time", estimate)
    assert shortened.endswith("group app: lost_after is shortened from 3m to 40s")
    assert code == 125
    assert len(stderr.splitlines()) == 1


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["absent.nomad"], "absent.nomad: cannot be read"),
        (["--max-wait", "soon"], "--max-wait takes a duration"),
        (["--max-wait", "1s"], "--max-wait must be at least 5s"),
        (["--max-outage", "-1s"], "--max-outage takes a duration"),
        (["--max-twice", "never"], "--max-twice takes a duration"),
        (["--start-time", ""], "--start-time takes a duration"),
        (["--fault", "dead-agnet"], "--fault: no fault is called 'dead-agnet'"),
        (["--fault", "task-crash=1m"], "task-crash has no length"),
        (["--fault", "reboot=0s"], "a fault lasts more than 0s"),
        (["--cluster", "absent.yaml"], "absent.yaml: "),
        (["--lose", "node", "--max-twice", "0s"], "does not go with --max-twice"),
        (["--lose", "node", "--max-wait", "1h"], "does not go with --max-wait"),
        (["--target", "nomda"], "no target is called 'nomda'"),
        (["--var", "x=1"], "no job file declares this variable"),
    ],
)
def test_bad_input_is_refused_before_anything_runs(arguments, cause):
    result = simoom("drill", job(), *arguments)
    assert (result.exit_code, result.stdout) == (2, "")
    assert cause in result.stderr
    assert not Path("simoom-results").exists()


def test_the_list_of_defects_links_each_report_and_says_which_are_open():
    summaries = {
        row["name"]: row["summary"]
        for row in json_lines(simoom("list", "defects", "--json").stdout)
    }
    assert all("https://github.com/hashicorp/nomad/" in summary for summary in summaries.values())
    assert "(open: " in summaries["reconnect-by-score-only"]
    assert "(fixed in 0.9.6: " in summaries["persist-destroyed-alloc"]


def test_an_open_bug_does_not_excuse_a_check_that_crashes_in_its_run():
    crash = "if history.header.defects and history.header.scenario == 'web-reboot': 1 / 0"
    Path("mine.py").write_text(f"import simoom\n@simoom.check\ndef mine(history):\n    {crash}")
    result = simoom("drill", job(LOST_AFTER), "--checks", "mine.py", *only("reboot"))
    assert result.exit_code == 1
    assert "Error: the check mine failed: ZeroDivisionError" in result.stdout


def test_a_fault_lasts_as_long_as_it_is_asked_to():
    told = simoom("drill", job(), *only("long-partition=5s", "Dead-Agent=10m")).stdout
    assert row(told, "long partition (5s)")[0] == ["pass", "-", "-", "original"]
    assert re.fullmatch(r"9m[34]\ds", row(told, "dead agent (10m)")[0][2])
    assert told.endswith("4 runs: 4 pass\n")


def test_checks_that_judged_nothing_in_any_run_are_no_pass():
    on_drains = "(simoom.Held('it') for step in history.steps if step.started.keyword == 'drain')"
    Path("mine.py").write_text(
        f"import simoom\n@simoom.check\ndef mine(history): return {on_drains}"
    )
    idle = simoom("drill", job(), "--checks", "mine.py", *only("task-crash"))
    assert idle.exit_code == 125
    assert "your checks judged nothing in any run: mine" in idle.stderr
    assert (
        simoom("drill", job(), "--checks", "mine.py", *only("task-crash", "drain")).exit_code == 0
    )


def test_a_folder_is_drilled_past_a_bad_file_and_ends_with_the_worst_job_first():
    no_tries = (
        block("restart", "attempts = 0"),
        block("reschedule", "attempts = 0", "unlimited = false"),
    )
    save_job(Path("jobs"), job_text(), "a/web.nomad")
    save_job(Path("jobs"), job_text(*no_tries), "b/web.nomad")
    save_job(Path("jobs"), job_text("cuont = 1"), "a/typo.nomad")
    result = simoom("drill", "jobs", *only("task-crash"))
    assert result.exit_code == 2
    assert "jobs/a/typo.nomad:" in result.stderr
    summary = [re.split("  +", line) for line in result.stdout.split("\n\n")[-2].splitlines()]
    assert summary[1] == ["jobs/a/typo.nomad", "unreadable"]
    assert summary[2] == ["jobs/b/web.nomad", "sim", "pass", "no end (task crash)", "-"]
    assert summary[3][0] == "jobs/a/web.nomad"
    assert len(list(Path("simoom-results/runs").iterdir())) == 2


def test_the_pages_have_the_table_and_remarks_in_the_terminals_words():
    pinned = block("constraint", 'attribute = "${node.unique.name}"', 'value = "db-1"')
    told = simoom("drill", job(pinned, name="<b>web"), *only("node-lost")).stdout
    assert row(told, "node lost for good")[0] == ["pass", "no end", "-", "neither"]
    assert simoom("report", "--no-allure").exit_code == 0

    results = Path("simoom-results")
    cases = [json.loads(path.read_text()) for path in results.glob("allure-results/*-result.json")]
    [case] = [case for case in cases if case["fullName"] == "web.nomad.hcl::drill"]
    index = (results / "index.html").read_text()
    for page in (index, case["descriptionHtml"]):
        assert "<strong>no end</strong>" in page
        assert "the copy on a lost node is never replaced" in page
        assert '<a href="https://github.com/hashicorp/nomad/issues/24219"' in page
        assert "<b>web" not in page
    timeline = re.search(r'<a href="([^"]+)">pass</a>', index)[1]
    assert "Outage with no end" in (results / timeline).read_text()
    assert sum("Outage with no end" in case["descriptionHtml"] for case in cases) == 2


def test_losses_are_on_the_page():
    Path("cluster.yaml").write_text("clients: {db: {host_volumes: [data]}, web: {}}")
    volume = block('volume "v"', 'type = "host"', 'source = "data"')
    result = simoom("drill", job(volume), "--cluster", "cluster.yaml", "--lose", "node")
    assert result.exit_code == 1
    assert simoom("report", "--no-allure").exit_code == 0
    for text in (result.stdout, Path("simoom-results/index.html").read_text()):
        assert "no other node has the host volume data" in text


def test_no_loss_passes_without_a_job_that_could_not_be_read():
    Path("cluster.yaml").write_text("clients: 2")
    Path("bad.nomad").write_text('job "bad" {')
    result = simoom("drill", job(), "bad.nomad", "--cluster", "cluster.yaml", "--lose", "node")
    assert result.exit_code == 2
    assert {loss["verdict"] for loss in json_lines(result.stdout)} == {"inconclusive"}
    assert "took no room: bad.nomad" in Path("simoom-results/losses.json").read_text()


def test_several_targets_end_in_the_cells_that_differ():
    targets = "--target", "sim", "--target", "docker"
    _, stdout, _ = without_an_engine("drill", job(), *targets, *only("drain"))
    compared = stdout.partition("web.nomad.hcl on sim and docker: 4 cells differ")[2]
    rows = [re.split("  +", line) for line in compared.splitlines()]
    assert ["drain", "verdict", "pass", "error"] in rows
    assert ["drain", "survivor", "replacement"] in rows
