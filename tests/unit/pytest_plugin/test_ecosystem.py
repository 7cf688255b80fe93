"""The plugin beside Allure's test plans, dynamic fixtures, links and outside folders."""

import json

import pytest

from support.command_line import json_lines, simoom
from support.drills import drill_of, job_text, run_trial, save_job
from support.reports import allure_results
from support.scenario_files import save, scenario_text

CALM = scenario_text("cordon: client-1")
TESTS = """
import pytest

def test_plain(): pass

@pytest.mark.parametrize("node", ["client-1", "client-2"])
def test_cordon(cluster, node):
    cluster.cordon(node)
"""
BY_NAME = """
def test_it(request):
    cluster = request.getfixturevalue("cluster")
    cluster.expect(nodes={"status": "ready"}, count=%d, within=1)
"""


@pytest.fixture
def project(pytester):
    """Run in this process, without unloading the compiled modules that a first run imports."""
    import simoom.pytest_plugin.job_files  # noqa: F401

    run_trial(drill_of(save_job(pytester.path, job_text(), "jobs/web.nomad.hcl")).trials[0])
    return pytester


def collected(project, *arguments):
    lines = project.runpytest("--collect-only", "-q", *arguments).outlines
    return sorted(line for line in lines if "::" in line)


def test_an_allure_test_plan_selects_by_the_names_in_the_results(project, monkeypatch):
    project.makeini("[pytest]\nsimoom_jobs = jobs\nsimoom_faults = drain")
    project.makepyfile(test_own=TESTS)
    save(project.path, CALM, "chaos/calm.chaos.yaml")
    everything = collected(project)
    project.runpytest_subprocess("--alluredir", "allure")
    meant = {
        "chaos/calm.chaos.yaml": ["chaos/calm.chaos.yaml::calm[sim]"],
        "jobs/web.nomad.hcl::drain": ["jobs/web.nomad.hcl::drain[sim]"],
        "jobs/web.nomad.hcl::drain[open-bugs]": ["jobs/web.nomad.hcl::drain[sim-open-bugs]"],
        "jobs/web.nomad.hcl::drill": [test for test in everything if "drain" in test],
        "test_own#test_plain": ["test_own.py::test_plain"],
        "test_own.py::test_cordon[client-1]": ["test_own.py::test_cordon[sim-client-1]"],
        "test_own.py::test_cordon[client-2]": ["test_own.py::test_cordon[sim-client-2]"],
    }
    assert {case["fullName"] for case in allure_results(project.path / "allure")} == set(meant)

    def plan(*selectors):
        text = json.dumps({"version": "1.0", "tests": [{"selector": s} for s in selectors]})
        monkeypatch.setenv("ALLURE_TESTPLAN_PATH", str(save(project.path, text, "plan.json")))

    for selector, tests in meant.items():
        plan(selector)
        assert collected(project) == tests
    plan("chaos/calm.chaos.yaml", "test_own#test_plain")
    assert len(collected(project)) == 2
    assert collected(project, "-k", "plain") == ["test_own.py::test_plain"]
    assert len(collected(project, "--inversion=true")) == len(everything) - 2


def test_a_test_plan_that_cannot_be_followed_says_so(project, monkeypatch):
    save(project.path, CALM, "calm.chaos.yaml")
    selectors = ["calm.chaos.yaml", "moved.chaos.yaml", "another_suite#test_it"]
    text = json.dumps({"tests": [{"selector": selector} for selector in selectors]})
    plan = save(project.path, text, "plan.json")
    monkeypatch.setenv("ALLURE_TESTPLAN_PATH", str(plan))

    result = project.runpytest("--collect-only", "-W", "error::pytest.PytestWarning")
    result.stdout.fnmatch_lines(["*names chaos tests that were not collected: moved.chaos.yaml"])

    plan.write_text(text[:20])
    result = project.runpytest("--collect-only")
    assert result.ret == pytest.ExitCode.USAGE_ERROR
    result.stderr.fnmatch_lines([f"*{plan}: not an Allure test plan: *line 1*"])


def test_the_cluster_fixture_can_be_asked_for_by_name(project):
    project.makepyfile(test_holds=BY_NAME % 2, test_fails=BY_NAME % 1)
    result = project.runpytest()
    result.assert_outcomes(passed=1, failed=1)
    result.stdout.fnmatch_lines(["simoom on sim: 1 pass, 1 violation.*"])


def test_asking_by_name_leaves_out_no_target_silently(project):
    project.makepyfile(BY_NAME % 2)
    result = project.runpytest("--simoom-target=sim", "--simoom-target=docker")
    result.assert_outcomes(failed=1)
    result.stdout.fnmatch_lines(["*add `simoom_target` to the test's arguments*"])


def test_run_and_pytest_find_the_same_scenarios_through_links(project):
    save(project.path, CALM, "shared/linked.chaos.yaml")
    save(project.path, CALM, "chaos/own.chaos.yaml")
    for name, target in {"one": "../shared", "two": "../shared", "loop": "."}.items():
        (project.path / "chaos" / name).symlink_to(target)

    runs = json_lines(simoom("run", "chaos", "--json").stdout)

    assert sorted(run["scenario"] for run in runs) == ["linked", "own"]
    assert collected(project, "chaos") == [
        "chaos/one/linked.chaos.yaml::linked[sim]",
        "chaos/own.chaos.yaml::own[sim]",
    ]


def test_allure_results_outside_the_project_cost_it_no_drill(project, tmp_path):
    project.makeini("[pytest]\nsimoom_jobs = jobs\nsimoom_faults = drain")
    assert len(collected(project, "--alluredir", tmp_path)) == 2


def test_keep_says_that_sim_has_nothing_to_keep(project):
    project.makepyfile(BY_NAME % 1)
    project.runpytest("--simoom-keep").stdout.fnmatch_lines(["*--simoom-keep kept no cluster*"])


@pytest.mark.docker
def test_only_a_failed_tests_cluster_is_kept(pytester):
    from simoom.targets.docker import up_and_down
    from support.toy_cluster import leftovers

    pytester.makepyfile("""
        import pathlib, pytest

        @pytest.mark.simoom(clients=1)
        @pytest.mark.parametrize("nodes", [1, 2])
        def test_it(cluster, nodes):
            pathlib.Path(f"{nodes}.id").write_text(cluster._session._target.cluster_id)
            assert len(cluster.nodes()) == nodes
    """)
    result = pytester.runpytest_subprocess("--simoom-target=docker", "--simoom-keep")
    passed, failed = ((pytester.path / f"{nodes}.id").read_text() for nodes in (1, 2))
    kept = up_and_down.down(passed) + up_and_down.down(failed)

    result.assert_outcomes(passed=1, failed=1)
    assert (kept, leftovers(passed)) == ([f"cluster {failed}"], [])
    result.stdout.fnmatch_lines(
        ["*kept*test_it?docker-2?*", "*export NOMAD_ADDR=http://127.0.0.1:*"]
    )
    result.stdout.no_fnmatch_line(f"*{passed}*")
