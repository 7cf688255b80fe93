import subprocess
import sys
from pathlib import Path

from simoom.checks.findings import Judgement, Violated, Violation
from simoom.engine.result import RunResult
from simoom.history.history import History
from simoom.history.records import ClusterShape, Header, JobSubmitted, Known, Remark
from simoom.report.text import format_result, replay_command
from simoom.scenario.model import Scenario

WRONG_ALLOC = Violation(
    "reconnect-choice",
    Violated(
        21.4,
        "web.app[0] kept the wrong alloc",
        ((3.0, "the original died with client-1"), (21.4, "the replacement was stopped")),
        "Under best_score, a live replacement beats a dead original.",
    ),
)


def result(judgement, records=(), path=Path("reboot.chaos.yaml"), kept=None, **header):
    usual = {"scenario": "reboot", "target": "sim", "seed": 0, "cluster": ClusterShape()}
    return RunResult(
        history=History(Header(format=1, release="0", **usual | header), records),
        judgement=judgement,
        wall_seconds=0.03,
        scenario=Scenario(name="reboot", path=path),
        kept=kept,
    )


def test_a_violation_tells_what_happened_the_promise_and_the_way_back():
    judged = {"reconnect-choice": 1, "no-leaks": 0}
    judgement = Judgement("violation", None, (WRONG_ALLOC,), judged, True, 9.1, 0.4, 34.0)
    known = (Known(defects=("by-score",), violates=("reconnect-choice",)),)
    assert format_result(
        result(judgement, title="A reboot", defects=("by-score",), known=known)
    ) == (
        "VIOLATION (known) reboot on sim with by-score, seed 0 (34.0s of cluster time in 0.03s)\n"
        "  A reboot\n"
        "\n"
        "reconnect-choice at 21.4s (known): web.app[0] kept the wrong alloc\n"
        "   3.0s  the original died with client-1\n"
        "  21.4s  the replacement was stopped\n"
        "Under best_score, a live replacement beats a dead original.\n"
        "\n"
        "Judged: reconnect-choice 1\n"
        "Nothing to judge: no-leaks\n"
        "Outage 9.1s, overlap 0.4s\n"
        "This ran Simoom's reference system and did not test Nomad.\n"
        "Replay: simoom run reboot.chaos.yaml --defect by-score --seed 0"
    )


def test_a_pass_says_what_it_left_out():
    submitted = JobSubmitted(at=0, label="web", job={}, set_aside=("templates", "Vault"))
    records = [submitted, submitted, Remark(at=1, message="the crash point was never reached")]
    known = (Known(targets=("nomad:*",), violates=("no-leaks",), racy=True),)
    header = {"target": "nomad:1.9.7", "skip_checks": {"converges": "no room"}, "known": known}
    told = format_result(result(Judgement("pass"), records, kept="NOMAD_ADDR=here", **header))
    assert told.splitlines()[1:] == [
        "Skipped converges: no room",
        "Set aside in web:",
        "  templates",
        "  Vault",
        "Note: the crash point was never reached",
        "Note: the known violation of no-leaks did not show; it is racy, so one pass proves no fix",
        "NOMAD_ADDR=here",
        "Replay: simoom run reboot.chaos.yaml --target nomad:1.9.7 --seed 0",
    ]


def test_a_run_without_a_verdict_gives_its_reason():
    reason = "step 4 waited 60s\n  one evaluation is blocked"
    assert f"\n{reason}\n" in format_result(result(Judgement("inconclusive", reason)))


def test_a_flood_from_one_check_does_not_bury_another():
    flood = [Violation("no-leaks", Violated(at, "a leak")) for at in range(20)]
    told = format_result(result(Judgement("violation", violations=(*flood, WRONG_ALLOC))))
    assert told.count("a leak") == 5
    assert "15 more of no-leaks" in told
    assert "kept the wrong alloc" in told


def test_users_text_cannot_steer_the_terminal():
    told = format_result(result(Judgement("pass"), title="[red]大\x1b[2J\nPASS\u202e"))
    assert told.splitlines()[1] == r"  [red]大\x1b[2J\nPASS\u202e"


def test_a_shell_reads_the_replay_command_back_word_for_word():
    for name in ("it's $(here) *.chaos.yaml", "bell\a é\n.chaos.yaml"):
        command = replay_command(result(Judgement("pass"), path=Path(name)))
        assert command.isprintable()
        script = f'simoom() {{ printf %s "$2"; }}; {command}'
        assert subprocess.check_output(["bash", "-c", script], text=True) == name


def test_a_run_that_no_file_holds_has_no_replay():
    assert "Replay" not in format_result(result(Judgement("pass"), path=None))


def test_telling_needs_no_terminal_library():
    probe = "import sys, simoom.report.text; print({'rich', 'typer'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", probe], text=True) == "set()\n"
