import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import simoom.catalog
from simoom.engine.result import RunOptions
from simoom.engine.runner import run_scenario
from simoom.scenario.reader import read_scenario
from support.scenarios import scenario_text, violated

REBOOT = Path(simoom.catalog.__file__).with_name("reboot-keeps-replacement.chaos.yaml")
WEB_JOB = Path(__file__).parents[2] / "chaos" / "jobs" / "web.nomad.hcl"
DEFECT = "--simoom-defect=reconnect-by-score-only"

REBOOT_TEST = """
def test_reboot(cluster):
    web = cluster.submit("web.nomad.hcl")
    [original] = cluster.runs(job=web, alive=True)
    with cluster.power_off(original.node):
        cluster.wait(allocs={"replaces": original.alloc, "status": "running"})
"""


@pytest.fixture
def project(pytester):
    """Run in this process, without unloading the compiled modules that a first run imports."""
    import simoom.jobspec
    import simoom.pytest_plugin.scenario_file
    import simoom.targets.sim.target  # noqa: F401

    run_scenario(read_scenario(REBOOT), RunOptions())
    shutil.copy(WEB_JOB, pytester.path)
    return pytester


def write_scenario(project, name, steps, **parts):
    (project.path / f"{name}.chaos.yaml").write_text(scenario_text(steps, **parts))


def allure_results(folder):
    return [json.loads(path.read_text()) for path in folder.glob("*-result.json")]


def test_a_scenario_file_is_a_test_and_its_results_are_not(project):
    shutil.copy(REBOOT, project.path)
    project.runpytest()
    result = project.runpytest("-v")

    result.assert_outcomes(passed=1)
    result.stdout.fnmatch_lines(["*reboot-keeps-replacement[[]sim[]] PASSED*", "*not Nomad*"])


def test_last_failed_runs_just_the_scenario_that_failed(project):
    write_scenario(project, "calm", "- cordon: client-1")
    write_scenario(project, "stuck", "- wait: {runs: {}, within: 1s}")
    project.runpytest()

    project.runpytest("--last-failed").assert_outcomes(failed=1)


def test_a_known_violation_is_an_xfail(project):
    shutil.copy(REBOOT, project.path)

    project.runpytest(DEFECT).assert_outcomes(xfailed=1)


@pytest.mark.parametrize(("racy", "outcome"), [("false", "failed"), ("true", "passed")])
def test_a_known_violation_that_does_not_show_fails_unless_it_is_racy(project, racy, outcome):
    known = f"known: [{{defects: [reconnect-by-score-only], violates: expect, racy: {racy}}}]"
    write_scenario(project, "calm", "- submit: web\n- expect: {runs: {job: web}}", rest=known)

    project.runpytest(DEFECT).assert_outcomes(**{outcome: 1})


def test_a_violation_fails_the_test_itself_and_tells_its_story(project):
    project.makepyfile(REBOOT_TEST)
    result = project.runpytest(DEFECT)

    result.assert_outcomes(failed=1, errors=0)
    result.stdout.fnmatch_lines(["*reconnect-choice at *", "*Replay: simoom run *"])


def test_a_failed_assert_stands_and_gains_the_checks_story(project):
    project.makepyfile(
        REBOOT_TEST
        + "    cluster.settle()\n"
        + "    assert cluster.runs(job=web, alive=True)[0].alloc != original.alloc\n"
    )
    result = project.runpytest(DEFECT)

    result.assert_outcomes(failed=1)
    result.stdout.fnmatch_lines(["E * assert *", "*reconnect-choice at *"])


def test_a_failed_step_cannot_be_swallowed(project):
    project.makepyfile("""
        def test_it(cluster):
            try:
                cluster.expect(runs={"alive": True}, within="1s")
            except Exception:
                pass
    """)

    project.runpytest().assert_outcomes(failed=1)


def test_a_step_that_fails_in_a_fixture_gives_the_test_its_verdict(project):
    project.makepyfile("""
        import pytest

        @pytest.fixture
        def upgraded(cluster):
            cluster.start_agent("client-1", release="1.9.7")

        @pytest.fixture
        def running(cluster):
            return cluster.expect(runs={"alive": True}, within="1s")

        @pytest.fixture
        def cut_off(cluster):
            with cluster.partition("client-1"):
                yield

        def test_unsupported(upgraded): ...
        def test_violation(running): ...
        def test_pass(cut_off): ...
    """)
    result = project.runpytest()

    result.assert_outcomes(skipped=1, failed=1, passed=1, errors=0)
    result.stdout.fnmatch_lines(["*Replay: simoom run *"])


def test_a_skip_hides_no_violation(project):
    project.makepyfile("""
        import pytest

        @pytest.fixture
        def broken(cluster):
            cluster.never(runs={"alive": True})
            cluster.submit("web.nomad.hcl")

        @pytest.fixture
        def skipping(broken):
            pytest.skip("in a fixture")

        def test_skips_after_a_violation(broken): pytest.skip("in the test")
        def test_is_skipped_after_a_violation(skipping): ...
        def test_skips(cluster): pytest.skip("not today")
        def test_expects_to_fail(broken): pytest.xfail("as we know")
    """)
    result = project.runpytest("-rs")

    result.assert_outcomes(failed=2, skipped=1, xfailed=1)
    result.stdout.fnmatch_lines(["simoom on sim: 3 violation.*", "SKIPPED*: not today"])


def test_a_cluster_that_the_test_asks_for_as_it_runs_is_judged_too(project):
    project.makepyfile("""
        def test_it(request, simoom_target):
            cluster = request.getfixturevalue("cluster")
            cluster.never(runs={"alive": True})
            cluster.submit("web.nomad.hcl")
    """)

    project.runpytest().assert_outcomes(failed=1)


def test_a_test_may_name_its_own_targets(project):
    project.makepyfile("""
        import pytest

        @pytest.mark.parametrize("simoom_target, hours", [("sim", 1)])
        def test_long(cluster, hours): ...
    """)

    project.runpytest("--simoom-target=docker").assert_outcomes(passed=1)


def test_sigterm_tears_the_cluster_down_and_keeps_the_history(project):
    project.makepyfile("""
        import os, signal

        def test_it(cluster):
            cluster.submit("web.nomad.hcl")
            os.kill(os.getpid(), signal.SIGTERM)
            cluster.sleep("1h")
    """)

    assert project.runpytest_subprocess().ret == pytest.ExitCode.INTERRUPTED
    [history] = project.path.glob("simoom-results/**/history.jsonl")
    assert "interrupted" in history.read_text().splitlines()[-1]


def test_a_broken_never_outranks_a_step_that_is_unsupported(project):
    project.makepyfile("""
        def test_it(cluster):
            cluster.never(runs={"alive": True})
            cluster.submit("web.nomad.hcl")
            cluster.start_agent("client-1", release="1.9.7")
    """)

    project.runpytest().assert_outcomes(failed=1)


def test_the_hidden_twin_of_a_scenario_is_not_collected(project):
    write_scenario(project, "calm", "- cordon: client-1")
    (project.path / "._calm.chaos.yaml").write_bytes(b"\0\5\26\7")

    project.runpytest().assert_outcomes(passed=1)


def test_added_clients_count_against_the_targets_limit(project):
    write_scenario(project, "crowd", "- add_client: extra", cluster="{clients: 20}")
    result = project.runpytest("--collect-only", "--simoom-target=docker")

    result.stdout.fnmatch_lines(["*at most 20 clients, and this needs 21"])


def test_a_python_test_replays_as_a_scenario_on_any_seed(project):
    project.makepyfile(REBOOT_TEST)
    project.runpytest(DEFECT)
    [saved] = project.path.glob("simoom-results/**/*.chaos.yaml")

    for seed in range(4):
        options = RunOptions(seed=seed, defects=("reconnect-by-score-only",))
        assert violated(run_scenario(read_scenario(saved), options)) == ["reconnect-choice"]


def test_together_takes_steps_as_a_file_gives_them_and_steps_taken_before(cluster):
    cut = cluster.partition("client-1")
    cluster.heal()

    cluster.together(cut, [{"sleep": "1s"}, {"stop_agent": "client-2"}])

    assert len(cluster.expect(nodes={"status": "down"}, count=2)) == 2


def test_a_run_and_then_its_node_can_both_be_named(cluster):
    [run] = cluster.runs(job=cluster.submit(WEB_JOB))
    cluster.kill_task(run)
    cluster.cordon(run.node)

    assert [node.node for node in cluster.nodes(eligible=False)] == [run.node]


def test_a_runs_node_can_be_a_jobs_variable(cluster):
    pinned = """
        variable "node" {}
        job "pinned" {
          constraint {
            attribute = "${node.unique.name}"
            value     = var.node
          }
          task "t" { driver = "raw_exec" }
        }
    """
    [run] = cluster.runs(job=cluster.submit(WEB_JOB))
    [beside] = cluster.runs(job=cluster.submit(pinned, vars={"node": run.node}))

    assert beside.node == run.node


def test_the_marker_refuses_what_it_would_ignore(project):
    project.makepyfile("import pytest\n@pytest.mark.simoom(3)\ndef test_it(cluster): ...")

    project.runpytest().stdout.fnmatch_lines(["*simoom marker: * keywords, such as clients=3"])


def test_a_mistyped_call_names_the_nearest_valid_thing(cluster):
    with pytest.raises(simoom.BadInput, match="Did you mean 'client-1'"):
        cluster.partition("clent-1")
    with pytest.raises(simoom.BadInput, match="Did you mean 'mode'"):
        cluster.partition("client-1", mod="drop")


def test_unsupported_skips_but_a_session_of_nothing_else_fails(project):
    write_scenario(project, "upgrade", "- start_agent: {node: client-1, release: 1.9.7}")
    alone = project.runpytest("-rs")
    write_scenario(project, "calm", "- submit: web")
    beside_another = project.runpytest()

    alone.stdout.fnmatch_lines(["SKIPPED * upgrade.chaos.yaml:1: unsupported: *"])
    assert alone.ret == pytest.ExitCode.TESTS_FAILED
    beside_another.assert_outcomes(skipped=1, passed=1)
    assert beside_another.ret == pytest.ExitCode.OK


def test_bad_input_stops_the_session_with_its_place_and_no_traceback(project):
    write_scenario(project, "typo", "- submitt: web")
    result = project.runpytest()

    assert result.ret == 2
    result.stdout.fnmatch_lines(["*typo.chaos.yaml:*Did you mean 'submit'?"])
    result.stdout.no_fnmatch_line("*Traceback*")


def test_bad_input_stops_a_session_of_xdist_workers_too(project):
    write_scenario(project, "typo", "- submitt: web")
    write_scenario(project, "calm", "- cordon: client-1")
    result = project.runpytest_subprocess("-n1")

    assert result.ret == 2
    result.stdout.fnmatch_lines(["*typo.chaos.yaml:*Did you mean 'submit'?*"])
    assert not (project.path / "simoom-results").exists()


def test_a_bad_option_exits_2(project):
    assert project.runpytest_subprocess("--simoom-defect=nonesuch").ret == 2


def test_allure_gets_the_steps_the_attachments_and_the_kind_of_failure(project):
    project.makepyfile(REBOOT_TEST)
    write_scenario(project, "stuck", "- wait: {runs: {}, within: 1s}")
    project.runpytest_subprocess(DEFECT, "--alluredir=allure")

    by_status = {result["status"]: result for result in allure_results(project.path / "allure")}
    assert by_status.keys() == {"failed", "broken"}
    failed = by_status["failed"]
    keywords = [step["name"].partition(":")[0] for step in failed["steps"]]
    assert keywords[:4] == ["submit", "power_off", "wait", "power_on"]
    names = " ".join(attachment["name"] for attachment in failed["attachments"])
    assert all(part in names for part in ("history", ".chaos.yaml", "server-1.log", "client-2.log"))


def test_loading_the_plugin_loads_nothing_heavy():
    code = "import sys, simoom.pytest_plugin; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()

    assert not {"docker", "hcl2", "simoom_system", "simoom.engine"} & set(loaded)
