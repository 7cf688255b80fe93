"""From a run's page to the cause: its logs, its replay, its busy moments and its nodes."""

import json
import shutil
from pathlib import Path
from urllib.parse import unquote, urlparse

import pytest

from support.browsing import LONG_NAME, fits_its_window, paste, records_of, run, violations_of
from support.reports import DEFECT, HOSTILE

expect = pytest.importorskip("playwright.sync_api").expect

pytestmark = pytest.mark.browser

CROWD = """
cluster: {clients: 100}
jobs:
  web:
    spec: |
      job "web" {
        type = "batch"
        group "app" {
          task "work" { driver = "raw_exec" }
        }
      }
steps: [{submit: web}]
"""
OWN_CHECK = """
import simoom

@simoom.check
def too_calm(history):
    yield simoom.Violated(1, "nothing went wrong")
"""
PYTHON_TEST = """
import pytest

class TestReboot:
    @pytest.mark.parametrize("pause", ["1s", "2s"], ids=["a short one", "it's long"])
    def test_pause(self, cluster, pause, monkeypatch, request):
        monkeypatch.chdir(request.path.parent)
        cluster.sleep(pause)
        assert pause == "1s", "its own assertion"

def test_another():
    assert False
"""
UNCLIPPED_LETTERS = """name => {
    const texts = document.createTreeWalker(name, NodeFilter.SHOW_TEXT), range = new Range();
    let letters = "";
    for (let text; (text = texts.nextNode()); ) {
        const frames = [name, text.parentElement].map((frame) => frame.getBoundingClientRect());
        for (let at = 0; at < text.length; at++) {
            range.setStart(text, at);
            range.setEnd(text, at + 1);
            const { right, bottom } = range.getBoundingClientRect();
            if (frames.every((frame) => right <= frame.right + 1 && bottom <= frame.bottom + 1)) {
                letters += text.data[at];
            }
        }
    }
    return letters;
}"""


@pytest.fixture
def failed(idle_results):
    return idle_results / "runs/idle/sim-seed-3"


@pytest.fixture
def timeline(page, failed):
    page.goto((failed / "timeline.html").as_uri())
    return page


def box(locator):
    return locator.bounding_box()


def share_of_chart(page, locator):
    return box(locator)["width"] / box(page.locator(".chart"))["width"]


def lanes_shown(page):
    return page.locator(".lane:not(.overview):visible > .block:first-of-type b").all_inner_texts()


def test_a_violation_links_to_each_machines_log_at_its_time(timeline, failed):
    timeline.set_viewport_size({"width": 1000, "height": 300})
    story = timeline.locator(".story").first
    expect(story.get_by_role("link")).to_have_count(1 + len(list(failed.glob("*.log"))))

    story.get_by_role("link", name="server-1").click()

    expect(timeline.get_by_text("disconnected client reconnect")).to_be_in_viewport()
    expect(timeline.get_by_text("kept the wrong alloc")).to_be_in_viewport()
    expect(timeline.get_by_text("is initializing").first).not_to_be_in_viewport()
    assert set(timeline.locator(".log > :not(.mark):visible b").all_inner_texts()) == {"server-1"}
    timeline.get_by_label("Text").fill("no such words")
    expect(timeline.get_by_text("No log line matches")).to_be_visible()


def test_a_log_keeps_its_place_when_the_window_changes_width(timeline, failed):
    [cut] = [record for record in records_of(failed, "power") if not record["on"]]
    timeline.set_viewport_size({"width": 340, "height": 500})
    timeline.goto(f"{(failed / 'logs.html').as_uri()}#at={cut['at']}")
    expect(timeline.locator(".here")).to_be_in_viewport()

    for width in (1600, 340):
        timeline.set_viewport_size({"width": width, "height": 500})
        expect(timeline.locator(".here")).to_be_in_viewport()


def test_a_lanes_log_opens_at_the_focus(timeline, failed):
    [cut] = [record for record in records_of(failed, "power") if not record["on"]]
    timeline.locator(".story").get_by_text("the original died").click()

    timeline.get_by_role("link", name=f"Log of {cut['node']}").click()

    expect(timeline.locator(".here")).to_contain_text("== lost power")


def test_the_page_leads_to_its_scenario_its_history_and_the_index(timeline, failed):
    timeline.get_by_role("link", name="Scenario").click()
    expect(timeline.locator("pre", has_text="sleep: 30m")).to_be_in_viewport()

    for name in ("idle.chaos.yaml", "History"):
        address = timeline.get_by_role("link", name=name).evaluate("link => link.href")
        file = Path(unquote(urlparse(address).path))
        assert file.parent == failed
        assert file.is_file()
    timeline.get_by_role("link", name="All runs").click()
    expect(timeline.get_by_role("heading", name="Simoom results")).to_be_visible()


def commands_of(page, results):
    [timeline] = results.rglob("timeline.html")
    page.goto(timeline.as_uri())
    return page.locator("h2:text('Replay') ~ * pre, h2:text('Replay') ~ pre").all_inner_texts()


def test_the_replay_command_works_where_simoom_was_run(page, tmp_path, idle_results):
    (folder := tmp_path / "it's $HOME (1)").mkdir()
    shutil.copy(idle_results.parent / "idle.chaos.yaml", folder / "long sleep.chaos.yaml")
    (folder / "my checks.py").write_text(OWN_CHECK)
    arguments = folder, "--checks", folder / "my checks.py", "--defect", DEFECT, "--seed=7"
    printed = run(tmp_path, "simoom", "run", *arguments, "--out=a b", "--json", exit_code=1)

    replayed = paste(tmp_path, f"{commands_of(page, tmp_path / 'a b')[0]} --json")

    assert replayed.returncode == 1, replayed.stderr
    for key in ("digest", "violations"):
        assert json.loads(replayed.stdout)[key] == json.loads(printed)[key]


def test_a_python_test_replays_as_steps_and_as_itself(page, tmp_path):
    (folder := tmp_path / "my tests").mkdir()
    (folder / "test_it.py").write_text(PYTHON_TEST)
    (folder / "conftest.py").write_text(OWN_CHECK)
    run(tmp_path, "pytest", "-k", "long", "--simoom-seed=5", "--simoom-out=my tests/o", exit_code=1)

    steps, test, *_ = commands_of(page, folder / "o")

    assert "seed 5" in (printed := paste(tmp_path, steps).stdout)
    assert "too-calm at 1.0s" in printed
    assert "its own assertion" in (printed := paste(tmp_path, test).stdout)
    assert "seed 5" in printed
    assert " 1 failed in " in printed


def test_a_long_sleep_is_folded_and_can_be_unfolded(timeline, failed):
    sleep, wait = (timeline.locator(".chart .step", has_text=text) for text in ("sleep", "5 wait"))
    assert share_of_chart(timeline, sleep) < 0.5
    assert share_of_chart(timeline, wait) > 0.15
    expect(timeline.locator(".axis .fold")).to_have_text("30m")

    timeline.get_by_label("Unfold idle time").check()

    ends_at = records_of(failed, "end")[0]["at"]
    whole = box(timeline.locator(".ticks"))["width"]
    assert box(sleep)["width"] == pytest.approx(whole * 1800 / ends_at, abs=2)


def test_zoom_to_a_story_that_spans_the_sleep_shows_its_violation_closely(timeline):
    timeline.get_by_role("button", name="Zoom to this").first.click()

    seconds = [float(text[:-1]) for text in timeline.locator(".ticks span").all_inner_texts()]
    assert seconds[-1] > 1800
    assert len([at for at in seconds if at > 1800]) > 3
    expect(timeline.locator(".flag").first).to_be_in_viewport()
    expect(timeline.locator(".chart .step", has_text="5 wait")).not_to_be_in_viewport()


def test_zoom_goes_to_what_has_the_focus(timeline):
    timeline.set_viewport_size({"width": 1300, "height": 1200})
    flag, submit = timeline.locator(".flag").first, timeline.locator(".chart .step").first
    for _ in range(5):
        timeline.get_by_role("button", name="Zoom in").click()
    expect(flag).to_be_in_viewport()
    expect(submit).not_to_be_in_viewport()

    timeline.get_by_role("group", name="Timeline").focus()
    for key in ["0", "ArrowDown", "ArrowDown", *["ArrowLeft"] * 12, *"+++++"]:
        timeline.keyboard.press(key)
    expect(submit).to_be_in_viewport()
    expect(flag).not_to_be_in_viewport()


def test_two_of_a_hundred_nodes_are_picked_by_name(page, tmp_path):
    (tmp_path / "crowd.chaos.yaml").write_text(CROWD)
    run(tmp_path, "simoom", "run", "crowd.chaos.yaml", exit_code=0)
    page.goto(next(tmp_path.rglob("timeline.html")).as_uri())

    page.get_by_label("Nodes", exact=True).fill("client-3, CLIENT-95")
    assert lanes_shown(page) == ["client-3", "client-95"]
    page.get_by_role("link", name="Log of client-95").click()
    page.go_back()
    assert lanes_shown(page) == ["client-3", "client-95"]
    page.get_by_label("Nodes", exact=True).fill("db-1")
    expect(page.get_by_text("No node matches")).to_be_visible()


def test_a_violation_filters_the_chart_to_its_job_and_nodes(timeline, failed):
    involved = violations_of(failed)[0]["allocs"]
    nodes = {alloc["node"] for alloc in records_of(failed, "alloc") if alloc["id"] in involved}
    others = timeline.locator(":is(.block, .step, .steps tr):visible", has_text="cache")

    timeline.get_by_role("button", name="Show only what it involves").first.click()

    assert lanes_shown(timeline) == ["server-1", *sorted(nodes)]
    assert "cache" not in "".join(others.all_inner_texts())
    timeline.get_by_role("button", name="Clear filters").click()
    assert len(lanes_shown(timeline)) == 4
    assert "cache" in "".join(others.all_inner_texts())


def test_every_page_has_a_title_of_its_own(page, idle_results):
    pages = [path for path in idle_results.rglob("*.html") if "allure" not in path.parent.name]
    titles = set()
    for path in pages:
        page.goto(path.as_uri())
        titles.add(page.title())
    assert len(titles) == len(pages) >= 7


@pytest.mark.parametrize("width", [1300, 390])
def test_a_long_name_keeps_its_group_and_index(timeline, width):
    timeline.set_viewport_size({"width": width, "height": 3000})
    name = timeline.get_by_title(f"{LONG_NAME}.app[0]", exact=True).first

    assert name.evaluate(UNCLIPPED_LETTERS).endswith(".app[0]")
    assert fits_its_window(timeline)


def test_an_outage_names_its_job(timeline):
    said = timeline.get_by_text("Outage").first
    expect(said).to_contain_text(LONG_NAME)
    expect(said).to_contain_text("cache")


def test_a_folder_of_the_last_release_gets_the_new_pages_and_log_lines_stay_text(
    page, tmp_path, failed
):
    folder = shutil.copytree(failed, tmp_path / "old/runs/idle/sim-seed-3")
    stored = json.loads((folder / "verdict.json").read_text())
    for key in ("epoch", "replay_in_place", "rerun_test"):
        stored.pop(key, None)
    (folder / "verdict.json").write_text(json.dumps(stored))
    (folder / "logs.html").unlink(missing_ok=True)
    with (folder / "client-1.log").open("a") as log:
        log.write(f"</div></script>{HOSTILE}\n")

    run(tmp_path, "simoom", "report", "old", "--no-allure", exit_code=0)

    assert "old/runs/idle/sim-seed-3/idle.chaos.yaml" in commands_of(page, tmp_path)[0]
    page.get_by_role("link", name="Logs").click()
    expect(page.get_by_text(f"</div></script>{HOSTILE}")).to_be_visible()
    expect(page.locator("img")).to_have_count(0)
