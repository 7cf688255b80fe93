"""Whatever a user's check yields or raises, the others' findings stand."""

import asyncio
import os
import signal
from math import inf, nan

import pytest

from simoom.checks.custom import load_checks
from simoom.checks.findings import Held, Undecided, Violated
from simoom.checks.judge import judge
from simoom.checks.registry import CHECKS
from simoom.engine.result import RunOptions
from simoom.errors import BadInput
from simoom.history.file import read_history
from simoom.history.records import Known
from simoom.interrupts import interruptible
from support.histories import Tale
from support.scenarios import play

FINDS = {"finds": lambda _: [Violated(1.0, "found")]}


class Unspeakable(BaseException):
    def __str__(self):
        raise ValueError


def raising(error):
    def check(history):
        raise error

    return check


@pytest.mark.parametrize(
    ("finding", "fault"),
    [
        (Violated(nan, "x"), "`at` must be a finite number of seconds, not nan"),
        (Violated(inf, "x"), "`at` must be a finite"),
        (Violated("3", "x"), "`at` must be a finite"),
        (Violated(True, "x"), "`at` must be a finite"),
        (Violated(10**400, "x"), "OverflowError"),
        (Violated(1.8e9, "x"), "`at` is 1.8e+09s, but the run ends at 600.0s"),
        (Violated(1, None), "`message` must be a string, not None"),
        (Violated(1, "x", story="ab"), "`story` must be a list or a tuple"),
        (Violated(1, "x", story=(1.0, "one pair")), "`story` holds pairs"),
        (Violated(1, "x", story=[(nan, "x")]), "a time in `story`"),
        (Violated(1, "x", story=[(1, 2)]), "a line in `story`"),
        (Violated(1, "x", promise=3), "`promise` must be a string"),
        (Violated(1, "x", job=1), "`job` must be a string"),
        (Violated(1, "x", allocs="one"), "`allocs` must be a list"),
        (Violated(1, "x", allocs=[object()]), "each of `allocs`"),
        (Undecided(None), "`reason` must be a string"),
        (Undecided("x", until=inf), "`until` must be a finite"),
        (Undecided("x", until=nan), "`until` must be a finite"),
        (Undecided("x", until="1m"), "`until` must be a finite"),
        (Undecided("x", until=1e9), "`until` is 1e+09s, which is more than 24h"),
        (Held, "a check yields Held, Violated or Undecided"),
    ],
)
def test_an_ill_formed_finding_is_an_error_that_names_the_check(finding, fault):
    judgement = judge(Tale().history(), {"mine": lambda _: [finding]})
    assert (judgement.verdict, judgement.record_until) == ("error", None)
    assert judgement.reason.startswith(f"the check mine failed: {fault}")


def test_the_well_formed_findings_beside_one_still_count():
    findings = [
        Violated(nan, "bad"),
        Violated(2, "good", story=[[1, "before"]], allocs=["a"], job="j", node="n"),
    ]
    judgement = judge(Tale().history(), {"mine": lambda _: findings})
    assert [found.finding for found in judgement.violations] == [
        Violated(2.0, "good", story=((1.0, "before"),), allocs=("a",), job="j", node="n")
    ]
    assert len(judgement.errors) == 1


def test_an_until_that_moves_on_for_ever_is_an_error_live_and_stored(tmp_path):
    checks = {"restless": lambda history: [Undecided("not yet", until=history.ends_at + 1)]}
    result = play(tmp_path, "- submit: web", RunOptions(checks=checks, out=tmp_path))
    for judgement in (result.judgement, judge(read_history(result.history_path), checks)):
        assert judgement.verdict == "error"
        assert judgement.reason.startswith("the check restless failed: `until` keeps moving on")


@pytest.mark.parametrize(
    "error",
    [
        pytest.skip.Exception("not here"),
        pytest.fail.Exception("no"),
        pytest.xfail.Exception("no"),
        asyncio.CancelledError(),
        GeneratorExit(),
        KeyboardInterrupt(),
        BaseExceptionGroup("several", [SystemExit()]),
        Unspeakable(),
    ],
    ids=lambda error: type(error).__name__,
)
def test_nothing_that_a_check_raises_discards_anothers_finding(error):
    with interruptible():
        try:
            judgement = judge(Tale().history(), {"mine": raising(error), **FINDS})
        except BaseException as escaped:  # Or a skip would skip this test.
            raise AssertionError(type(escaped)) from None
    assert [found.check for found in judgement.violations] == ["finds"]
    [told] = judgement.errors
    assert told.startswith(f"the check mine failed: {type(error).__name__}")
    assert __file__ in told


def test_a_real_interrupt_gets_out_of_a_check():
    with interruptible(), pytest.raises(KeyboardInterrupt):
        judge(Tale().history(), {"mine": lambda _: os.kill(os.getpid(), signal.SIGTERM)})


def test_a_check_that_changes_a_view_does_not_blind_the_next():
    tale = Tale()
    tale.job()
    tale.launch("client-1")
    checks = {"clears": lambda h: h.runs.clear() or [], "counts": lambda h: map(Held, h.runs)}
    assert judge(tale.history(), checks).judged["counts"] == 1


def test_a_file_of_checks_that_skips_itself_is_bad_input(tmp_path):
    (tmp_path / "mine.py").write_text("import pytest\npytest.fail('not here')")
    with pytest.raises(BadInput, match=r"mine\.py:2: the checks do not load: Failed: not here"):
        load_checks([tmp_path / "mine.py"])


@pytest.mark.parametrize("name", CHECKS)
def test_a_check_with_a_built_in_ones_name_is_told_what_to_do(tmp_path, name):
    called = name.replace("-", "_")
    (tmp_path / "mine.py").write_text(f"import simoom\n@simoom.check\ndef {called}(history): ...")
    with pytest.raises(BadInput, match=rf"mine\.py:2: .*'{name}'; rename .* own_{called}"):
        load_checks([tmp_path / "mine.py"])


def test_a_known_bug_explains_no_crash_of_an_agent_that_it_does_not_name():
    tale = Tale(defects=("a",), known=(Known(violates=("finds",), defects=("a",)),))
    tale.step("sleep")
    assert judge(tale.history(), FINDS).known
    tale.at(5).agent("client-2", "down", crashed=True)
    assert not judge(tale.history(), FINDS).known
