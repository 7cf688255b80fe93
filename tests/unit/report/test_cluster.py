"""Several servers, single links, clocks and disks in the reports."""

import re
from dataclasses import replace

import pytest

from simoom.engine.result import RunOptions
from simoom.history.history import History
from simoom.history.records import LinkChanged
from simoom.report.allure.results import add_result
from simoom.report.publish import publish
from simoom.report.text import format_result
from support.reports import Page, allure_results
from support.scenarios import play

THREE = "{servers: 3, clients: {db: {datacenter: east, pool: storage, class: '<b>'}}}"
FAILOVER = "- sleep: 5s\n- kill_agent: leader\n- sleep: 20s"


def run(folder, steps):
    return play(folder, steps, RunOptions(out=folder), cluster=THREE)


def page_of(result):
    return Page(publish(result).folder / "timeline.html")


def first_lines(details):
    return [text.partition("\n")[0] for text in details]


def test_every_report_says_who_led_when_and_whom_a_step_meant(tmp_path):
    result = run(tmp_path, FAILOVER)
    page, kill = page_of(result), result.history.steps[1]
    old = kill.started.options["node"]

    told = re.search(
        rf"Leader: {old} from \S+, none from (\S+)s, (\S+) from \S+\n", format_result(result)
    )
    assert float(told[1]) == pytest.approx(kill.started.at, abs=0.1)
    in_overview_and_lane = 2 * [f"{old} leads", f"{told[2]} leads"]
    leading = [line for line in first_lines(page.details("term")) if line.endswith("leads")]
    assert sorted(leading) == sorted(in_overview_and_lane)
    assert f"{kill.started.at:.1f}" in page.details("term none")[-1]
    titles = [attributes.get("title") for tag, attributes in page.elements if tag == "b"]
    assert titles[-4:] == ["server-1", "server-2", "server-3", "db"]
    assert f"kill_agent: leader (node: {old})" in page.text


def test_allure_tells_of_the_cluster_and_its_leaders(tmp_path):
    add_result(tmp_path / "allure", publish(run(tmp_path, FAILOVER)))

    [case] = allure_results(tmp_path / "allure")
    assert "Cluster: 3 servers, 1 client" in case["descriptionHtml"]
    assert "none from" in case["descriptionHtml"]
    assert case["steps"][1]["parameters"][0]["value"].startswith("server-")


def test_a_lone_server_has_no_row_of_leaders(tmp_path):
    result = play(tmp_path, FAILOVER, RunOptions(out=tmp_path))

    assert page_of(result).details("term") == []
    assert "Leader" not in format_result(result)


@pytest.mark.parametrize(
    ("step", "bars"),
    [
        (
            "partition: server-1",
            [
                "db: partition (stall) from server-1",
                "server-1: partition (stall)",
                "server-2: partition (stall) from server-1",
                "server-3: partition (stall) from server-1",
            ],
        ),
        (
            "partition: {node: server-1, from: server-3, only: gossip, direction: out}",
            [
                "server-1: partition (stall, out) from server-3, gossip only",
                "server-3: partition (stall, in) from server-1, gossip only",
            ],
        ),
        (
            "partition: {node: server-2, from: server-3, only: rpc, opened_by: peer, mode: drop}",
            [
                "server-2: partition (drop) from server-3, rpc only, opened by peers",
                "server-3: partition (drop) from server-2, rpc only, opened by it",
            ],
        ),
        ("partition: db", ["db: partition (stall)"]),
        ("latency: {node: db, from: server-2, delay: 1s}", ["db: latency 1s from server-2"]),
        ("shift_clock: {node: server-2, by: -90m}", ["server-2: clock 1h30m behind"]),
        ("shift_clock: {node: db, by: 48h}", ["db: clock 48h ahead"]),
        ("fill_disk: db", ["db: disk full"]),
    ],
)
def test_a_fault_is_one_bar_on_each_machine_that_it_touches(tmp_path, step, bars):
    details = page_of(run(tmp_path, f"- {step}\n- sleep: 5s")).details("fault")

    assert sorted(first_lines(details)) == bars
    assert all(re.search(r"\(5\.0\d\ds\)", text) for text in details)


def test_links_that_are_cut_one_after_the_other_are_one_bar_until_they_part(tmp_path):
    result = run(tmp_path, "- sleep: 30s")
    links = [
        LinkChanged(at=at, node="db", server=f"server-{number}", cut=cut)
        for number, start, end in ((1, 5.0, 10.0), (2, 5.3, 10.2), (3, 5.6, 20.0))
        for at, cut in ((start, "drop"), (end, None))
    ]
    history = History(result.history.header, [*links, *result.history.records])

    both, third = page_of(replace(result, history=history)).details("fault")

    assert both.splitlines()[2:] == ["db → server-1 (rpc)", "db → server-2 (rpc)"]
    assert third.startswith("db: partition (drop) from server-3\n5.600s to 20.000s")


def test_a_client_shows_where_it_is(tmp_path):
    [ready] = page_of(run(tmp_path, "- sleep: 1s")).details("belief ready")

    assert "db is ready, in east, in the pool storage" in ready
    assert "class <b>" in ready
