"""The index, and the comparison of two runs that it leads to."""

import re
import shutil

import pytest

from support.browsing import fits_its_window, run, violations_of

expect = pytest.importorskip("playwright.sync_api").expect

pytestmark = pytest.mark.browser

KILLED_SESSION = """
import os

def test_before_the_end(cluster):
    cluster.sleep("1s")

def test_killed():
    os._exit(9)
"""


@pytest.fixture
def index(page, idle_results):
    page.goto((idle_results / "index.html").as_uri())
    return page


def test_it_counts_each_runs_violations(index, idle_results):
    assert len(violations_of(idle_results / "runs/reboot-keeps-replacement/sim-seed-3")) == 2
    expect(index.get_by_role("row").filter(has_text="expect at")).to_contain_text("2 violations")


def test_the_filter_survives_back_and_a_reload(index):
    index.get_by_label("Filter").fill("idle violation")
    index.get_by_role("link", name="idle").first.click()

    for come_back in (index.go_back, index.reload):
        come_back()
        expect(index.get_by_label("Filter")).to_have_value("idle violation")
        expect(index.locator("tbody tr:visible")).to_have_count(1)


def test_it_says_when_nothing_matches(index):
    expect(index.get_by_text("Nothing matches")).to_be_hidden()
    index.get_by_label("Filter").fill("zebra")
    expect(index.get_by_text("Nothing matches")).to_be_visible()


def test_it_fits_a_narrow_window(index):
    index.set_viewport_size({"width": 360, "height": 700})

    assert fits_its_window(index)
    assert index.locator(".scenario").first.bounding_box()["width"] > 300


def test_it_is_never_silently_out_of_date(page, idle_results, tmp_path):
    results = shutil.copytree(idle_results, tmp_path / "simoom-results")
    (tmp_path / "test_it.py").write_text(KILLED_SESSION)

    run(tmp_path, "pytest", "test_it.py", exit_code=9)
    page.goto((results / "index.html").as_uri())
    expect(page.get_by_text("This index is out of date")).to_be_in_viewport()
    expect(page.get_by_role("link", name="test_before_the_end")).to_be_in_viewport()

    run(tmp_path, "pytest", "test_it.py", "-k", "before", "--simoom-seed=1", exit_code=0)
    page.reload()
    expect(page.get_by_text("out of date")).to_have_count(0)
    expect(page.get_by_role("row").filter(has_text="test_before_the_end")).to_have_count(2)


def test_it_leads_to_the_first_difference_from_a_passing_run(index):
    index.get_by_label("Filter").fill("reboot violation")
    index.get_by_role("link", name="Compare with the pass").click()
    index.get_by_role("link", name="First difference").click()

    first = index.locator("tr.first")
    expect(first).to_be_in_viewport()
    expect(first).to_contain_text("is told to stop")
    passed, failed = index.locator(".finding p").all_inner_texts()
    assert re.match(r"Only in A, at \S+ web.app\[0\] #1 .* is told to stop", passed)
    assert re.match(r"Only in B, at \S+ web.app\[0\] #2 .* is told to stop", failed)
    index.get_by_label("Only differences").check()
    expect(index.get_by_text("is marked disconnected").first).to_be_hidden()
    index.set_viewport_size({"width": 360, "height": 700})
    assert fits_its_window(index)
    first.get_by_role("link", name="logs").click()
    expect(index.get_by_text("disconnected client reconnect")).to_be_in_viewport()


def test_runs_with_other_ids_nodes_and_times_do_not_differ(page, idle_results, tmp_path):
    runs = [idle_results / "runs/idle" / name for name in ("sim-seed-3.2", "sim-seed-4")]

    printed = run(tmp_path, "simoom", "report", ".", "--compare", *runs, exit_code=0)

    [written] = tmp_path.rglob("*.html")
    assert printed.endswith(f"Comparison: {written}\n")
    page.goto(written.as_uri())
    expect(page.get_by_text("No difference")).to_be_visible()
    left, right = page.get_by_role("row").filter(has_text="was placed").first.locator("td").all()
    assert left.inner_text() != right.inner_text()
