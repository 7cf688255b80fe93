import shutil

import pytest

from simoom.catalog import catalog
from support.command_line import simoom
from support.reports import DEFECT, Page, allure_results, attachments_of, categories_of

SECRETIVE_JOB = """
variable "password" { default = "swordfish-default" }
variable "registry" { default = "none" }
variable "copies" { default = 1 }
job "web" {
  meta { owner = "swordfish-meta" }
  group "app" {
    count = var.copies
    service { tags = [var.registry] }
    task "server" {
      driver = "docker"
      config { image = "swordfish-image" }
      env { DSN = "postgres://web:${var.password}@db" }
    }
  }
}
"""

SECRETIVE_SCENARIO = """
jobs: {web: {file: web.nomad.hcl, vars: {password: swordfish-var, registry: swordfish-tag}}}
steps:
  - submit: {job: web, env: {TOKEN: swordfish-env}}
  - expect: {runs: {job: web}, count: 9, within: 1s}
"""

SECRETIVE_TESTS = """
import pytest

@pytest.mark.parametrize("token", ["swordfish-one", "swordfish-" + "long" * 100])
def test_env(cluster, token):
    cluster.submit("web.nomad.hcl", env={"AUTH": f"Bearer {token}"})
    assert not cluster.runs(alive=True)

@pytest.mark.parametrize("given", [{"registry": "swordfish-tag"}], ids=str)
def test_vars(cluster, given):
    cluster.submit("web.nomad.hcl", vars=given)
    pytest.skip("not with swordfish-tag")

@pytest.fixture
def mistaken(cluster):
    cluster.submit("web.nomad.hcl", env={"KEY": "swordfish-fixture"}).no_such_thing

def test_fixture(mistaken): ...

def test_source(cluster):
    cluster.submit("web.nomad.hcl", env={"KEY": "swordfish-literal"})
    assert "swordfish-literal" == ""

@pytest.mark.parametrize("copies", [2])
def test_setting(cluster, copies):
    cluster.submit("web.nomad.hcl", vars={"copies": copies})
"""

OWN_STEPS = """
import allure
import pytest

def test_story(cluster):
    with allure.step("an outage"):
        cluster.together({"partition": "client-1"}, {"sleep": "1s"})
    cluster.heal()
    if not cluster.runs():
        pytest.fail("nothing ran")
"""


@pytest.fixture
def results(pytester):
    return pytester.path / "simoom-results" / "allure-results"


def without_times(steps):
    return [(step["name"], step["status"], without_times(step.get("steps", []))) for step in steps]


def test_pytest_and_the_command_line_tell_a_run_alike(pytester, results):
    text = catalog()["reboot-keeps-replacement"].read_text().partition("\nknown:")[0]
    (pytester.path / "reboot.chaos.yaml").write_text(text)
    simoom("run", "reboot.chaos.yaml", "--defect", DEFECT)
    pytester.runpytest_subprocess(
        f"--simoom-defect={DEFECT}", f"--alluredir={results}", "--simoom-out=o"
    )

    ours, theirs = allure_results(results)
    same = ["name", "status", "statusDetails", "historyId", "testCaseId", "titlePath"]
    for key in [*same, "parameters", "links", "descriptionHtml"]:
        assert ours[key] == theirs[key]
    assert without_times(ours["steps"]) == without_times(theirs["steps"])
    assert attachments_of(ours, results) == attachments_of(theirs, results)
    assert categories_of(theirs, results) == ["Scheduler bugs"]


def test_a_known_bug_and_a_tests_own_failure_are_not_scheduler_bugs(pytester, results):
    shutil.copy(catalog()["reboot-keeps-replacement"], pytester.path)
    pytester.makepyfile(OWN_STEPS)
    pytester.runpytest_subprocess(f"--simoom-defect={DEFECT}", f"--alluredir={results}")
    simoom("report", "--no-allure")

    known, own = allure_results(results)
    assert (known["status"], *categories_of(known, results)) == ("skipped", "Known bugs")
    assert (own["status"], *categories_of(own, results)) == ("failed", "Failed tests")
    assert "if not cluster.runs()" in own["statusDetails"]["trace"]
    outage, heal, *_ = own["steps"]
    assert [step["name"] for step in outage["steps"][0]["steps"]] == [
        "partition: client-1",
        "sleep: 1s",
    ]
    assert heal["name"] == "heal"
    index = Page(results.parent / "index.html").text
    assert "Test failed: 1" in index
    assert "nothing ran" in index


def test_no_value_of_env_meta_or_a_variable_reaches_the_results(pytester, results):
    (pytester.path / "web.nomad.hcl").write_text(SECRETIVE_JOB)
    (pytester.path / "story.chaos.yaml").write_text(SECRETIVE_SCENARIO)
    pytester.makepyfile(SECRETIVE_TESTS)

    assert simoom("run", "story.chaos.yaml").exit_code == 1
    outcome = pytester.runpytest_subprocess(f"--alluredir={results}")
    simoom("report", "--no-allure")

    outcome.assert_outcomes(failed=4, passed=1, skipped=1, errors=1)
    for path in results.parent.rglob("*"):
        assert "swordfish" not in path.name
        assert path.is_dir() or b"swordfish" not in path.read_bytes(), path
    by_name = {result["name"]: result for result in allure_results(results)}
    assert by_name.keys() == {
        "story",
        "test_env[1]",
        "test_env[2]",
        "test_vars[1]",
        "test_fixture[sim]",
        "test_source",
        "test_setting[2]",
    }
    assert by_name["test_env[1]"]["historyId"] != by_name["test_env[2]"]["historyId"]
    assert by_name["test_env[1]"]["parameters"][-1] == {"name": "token", "value": "(hidden)"}
    assert by_name["test_setting[2]"]["parameters"][-1] == {"name": "copies", "value": "2"}
