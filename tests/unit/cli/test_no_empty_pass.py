"""A verdict says what it does not speak for, wherever it is shown."""

import json
import shutil
from pathlib import Path

import pytest

from simoom.scenario.reader import read_scenario
from simoom.targets.nomad.config_secrets import masked_config, unmasked_secrets
from support.command_line import json_lines, simoom
from support.scenarios import scenario_text

RUN = Path("simoom-results/runs/story/sim-seed-0")
NO_ROOM = "{memory: 64}"
CHECKS = """\
import pathlib, simoom
pathlib.Path("loaded").touch()
@simoom.check
def mine(history): ...
"""


def run(steps, *options, text=None, **parts):
    Path("story.chaos.yaml").write_text(text or scenario_text(steps, **parts))
    [fields] = json_lines(simoom("run", "story.chaos.yaml", "--json", *options).stdout)
    return fields


def check(*arguments):
    [fields] = json_lines(simoom("check", "--json", *arguments).stdout)
    return fields


def everywhere():
    """What each kind of report says of the run."""
    simoom("report", "--no-allure")
    [allure] = Path("simoom-results/allure-results").glob("*-result.json")
    pages = (RUN / "timeline.html", Path("simoom-results/index.html"), allure)
    return [simoom("check", RUN).stdout, *(page.read_text() for page in pages)]


@pytest.mark.parametrize(
    ("steps", "verdict"),
    [
        ("- submit: web\n- partition: client-1\n- sleep: 10s", "inconclusive"),
        ("- submit: web\n- expect: {evals: {job: web, status: blocked}}", "pass"),
        ("- submit: web\n- never: {runs: {job: web}}", "pass"),
        ("- pause: client-1\n- wait: {nodes: {status: down}}", "pass"),
    ],
)
def test_a_job_that_never_ran_passes_only_with_a_claim(steps, verdict):
    fields = run(steps, cluster=NO_ROOM)
    assert fields["verdict"] == check(RUN)["verdict"] == verdict
    if verdict != "pass":
        assert fields["reason"].startswith("nothing ran and nothing was claimed: no alloc was")
    assert ("Never ran: web" in simoom("check", RUN).stdout) == ("submit" in steps)


@pytest.mark.parametrize(
    ("steps", "verdict"),
    [
        ("- settle\n- sleep: 1m\n- heal", "inconclusive"),
        ("- never: {nodes: {status: down}}\n- sleep: 1m", "pass"),
        ("- cordon: client-1", "pass"),
    ],
)
def test_a_scenario_with_no_job_must_act_or_claim(steps, verdict):
    fields = run(steps)
    assert fields["verdict"] == check(RUN)["verdict"] == verdict
    assert verdict == "pass" or "nothing was done to the cluster" in fields["reason"]


def test_what_was_set_aside_is_in_the_verdicts_own_line_and_its_json():
    text = scenario_text("- submit: web", kind="batch")
    fields = run("", text=text.replace('"batch"', '"batch"\n        periodic { cron = "@daily" }'))
    assert fields["verdict"] == "pass"
    assert fields["set_aside"] == check(RUN)["set_aside"]
    assert fields["set_aside"] == [
        "web: job web: the periodic schedule (it runs as one launch), "
        "for want of `keep: [periodic]`"
    ]
    told = everywhere()
    assert told[0].splitlines()[0].endswith("; set aside: the periodic schedule")
    assert all("the periodic schedule" in text for text in told)


def test_steps_that_ended_early_are_told_beside_a_violation():
    steps = "- submit: web\n- never: {runs: {job: web}}\n- wait: {runs: {job: web}, min: 5}\n- heal"
    fields = run(steps)
    assert (fields["verdict"], fields["reason"]) == ("violation", None)
    assert fields["steps_ended_early"].startswith("step 3 (wait: ")
    assert "was inconclusive: waited" in fields["steps_ended_early"]
    assert check(RUN)["steps_ended_early"] == fields["steps_ended_early"]
    assert all("The steps ended early: step 3" in text for text in everywhere())


def test_a_plain_pass_has_nothing_to_add():
    fields = run("- submit: web")
    keys = ("set_aside", "steps_ended_early", "outage_ends", "overlap_ends", "errors", "left_out")
    assert [fields[key] for key in keys] == [[], None, True, True, [], []]
    told = simoom("check", RUN).stdout.splitlines()
    [idle] = [line for line in told if line.startswith("Nothing to judge: ")]
    named = idle.removeprefix("Nothing to judge: ").split(", ")
    assert named == [name for name, count in fields["judged"].items() if not count]


def test_an_outage_that_still_stands_has_no_end():
    fields = run("- submit: web\n- remove_client: client-1", cluster="{clients: 1}")
    assert (fields["outage_ends"], fields["overlap_ends"]) == (False, True)
    assert check(RUN)["outage_ends"] is False
    assert "Outage with no end in web, overlap 0.0s" in simoom("check", RUN).stdout


def test_an_overlap_that_still_stands_has_no_end():
    steps = "- submit: web\n- wait: {runs: {job: web}, as: first}\n- kill_agent: first.node"
    run(steps + "\n- wait: {runs: {job: web, alive: true}, count: 2}")
    lines = (RUN / "history.jsonl").read_text().splitlines(keepends=True)
    second = [n for n, line in enumerate(lines) if '"run-started"' in line][1]
    Path("cut.jsonl").write_text("".join(lines[: second + 1]))
    assert (check("cut.jsonl")["overlap_ends"], check(RUN)["overlap_ends"]) == (False, True)


def test_pytest_fail_in_a_file_of_checks_is_an_error_without_a_traceback():
    Path("mine.py").write_text(CHECKS.replace("...", "__import__('pytest').fail('no')"))
    fields = run("- submit: web", "--checks", "mine.py")
    assert fields["reason"] == "the check mine failed: Failed: no (mine.py:4)"


def as_format_1():
    """That format's header does not name the user's checks."""
    header, rest = (RUN / "history.jsonl").read_text().split("\n", 1)
    old = json.loads(header) | {"format": 1}
    del old["own_checks"]
    (RUN / "history.jsonl").write_text(f"{json.dumps(old)}\n{rest}")
    summary = json.loads((RUN / "verdict.json").read_text())
    summary["header"], summary["judgement"]["judged"] = old, {"no-leaks": 1, "mine": 1}
    (RUN / "verdict.json").write_text(json.dumps(summary))


@pytest.mark.parametrize("is_old", [False, True])
@pytest.mark.parametrize("stored", [RUN, RUN / "history.jsonl"])
def test_check_passes_no_run_without_the_checks_that_judged_it(stored, is_old):
    Path("mine.py").write_text(CHECKS)
    assert run("- submit: web", "--checks", "mine.py")["verdict"] == "pass"
    Path("loaded").unlink()
    if is_old:
        as_format_1()

    bare = simoom("check", stored)
    assert bare.exit_code == 125
    assert "left out now: mine" in bare.stdout
    assert f"--checks {RUN}/checks.py" in bare.stderr
    assert check(stored, "--without", "mine")["verdict"] == "pass"
    assert simoom("check", stored, "--without", "yours").exit_code == 2
    assert not Path("loaded").exists()

    Path("other.py").write_text(CHECKS.replace("mine", "other"))
    assert check(stored, "--checks", "other.py")["left_out"] == ["mine"]
    assert check(stored, "--checks", RUN / "checks.py")["verdict"] == "pass"


@pytest.mark.parametrize("is_old", [False, True])
def test_nor_does_the_loss_of_the_stored_verdict_make_it_pass(is_old):
    Path("mine.py").write_text(CHECKS)
    run("- submit: web", "--checks", "mine.py")
    if is_old:
        as_format_1()
    (RUN / "verdict.json").unlink()
    assert check(RUN)["verdict"] == "inconclusive"
    assert all("left out now" in text for text in everywhere()[:3])


def test_a_secret_in_an_agents_config_is_in_no_file_of_the_results():
    cluster = """{client_config: 'client { meta { token = "SEKRET40cfg" } }'}"""
    first = run("- submit: web", cluster=cluster)
    simoom("report", "--no-allure")
    files = [path for path in Path("simoom-results").rglob("*") if path.is_file()]
    assert [path for path in files if b"SEKRET" in path.read_bytes()] == []
    saved = shutil.copy(RUN / "story.chaos.yaml", "saved.chaos.yaml")
    assert 'token = "hidden-1"' in read_scenario(Path(saved)).client_config
    assert run("", text=Path(saved).read_text())["digest"] == first["digest"]


@pytest.mark.parametrize(
    "config",
    [
        'meta { token = "SEKRET" }',
        'client "Meta" { any = "SEKRET", other = "hidden-1" }',
        "client { meta = [{ any = <<E\nSEKRET\nE\n }] }",
        'http_api_response_headers { "X-Key" = "SEKRET" }',
        'log_level = "INFO" # token = "SEKRET"',
    ],
)
def test_masking_a_config_is_done_once_and_for_all(config):
    masked = masked_config(config)
    assert "SEKRET" not in masked
    assert masked_config(masked) == masked
    assert unmasked_secrets(config) == ()


def test_a_secret_that_a_replay_needs_gives_a_warning(caplog):
    run("- submit: web", cluster="""{server_config: 'server { encrypt = "c2VjcmV0" }'}""")
    assert "server_config sets server.encrypt, which cannot be masked" in caplog.text
    assert "c2VjcmV0" not in caplog.text
