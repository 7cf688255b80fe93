import re
import shutil
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import pytest

from simoom.catalog import catalog
from simoom.engine.result import RunOptions
from simoom.engine.runner import run_scenario
from simoom.history.history import History
from simoom.history.records import Gap
from simoom.report.collection import complete_run
from simoom.report.pages import is_web_address
from simoom.report.publish import publish
from simoom.report.timeline.scale import Scale
from simoom.report.timeline.shapes import pack
from simoom.scenario.reader import read_scenario
from support.reports import DEFECT, HOSTILE, Page, write_hostile_scenario
from support.scenario_files import save
from support.scenarios import play, scenario_text


def timeline_of(result):
    return Page(publish(result).folder / "timeline.html")


def run_file(path, out, *defects):
    return run_scenario(read_scenario(path), RunOptions(out=out, defects=defects))


def first_lines(details):
    return [text.partition("\n")[0] for text in details]


def test_a_reboot_shows_what_ran_what_the_server_believed_and_the_violation(tmp_path):
    result = run_file(catalog()["reboot-keeps-replacement"], tmp_path, DEFECT)
    page = timeline_of(result)

    fates = [re.findall("ended: (.*)", text) for text in page.details("process involved")]
    assert sorted(fates) == [[], ["lost power"], ["stopped"]]
    assert first_lines(page.details("belief unknown")) == ["The server says web.app[0] is unknown"]
    assert len(page.details("belief disconnected")) == 1
    [fault] = first_lines(page.details("fault"))
    assert fault.endswith(": power off")
    finding = result.judgement.violations[0].finding
    assert finding.message in page.details("flag")[0]
    assert all(event in page.text for _, event in finding.story)
    assert len(page.details("step")) == len(result.history.steps)


def test_gaps_that_touch_are_drawn_as_one(tmp_path):
    result = play(tmp_path, "- sleep: 20s", RunOptions(out=tmp_path))
    gaps = [Gap(at=at, slack=1.0, of="processor", reason="starved") for at in (3.0, 4.0, 5.0, 9.0)]
    history = History(result.history.header, [*gaps, *result.history.records])

    drawn = timeline_of(replace(result, history=history)).details("belief unknown")

    assert first_lines(drawn) == ["the host was short of processor time"] * 2


def test_a_bar_stands_where_its_time_is(tmp_path):
    steps = "- submit: web\n- sleep: 30s\n- partition: client-1\n- sleep: 20s\n- heal"
    result = play(tmp_path, steps, RunOptions(out=tmp_path))

    [fault] = [a for _, a in timeline_of(result).elements if a.get("class") == "fault"]
    left, width = map(float, re.findall(r"[\d.]+", fault["style"]))
    cut_at, ends_at = result.history.steps[2].started.at, result.history.ends_at
    assert left == pytest.approx(100 * cut_at / ends_at, abs=0.1)
    assert width == pytest.approx(100 * 20 / ends_at, abs=0.1)


def test_every_kind_of_fault_is_marked_on_its_node(tmp_path):
    steps = """\
        - submit: web
        - wait: {runs: {job: web}, as: first}
        - kill_task: first
        - latency: {node: client-1, delay: 50ms}
        - pause: server-1
        - resume: server-1
        - kill_agent: client-1
        - corrupt_state: {node: client-1, how: delete}
    """
    result = play(tmp_path, steps, RunOptions(out=tmp_path), cluster="{clients: 1}")

    assert sorted(first_lines(timeline_of(result).details("fault"))) == [
        "client-1: agent down",
        "client-1: latency 0.05s",
        "corrupt_state (step 8)",
        "kill_task (step 3)",
        "server-1: agent paused",
    ]


def test_a_second_copy_is_counted_and_hides_no_other(tmp_path):
    page = timeline_of(run_file(catalog()["glitch-keeps-original"], tmp_path))

    counts = [line.rpartition(" ")[2] for line in first_lines(page.details("count"))]
    assert counts == ["1", "2", "1"]
    assert pack([(0, 5), (3, 4), (5, 6)], lambda span: span) == [[(0, 5), (5, 6)], [(3, 4)]]


def test_in_a_large_cluster_the_disturbed_node_comes_first(tmp_path):
    options = RunOptions(out=tmp_path)
    page = timeline_of(play(tmp_path, "- reboot: client-17", options, cluster="{clients: 20}"))

    names = re.findall(r"(?m)^\s*((?:server|client)-\d+)", page.text)
    assert names[:4] == ["server-1", "client-17", "client-1", "client-2"]
    assert sum(a.get("class") == "lane slim" for _, a in page.elements) == 19


def test_a_run_that_never_started_has_a_page_that_says_why(tmp_path):
    steps = "- start_agent: {node: client-1, release: 1.9.7}"
    result = play(tmp_path, steps, RunOptions(out=tmp_path))

    assert result.judgement.reason in timeline_of(result).text


def test_hostile_names_stay_text_and_the_page_asks_for_nothing(tmp_path):
    page = timeline_of(run_file(write_hostile_scenario(tmp_path), tmp_path))

    assert HOSTILE in page.text
    assert HOSTILE.replace(" ", "/") in page.details("process")[0]
    assert [tag for tag, _ in page.elements].count("script") == 1
    assert not [a for _, a in page.elements if a.keys() & {"src", "onerror"}]
    assert not [link for link in page.links if ":" in link or link.startswith("/")]


@pytest.mark.parametrize(
    ("source", "linked"),
    [
        ("https://github.com/hashicorp/nomad/issues/15144", True),
        ("HTTP://example.com/?a=1&b=2", True),
        ("javascript:alert(1)//https://example.com", False),
        ("https://example.com and a chat", False),
        ("file:///etc/passwd", False),
        ("//example.com", False),
    ],
)
def test_only_a_web_address_becomes_a_link(source, linked):
    assert is_web_address(source) is linked


def test_children_and_requests_are_drawn_with_their_job(tmp_path):
    steps = "- submit: web\n- save_snapshot\n- dispatch: {job: web, token: <b>}\n- dispatch: web"
    text = scenario_text(f"{steps}\n- settle\n- restore_snapshot", kind="batch")
    text = text.replace('"batch"', '"batch"\n        parameterized {}')
    page = timeline_of(run_file(save(tmp_path, text), tmp_path))

    jobs = {attributes["data-job"] for _, attributes in page.elements if "data-job" in attributes}
    assert jobs == {"web"}
    children = [text for text in page.details("belief") if text.startswith("Child web/dispatch-")]
    assert [text.endswith("token <b>") for text in children].count(True) == 1 == len(children) - 1
    assert sorted(first_lines(page.details("fault"))) == [
        "The servers went back to a snapshot",
        *["dispatch web"] * 2,
        *("restore-snapshot", "save-snapshot"),
    ]


def test_a_deployment_shows_when_it_was_paused(tmp_path):
    steps = "- submit: {job: web, wait: false}\n- sleep: 1s\n- pause_deployment: web\n- sleep: 5s"
    result = play(tmp_path, f"{steps}\n- resume_deployment: web", RunOptions(out=tmp_path))

    said = first_lines(timeline_of(result).details("belief"))
    stages = [line.split()[-1] for line in said if line.startswith("Deployment")]
    assert stages == ["successful", "paused", "successful"]


@pytest.mark.parametrize("sleeps", [1, 50])
def test_folds_leave_most_of_the_width_to_the_busy_time(sleeps):
    events = [3600 * hour + second for hour in range(sleeps + 1) for second in range(10)]
    scale = Scale(events[-1], events)

    folded = sum(scale.percent(fold.end) - scale.percent(fold.start) for fold in scale.folds)
    assert len(scale.folds) == sleeps
    assert 0 < folded < 40
    assert all(scale.percent(a) < scale.percent(b) for a, b in pairwise(events))
    assert not [at for at in events for fold in scale.folds if fold.start <= at <= fold.end]


def test_a_skipped_step_is_not_drawn_as_a_failure(tmp_path):
    steps = "- submit: web\n- wait: {runs: {job: web}, count: 9, within: 1s}"
    page = timeline_of(play(tmp_path, steps, RunOptions(out=tmp_path), rest="skip_unmet: true"))

    [skipped] = page.details("step skipped")
    assert "skipped: " in skipped
    assert not [a for _, a in page.elements if "bad" in a.get("class", "").split()]


def test_a_violation_on_nomad_names_the_known_bug_behind_it(tmp_path):
    stored = Path(__file__).parents[2] / "compatibility" / "0.2" / "run-on-nomad"
    folder = shutil.copytree(stored, tmp_path / "run")
    complete_run(folder, None)
    assert "known bug: fenced-batch-is-not-complete" in Page(folder / "timeline.html").text
