"""A reviewer's way from a red run to its violation, in headless Chromium."""

import re
import shutil

import pytest

from support.browsing import run
from support.reports import DEFECT, HOSTILE, write_hostile_scenario

expect = pytest.importorskip("playwright.sync_api").expect

pytestmark = pytest.mark.browser

REBOOT_TEST = """
def job(name):
    return '''job "%s" {
      group "app" {
        disconnect { lost_after = "10m" }
        task "server" { driver = "raw_exec" }
      }
    }''' % name

def test_reboot(cluster):
    web = cluster.submit(job("web"))
    [original] = cluster.runs(job=web, alive=True)
    with cluster.power_off(original.node):
        cluster.wait(allocs={"replaces": original.alloc, "status": "running"})
    cluster.submit(job("cache"))
"""

CROWD = """
cluster: {clients: 100}
jobs:
  agent:
    spec: |
      job "agent" {
        type = "system"
        group "app" {
          task "ship" { driver = "raw_exec" }
        }
      }
steps: [{submit: agent}, {partition: client-77}, {sleep: 10s}]
"""


@pytest.fixture(scope="module")
def results(browser, tmp_path_factory):
    project = tmp_path_factory.mktemp("a project (1) {a,b}")
    (project / "test_story.py").write_text(REBOOT_TEST)
    to_allure = "--alluredir=simoom-results/allure-results"
    run(project, "pytest", f"--simoom-defect={DEFECT}", to_allure, exit_code=1)
    (project / "crowd.chaos.yaml").write_text(CROWD)
    write_hostile_scenario(project)
    run(project, "simoom", "run", ".", exit_code=1)
    run(project, "simoom", "report", "--no-allure", exit_code=0)
    return project / "simoom-results"


@pytest.fixture(scope="module")
def allure_report(results):
    if shutil.which("allure") is None:
        pytest.skip("Allure is not on PATH")
    run(results, "simoom", "report", str(results), exit_code=0)
    return results / "allure-report" / "index.html"


def open_timeline(page, results, name):
    page.goto((results / "index.html").as_uri())
    page.locator(".scenario > a", has_text=name).click()
    expect(page.get_by_role("button", name="Whole run")).to_be_visible()


def press(locator):
    """Allure's page shifts as its parts load, so a mouse may go down and up on different things."""
    expect(locator).to_be_visible()
    locator.dispatch_event("click")


def width(locator):
    return locator.bounding_box()["width"]


def test_from_the_index_to_the_violation_and_its_moment(page, results, blocked):
    page.goto((results / "index.html").as_uri())
    page.get_by_label("Filter").fill("reconnect-choice")
    page.locator("tbody tr:visible").get_by_role("link", name="test_reboot").click()

    expect(page.get_by_text("the server stopped the replacement")).to_be_visible()
    bar = page.locator(".process.involved").first
    before = width(bar)
    page.get_by_role("button", name="Zoom to this").first.click()
    assert width(bar) > before * 1.2
    expect(page.locator(".flag").first).to_be_in_viewport()
    page.get_by_role("button", name="Whole run").click()
    assert width(bar) == pytest.approx(before, abs=1)
    assert blocked == []


def test_details_come_by_pointer_and_by_keyboard(page, results):
    open_timeline(page, results, "test_reboot")

    page.locator(".fault").hover()
    expect(page.get_by_role("tooltip")).to_contain_text("power off")

    page.mouse.move(0, 0)
    page.get_by_role("group", name="Timeline").focus()
    page.keyboard.press("ArrowDown")
    expect(page.get_by_role("tooltip")).to_contain_text("kept the wrong alloc")
    page.keyboard.press("ArrowDown")
    page.keyboard.press("ArrowLeft")
    expect(page.get_by_role("tooltip")).to_contain_text("Step ")


def test_the_filter_leaves_one_job(page, results):
    open_timeline(page, results, "test_reboot")

    page.get_by_label("Job").select_option("cache")

    expect(page.get_by_title("cache.app[0]", exact=True)).to_be_visible()
    expect(page.locator(".process.involved:visible")).to_have_count(0)


def test_dark_swaps_ink_and_paper(page, results):
    open_timeline(page, results, "test_reboot")

    def brightness(colour):
        value = page.evaluate(f"getComputedStyle(document.body).{colour}")
        return sum(map(int, value.removeprefix("rgb(").removesuffix(")").split(",")))

    assert brightness("color") < 150 < 600 < brightness("backgroundColor")
    page.emulate_media(color_scheme="dark")
    assert brightness("backgroundColor") < 150 < 600 < brightness("color")


def test_of_a_hundred_clients_the_disturbed_one_is_on_the_first_screen(page, results):
    open_timeline(page, results, "crowd")

    expect(page.get_by_text("partition (stall)")).to_be_in_viewport()
    expect(page.get_by_title("client-10", exact=True)).to_be_in_viewport()
    quiet_process = page.locator(".slim .process span").first
    expect(quiet_process).to_be_hidden()
    page.get_by_label("Expand undisturbed nodes").check()
    expect(quiet_process).to_be_visible()


def test_hostile_names_stay_text_when_the_script_handles_them(page, results):
    open_timeline(page, results, "onerror")

    page.get_by_label("Job").select_option(index=1)
    page.locator(".chart .process").hover()

    expect(page.get_by_role("tooltip")).to_contain_text(HOSTILE.replace(" ", "/"))
    expect(page.locator("img")).to_have_count(0)


def test_from_a_failed_test_in_allure_to_its_violation_on_the_timeline(page, allure_report):
    page.goto(allure_report.as_uri())
    expect(page.get_by_text("the reference system")).to_be_visible()
    press(page.get_by_text(re.compile(r"^Categories\s*\d+$")).first)  # Not the filter.
    expect(page.get_by_text("Scheduler bugs")).to_be_visible()

    press(page.get_by_text("test_reboot"))
    expect(page.get_by_text("web.app[0] kept the wrong alloc").first).to_be_visible()
    press(page.get_by_text("timeline.html", exact=True))

    frame = page.get_by_title("HTML attachment")
    expect(frame.content_frame.locator(".flag").first).to_contain_text("reconnect-choice")
    expect(frame.content_frame.locator(".process.involved").first).to_be_visible()
    assert frame.bounding_box()["height"] > 500


def test_hostile_names_stay_text_in_allure(page, allure_report):
    page.goto(allure_report.as_uri())

    press(page.get_by_text("onerror").first)

    description = page.get_by_title("Description").content_frame
    expect(description.get_by_text(HOSTILE)).to_be_visible()
    expect(page.locator("img[src=x], a[href^=javascript]")).to_have_count(0)
