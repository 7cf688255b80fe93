"""The pages of runs in containers, whose logs go by a time of day that a step may shift."""

import pytest

from support.browsing import records_of, run

expect = pytest.importorskip("playwright.sync_api").expect

pytestmark = [pytest.mark.browser, pytest.mark.nomad]

RELEASE = "1.11.3"
SCENARIO = """
cluster: {clients: 1}
jobs:
  web:
    spec: |
      job "web" {
        group "app" {
          update { max_parallel = 0 }
          task "server" { driver = "raw_exec" }
        }
      }
steps:
  - shift_clock: {node: client-1, by: -1h}
  - submit: web
  - expect: {runs: {job: web}, count: 2, within: 1s}
"""
# What each agent logs as it starts a task.
STARTS = {"docker": "started as process", f"nomad-{RELEASE}": "Task started by client"}


def test_logs_stand_at_cluster_time_and_the_two_targets_agree(page, tmp_path):
    (tmp_path / "short.chaos.yaml").write_text(SCENARIO)
    targets = "--target=docker", f"--target=nomad:{RELEASE}"
    run(tmp_path, "simoom", "run", "short.chaos.yaml", *targets, "--workers=2", exit_code=1)

    for target, words in STARTS.items():
        folder = tmp_path / f"simoom-results/runs/short/{target}-seed-0"
        page.goto((folder / "timeline.html").as_uri())
        page.locator(".story").first.get_by_role("link", name="client-1").click()
        expect(page.locator(".here")).to_contain_text("violation 1")
        expect(page.get_by_text("estimated")).to_have_count(0)
        # The line comes after the submission and before the violation, although its clock says not.
        logged = float(page.locator(".log > div", has_text=words).get_attribute("data-at"))
        _, submit, *_ = records_of(folder, "step-started")
        assert submit["at"] < logged < float(page.locator(".here").get_attribute("data-at"))

    page.get_by_role("link", name="All runs").click()
    page.get_by_role("link", name="Compare with the violation on docker").click()
    expect(page.get_by_text("No difference")).to_be_visible()
    expect(page.get_by_role("row").filter(has_text="task server started")).to_have_count(1)
