import pytest

from support.drills import block, drill_of, job_text, run_trial, save_job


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
    project.makeini("[pytest]\ntestpaths = tests\nsimoom_jobs = jobs")
    project.runpytest().assert_outcomes(passed=1 + 19, xfailed=1)


def test_each_is_collected_once_and_can_be_picked(project):
    project.makeini("[pytest]\nsimoom_jobs = jobs/*.hcl jobs")
    assert len(collected(project)) == len(collected(project, ".")) == 21
    assert collected(project, "tests") == ["tests/test_own.py::test_own"]
    one = "jobs/web.nomad.hcl::reboot[sim-open-bugs]"
    assert collected(project, one) == [one]
    assert len(collected(project, "jobs", "--simoom-target=nomad:1.11.3")) == 10


def test_without_the_setting_job_files_are_left_alone(project):
    assert collected(project) == ["tests/test_own.py::test_own"]


def test_variables_come_from_simoom_var_files(project):
    save_job(project.path, block('variable "n"') + job_text("count = var.n"), "jobs/web.nomad.hcl")
    project.makeini("[pytest]\nsimoom_jobs = jobs")
    project.runpytest().stdout.fnmatch_lines(["*web.nomad.hcl:*variable 'n' has no default*"])
    save_job(project.path, "n = 2", "ci.hcl")
    project.makeini("[pytest]\nsimoom_jobs = jobs\nsimoom_var_files = ci.hcl")
    assert len(collected(project)) == 21


def test_a_setting_that_names_nothing_is_bad_input(project):
    project.makeini("[pytest]\nsimoom_jobs = jbos")
    result = project.runpytest("tests")
    assert result.ret == 2
    assert "simoom_jobs: jbos: no such file or folder" in result.stdout.str() + result.stderr.str()
