import pickle
import subprocess
import sys

import pytest

from simoom.checks.custom import load_checks
from simoom.checks.judge import judge
from simoom.errors import BadInput
from simoom.history.history import History
from simoom.history.records import Aborted
from support.histories import Tale

OWN_CHECK = """\
from simoom import Violated, check

LIMIT = 1

def helper(history): ...

@check
def one_client(history):
    if history.header.cluster.clients > LIMIT:
        yield Violated(0.0, "too many clients")
"""
MARKED = "import simoom\n@simoom.check\n"


@pytest.fixture
def mine(tmp_path):
    return tmp_path / "mine.py"


@pytest.mark.parametrize(
    "saved_as", [str.encode, lambda t: t.replace("\n", "\r\n").encode("utf-8-sig")]
)
def test_each_marked_function_of_a_file_is_a_check(mine, saved_as):
    mine.write_bytes(saved_as(OWN_CHECK))
    checks = load_checks([mine])
    assert list(checks) == ["one-client"]
    assert [found.check for found in judge(Tale().history(), checks).violations] == ["one-client"]


@pytest.mark.parametrize(
    ("body", "verdict", "messages"),
    [
        ("assert not history.runs", "pass", []),
        ("assert history.runs", "violation", ["assert history.runs"]),
        ("assert history.runs, 'nothing ran'", "violation", ["nothing ran"]),
        ("return False", "error", []),
        ("yield simoom.Held('one'); return False", "error", []),
        ("raise SystemExit(0)", "error", []),
    ],
)
def test_a_check_may_simply_assert(mine, body, verdict, messages):
    mine.write_text(f"{MARKED}def plain(history):\n    {body}\n")
    tale = Tale()
    tale.asks("uncordon", "client-1")
    judgement = judge(tale.history(), load_checks([mine]))
    assert judgement.verdict == verdict
    assert [found.finding.message for found in judgement.violations] == messages


@pytest.mark.parametrize("outcome", ["error", "unsupported", "inconclusive"])
def test_an_assertion_about_a_run_that_was_cut_short_is_no_violation(mine, outcome):
    mine.write_text(f"{MARKED}def ran(history):\n    assert history.runs\n")
    history = History(Tale().header, [Aborted(at=0.0, outcome=outcome, message="no engine")])
    assert judge(history, load_checks([mine])).verdict == outcome


def test_assertions_stay_when_python_optimizes(mine):
    mine.write_text(f"{MARKED}def ran(history):\n    assert False\n")
    code = (
        "import pathlib, sys; from simoom.checks.custom import load_checks\n"
        "load_checks([pathlib.Path(sys.argv[1])])['ran'].function(None)"
    )
    ended = subprocess.run([sys.executable, "-O", "-c", code, mine], capture_output=True)
    assert b"AssertionError" in ended.stderr


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (None, r"mine\.py: cannot read the checks"),
        ("def unmarked(history): ...", r"mine\.py: no checks here; .* @simoom.check"),
        ("\ndef broken(:", r"mine\.py:2: invalid syntax"),
        ("\n\nimport no_such_module", r"mine\.py:3: .*ModuleNotFoundError"),
        ("raise SystemExit(0)", r"mine\.py:1: .*SystemExit"),
        ("import simoom\n@simoom.check('x')\ndef f(h): ...", r"mine\.py:2: .*with no arguments"),
        (f"{MARKED}def twice(h): ...\n{MARKED}def twice(h): ...", r"mine\.py:2: twice would never"),
        (
            f"{MARKED}def fine(h): ...\nclass All:\n  @simoom.check\n  def inner(h): ...",
            r"mine\.py:5: inner would never",
        ),
        (
            f"{MARKED}def fine(h): ...\n@(lambda f: lambda h: f(h))\n@simoom.check\ndef f(h): ...",
            r"mine\.py:4: f would never",
        ),
        (f"{MARKED}def blind(): ...", r"mine\.py:2: blind must take one argument"),
        (
            f"{MARKED}def no_leaks(history): ...",
            r"mine\.py:2: Simoom has a check called 'no-leaks'",
        ),
    ],
)
def test_a_bad_file_is_refused_with_its_line(mine, source, message):
    if source is not None:
        mine.write_text(source)
    with pytest.raises(BadInput, match=message):
        load_checks([mine])


def test_a_check_may_be_wrapped_or_come_from_a_factory(mine):
    mine.write_text(
        "import functools, simoom\n"
        "def logged(function): return functools.wraps(function)(lambda h: function(h))\n"
        "def at_most(count): return simoom.check(lambda history: [])\n"
        "at_most_two = at_most(2)\n"
        "@logged\n@simoom.check\ndef above(history): ...\n"
        "@simoom.check\n@logged\ndef below(history): ...\n"
    )
    assert list(load_checks([mine])) == ["at-most-two", "above", "below"]


def test_one_files_check_cannot_hide_anothers(mine, tmp_path):
    mine.write_text(OWN_CHECK)
    (tmp_path / "yours.py").write_text(OWN_CHECK)

    assert list(load_checks([mine, mine])) == ["one-client"]
    with pytest.raises(BadInput, match=r"yours\.py: .*mine\.py has a check called 'one-client'"):
        load_checks([mine, tmp_path / "yours.py"])


def test_a_file_is_loaded_again_only_once_it_has_changed(mine):
    mine.write_text(OWN_CHECK)
    assert pickle.loads(pickle.dumps(load_checks([mine]))) == load_checks([mine])

    mine.write_text(OWN_CHECK.replace("one_client", "few_clients"))
    assert list(load_checks([mine])) == ["few-clients"]
