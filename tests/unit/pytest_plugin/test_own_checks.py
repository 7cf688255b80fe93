import shlex

from support.command_line import simoom
from support.drills import job_text
from support.scenarios import scenario_text

NOTHING_RUNS = """
import simoom

@simoom.check
def nothing_runs(history):
    assert not history.runs, "something ran"
"""


def write(path, text):
    path.parent.mkdir(exist_ok=True)
    path.write_text(text)


def test_a_check_in_a_conftest_judges_the_tests_beneath_it_and_their_replays(pytester):
    story = scenario_text("- submit: web")
    write(pytester.path / "strict/conftest.py", NOTHING_RUNS)
    write(pytester.path / "strict/judged.chaos.yaml", story)
    write(pytester.path / "strict/let-off.chaos.yaml", story + "skip_checks: {nothing-runs: fine}")
    write(pytester.path / "strict/test_idle.py", "def test_idle(cluster): ...")
    write(pytester.path / "tolerant/unjudged.chaos.yaml", story)

    result = pytester.runpytest_subprocess()

    result.assert_outcomes(failed=1, passed=3)
    result.stdout.fnmatch_lines(["nothing-runs at *: something ran"])
    replay = next(line for line in result.outlines if line.startswith("Replay: "))
    assert "--checks strict/conftest.py" in replay
    assert simoom(*shlex.split(replay)[2:]).exit_code == 1


def test_plugins_and_the_conftest_of_job_files_outside_testpaths_judge_too(pytester):
    pytester.makeini("[pytest]\ntestpaths = tests\nsimoom_jobs = jobs\npythonpath = .")
    pytester.makeconftest("pytest_plugins = ['shared']")
    pytester.makepyfile(shared=NOTHING_RUNS.replace("nothing_runs", "nothing_at_all"))
    write(pytester.path / "tests/test_other.py", "")
    write(pytester.path / "jobs/conftest.py", NOTHING_RUNS)
    write(pytester.path / "jobs/web.nomad.hcl", job_text())

    result = pytester.runpytest_subprocess("-k", "drain and not bugs")

    result.assert_outcomes(failed=1)
    result.stdout.fnmatch_lines_random(["nothing-at-all at *", "nothing-runs at *"])


def test_a_check_in_a_test_file_is_refused_and_not_passed_over(pytester):
    pytester.makepyfile(test_web=f"{NOTHING_RUNS}\ndef test_idle(cluster): ...")

    result = pytester.runpytest_subprocess()

    assert result.ret == 2
    result.stdout.fnmatch_lines(["*test_web.py:3: nothing_runs would never run; *conftest.py*"])


def test_a_bad_check_in_a_conftest_stops_the_session(pytester):
    pytester.makeconftest(NOTHING_RUNS.replace("nothing_runs", "no_leaks"))
    pytester.makepyfile("def test_idle(cluster): ...")

    result = pytester.runpytest_subprocess()

    assert result.ret == 2
    result.stdout.fnmatch_lines(["*conftest.py:3: Simoom has a check called 'no-leaks'*"])
