import difflib
import textwrap
from contextlib import closing

import pytest

import mutants
import planted_bugs
from mutation import probes
from mutation.baseline import Baseline
from mutation.fates import Fate, weigh
from mutation.operators import mutants_of
from mutation.outcome import Outcome, Ran, differences
from mutation.trials import ROOT, Trial, explore, sources_in

SAMPLE = """\
def pick(a, b, limit):
    "é"
    if a < limit and not b:
        return min(a, b) * (a - 2)
    print("é", a + b)
"""


def changed_lines(source):
    return {mutant.diff(source)[1]: mutant for mutant in mutants_of("sample.py", source)}


def test_each_mutant_changes_one_thing():
    assert set(changed_lines(SAMPLE)) == {
        "if True:",
        "if False:",
        "if a < limit or not b:",
        "if True and not b:",
        "if a < limit and True:",
        "if a >= limit and not b:",
        "if a <= limit and not b:",
        "if a < limit and b:",
        "return min(a, b) // (a - 2)",
        "return max(a, b) * (a - 2)",
        "return min(a, b) * (a + 2)",
        "return min(a, b) * (a - 4)",
        "return min(a, b) * (a - 0)",
        "pass",
        'print("é", a - b)',
    }


def test_ids_are_distinct_and_outlive_moved_lines_and_new_neighbours():
    moved = "\n\n" + SAMPLE.replace('"é"\n', '"é"\n    limit += 2\n')
    before, after = ([each.id for each in mutants_of("s.py", text)] for text in (SAMPLE, moved))
    assert len(set(before)) == len(before) and set(before) < set(after)


def test_what_runs_only_with_a_defect_is_left_alone():
    source = textwrap.dedent("""
        hasty = Defect.HASTY in defects
        if hasty and a == b:
            hurry(1)
        if draft.has(Defect.SLOW):
            dawdle(1)
        if Defect.LAX not in defects:
            check()
    """)
    assert [m.diff(source) for m in mutants_of("sample.py", source)] == [("check()", "pass")]


def test_probes_tell_whether_a_call_could_have_gone_otherwise():
    by_line = changed_lines(SAMPLE)
    probed, scope = probes.Probes(by_line.values()), {}
    exec(probed.insert("sample.py", SAMPLE), scope)

    def matters(line, *arguments):
        probes.marks.clear()
        scope["pick"](*arguments)
        marks = probed.marks_for(by_line[line], by_line[line].matters_if)
        return not marks.isdisjoint(probes.marks)

    assert scope["pick"](-3, 0, 5) == 15
    for line, bearing, idle in [
        ("if a <= limit and not b:", (5, 0, 5), (4, 0, 5)),
        ("if a < limit and True:", (4, 1, 5), (6, 1, 5)),
        ("if False:", (4, 0, 5), (4, 1, 5)),
        ("pass", (6, 0, 5), (4, 0, 5)),
    ]:
        assert (matters(line, *bearing), matters(line, *idle)) == (True, False), line
    probes.marks.clear()


def outcome(*starts, state="run/running"):
    return Outcome({"web": [Ran(at, None, None, "never") for at in starts]}, {"alloc": [state]})


@pytest.mark.parametrize(
    ("changed", "words"),
    [
        (outcome(1.2), []),
        (outcome(4.0), ["web starts at 4.0s, not 1.0s"]),
        (outcome(), ["web starts at 1.0s only in the unchanged system"]),
        (
            outcome(1.0, 9.0, state="stop/lost"),
            [
                "web starts at 9.0s only in the mutant",
                "alloc ends as stop/lost, not as run/running",
            ],
        ),
    ],
)
def test_differences_are_told_in_words(changed, words):
    assert [each.words for each in differences(outcome(1.0), changed)] == words


@pytest.mark.parametrize(
    ("verdicts", "kind", "seeds_run"),
    [
        ("same same same differs", "same outcome", 3),
        ("differs same same same same", "survived", 5),
        ("differs error same same violation same", "caught", 5),
        ("differs inconclusive same", "no verdict", 3),
        ("lost violation", "no verdict", 1),
    ],
)
def test_a_mutant_gets_no_more_seeds_than_its_fate_needs(verdicts, kind, seeds_run):
    same = Trial(0, "pass", outcome=outcome(1.0))
    passes = {"same": same, "differs": Trial(0, "pass", outcome=outcome())}
    fate = weigh((passes.get(each, Trial(0, each)) for each in verdicts.split()), {0: same}, 3)
    assert (fate.kind, fate.seeds_run) == (kind, seeds_run)


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    return tmp_path_factory.mktemp("cache")


def test_probes_change_no_outcome_and_the_cache_gives_back_what_it_took(cache):
    fresh = Baseline(range(3), cache)
    assert Baseline(range(3), cache).passed == fresh.passed != {}
    for trial in explore({}, list(fresh.passed)):
        assert trial.outcome == fresh.passed[trial.seed].outcome


def test_a_mutant_that_hangs_is_ended_and_the_next_seed_still_runs():
    trials = explore({"alarm.py": "while True: pass"}, [0, 1], cpu_seconds=0.2)
    with closing(trials):
        assert [(each.seed, each.message) for each in trials] == [(0, "it hangs"), (1, "it hangs")]


def test_a_survivor_fails_the_benchmark_until_it_has_a_reason(cache, tmp_path, monkeypatch, capsys):
    fate = Fate(seeds_run=1, differing={7: differences(outcome(1.0), outcome())})
    monkeypatch.setattr(mutants, "fate_of", lambda *_: fate)
    reasons = tmp_path / "harmless.toml"
    reasons.write_text("")
    arguments = ["--sample=1", "--seeds=0:3", f"--cache={cache}", f"--harmless={reasons}"]
    assert mutants.main(arguments) == 1
    printed = capsys.readouterr().out
    assert "seed 7: web starts at 1.0s only in the unchanged system" in printed
    survivor = printed.partition("SURVIVED")[2].split()[0]
    reasons.write_text(f'[harmless]\n"{survivor}" = "Either order is right."')
    assert mutants.main(arguments) == 0
    assert "1 harmless, 0 in known gaps, 0 unexplained" in capsys.readouterr().out
    reasons.write_text(f'[known_gaps]\n"{survivor}" = "No record shows it."')
    assert mutants.main(arguments) == 0
    printed = capsys.readouterr().out
    assert f"known gap     {survivor}: No record shows it." in printed
    assert "0 harmless, 1 in known gaps, 0 unexplained" in printed
    reasons.write_text(f'[harmless]\n"{survivor}" = "Either is right."\n"gone:123456" = "It was."')
    assert mutants.main(arguments) == 1
    assert "there is no mutant gone:123456" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ('"a:1" = "Why."', r"must stand under \[harmless\] or \[known_gaps\]"),
        ('[harmless]\n"a:1" = " "', "with a reason in words"),
        ('[harmless]\n"a:1" = "Why."\n[known_gaps]\n"a:1" = "Why."', "cannot be both"),
    ],
)
def test_a_reason_has_words_and_one_standing(text, complaint, tmp_path):
    reasons = tmp_path / "harmless.toml"
    reasons.write_text(text)
    with pytest.raises(SystemExit, match=complaint):
        mutants.read_reasons(reasons)


def plant(folder, name, path, old, new):
    source, file = (ROOT / path).read_text(), f"system/simoom_system/{path}"
    assert old in source
    sides = (text.splitlines(keepends=True) for text in (source, source.replace(old, new)))
    patch = folder / f"{name}.patch"
    patch.write_text("".join(difflib.unified_diff(*sides, f"a/{file}", f"b/{file}")))
    return patch


def test_planted_bugs_are_scored_and_the_checkout_is_untouched(tmp_path, capsys):
    before = sources_in(ROOT)
    plant(tmp_path, "deaf", "agent/task_runner.py", "def stop(", "def halt(")
    plant(tmp_path, "reworded", "scheduler/draft.py", "is being migrated", "moves")
    assert planted_bugs.main([str(tmp_path), "--seeds=0:6"]) == 1
    found, missed, score = capsys.readouterr().out.splitlines()
    assert found.startswith("deaf") and ", seed " in found and "missed" not in found
    assert missed.startswith("reworded  missed")
    assert score == "Found 1 of 2 in seeds 0:6."
    assert sources_in(ROOT) == before


def test_a_seed_that_fails_without_the_bug_does_not_count(tmp_path, monkeypatch):
    monkeypatch.setattr(planted_bugs, "passes_unchanged", lambda *_: False)
    bug = plant(tmp_path, "deaf", "agent/task_runner.py", "def stop(", "def halt(")
    found, words = planted_bugs.hunt(range(6), None, planted_bugs.patched(bug))
    assert not found and "fail on the unchanged system too" in words


def test_a_patch_that_does_not_apply_is_refused(tmp_path):
    patch = plant(tmp_path, "stale", "scheduler/draft.py", "is being migrated", "moves")
    patch.write_text(patch.read_text().replace("is being migrated", "was elsewhere"))
    with pytest.raises(SystemExit, match=r"stale\.patch does not apply"):
        planted_bugs.main([str(tmp_path)])
