import pytest

from simoom.report.answers import read_answer
from support.drills import block, drill_of, job_text, run_trial, save_job

TWO_FAULTS = "simoom_faults = drain damaged-state-db\n"


@pytest.fixture
def project(pytester):
    """Run in this process, without unloading the compiled modules that a first run imports."""
    import simoom.pytest_plugin.job_files  # noqa: F401

    run_trial(drill_of(save_job(pytester.path, job_text(), "jobs/web.nomad.hcl")).trials[0])
    save_job(pytester.path, "def test_own(): pass", "tests/test_own.py")
    return pytester


def collected(project, *arguments):
    lines = project.runpytest("--collect-only", "-q", *arguments).outlines
    return [line for line in lines if "::" in line]


def test_job_files_become_tests_even_outside_testpaths(project):
    project.makeini("[pytest]\ntestpaths = tests\nsimoom_jobs = jobs\n" + TWO_FAULTS)
    project.runpytest().assert_outcomes(passed=1 + 3, xfailed=1)
    [answer] = map(read_answer, project.path.glob("simoom-results/drills/*.json"))
    assert [row.cells[0] for row in answer.tables[0].rows] == ["drain", "damaged state DB"]


def test_each_is_collected_once_and_can_be_picked(project):
    project.makeini("[pytest]\nsimoom_jobs = jobs/*.hcl jobs")
    assert len(collected(project)) == len(collected(project, ".")) == 33
    assert collected(project, "tests") == ["tests/test_own.py::test_own"]
    one = "jobs/web.nomad.hcl::reboot[sim-open-bugs]"
    assert collected(project, one) == [one]
    assert len(collected(project, "jobs", "--simoom-target=nomad:1.11.3")) == 16


def test_without_the_setting_job_files_are_left_alone(project):
    assert collected(project) == ["tests/test_own.py::test_own"]


def test_variables_come_from_simoom_var_files(project):
    save_job(project.path, block('variable "n"') + job_text("count = var.n"), "jobs/web.nomad.hcl")
    project.makeini("[pytest]\nsimoom_jobs = jobs")
    project.runpytest().stdout.fnmatch_lines(["*web.nomad.hcl:*variable 'n' has no default*"])
    save_job(project.path, "n = 2", "ci.hcl")
    project.makeini("[pytest]\nsimoom_jobs = jobs\nsimoom_var_files = ci.hcl")
    assert len(collected(project)) == 33


def test_a_setting_that_names_nothing_is_bad_input(project):
    project.makeini("[pytest]\nsimoom_jobs = jbos")
    result = project.runpytest("tests")
    assert result.ret == 2
    assert "simoom_jobs: jbos: no such file or folder" in result.stdout.str() + result.stderr.str()


def test_a_limit_fails_the_runs_that_exceed_it_even_under_a_known_bug(project):
    settings = "simoom_max_twice = 0s\nsimoom_repeat = 2\n"
    project.makeini("[pytest]\nsimoom_jobs = jobs\n" + TWO_FAULTS + settings)
    result = project.runpytest("jobs")
    result.assert_outcomes(passed=6, failed=2)
    result.stdout.fnmatch_lines(["requirement at *: running twice has no end, and the limit is 0s"])


def test_an_unreadable_file_stops_no_other_and_namesakes_stay_apart(project):
    save_job(project.path, job_text(), "jobs/eu/web.nomad.hcl")
    save_job(project.path, job_text("cuont = 1"), "jobs/typo.job")
    project.makeini("[pytest]\nsimoom_jobs = jobs\nsimoom_faults = drain")
    result = project.runpytest("jobs")
    result.assert_outcomes(passed=4, failed=1)
    assert result.ret == 2
    runs = sorted(path.name for path in (project.path / "simoom-results/runs").iterdir())
    assert runs == ["eu-web-drain", "jobs-web-drain"]


def test_results_outside_the_project_cost_it_no_drill(project, tmp_path):
    project.makeini("[pytest]\nsimoom_jobs = jobs\nsimoom_faults = drain")
    assert len(collected(project, "--simoom-out", tmp_path)) == 3


def test_checks_that_judged_nothing_fail_the_session(project):
    project.makeini("[pytest]\nsimoom_jobs = jobs\nsimoom_faults = drain")
    project.makeconftest("import simoom\n@simoom.check\ndef mine(history): return []")
    result = project.runpytest()
    assert result.ret == 1
    result.stdout.fnmatch_lines(["*your checks judged nothing: mine"])
