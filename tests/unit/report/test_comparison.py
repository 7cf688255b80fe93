from itertools import permutations
from pathlib import Path

import pytest
from msgspec import structs

from simoom.engine.result import RunOptions
from simoom.report.comparison.choice import runs_to_compare
from simoom.report.comparison.page import compare, comparison_lines
from simoom.report.publish import publish
from support.command_line import json_lines, simoom
from support.reports import HOSTILE, Page, write_hostile_scenario
from support.scenario_files import save
from support.scenarios import play, scenario_text

KILL = (
    "- submit: web\n- wait: {{runs: {{node: {node}}}, as: victim}}\n- kill_task: victim\n- settle"
)


def differences(tmp_path, *runs, **scenario):
    stored = (publish(play(tmp_path, steps, RunOptions(), **scenario)) for steps in runs)
    return compare(*stored).differences


def test_the_same_fault_on_another_node_and_alloc_is_no_difference(tmp_path):
    runs = (KILL.format(node=node) for node in ("client-1", "client-2"))

    assert differences(tmp_path, *runs, kind="system") == []


def test_an_event_that_one_run_lacks_is_the_first_difference(tmp_path):
    runs = (f"- submit: web\n- partition: client-1\n- sleep: {s}\n- heal" for s in ("0.5s", "20s"))

    first, *_ = differences(tmp_path, *runs, cluster="{clients: 1}")

    assert first.only_in == "B"
    assert first.event.text == "client-1 is marked down"


@pytest.mark.parametrize(("heartbeat", "is_late"), [("2s", False), ("40s", True)])
def test_an_event_that_comes_much_later_differs(tmp_path, heartbeat, is_late):
    steps = "- power_off: client-1\n- wait: {nodes: {status: down}, within: 5m}"
    runs = [
        publish(play(tmp_path, steps, RunOptions(), cluster=f"{{clients: 1, heartbeat: {ttl}}}"))
        for ttl in ("1s", heartbeat)
    ]

    late = [pair.event.text for pair in compare(*runs).differences if pair.other_at]

    assert late == ["client-1 is marked down"] * 2 * is_late


def test_the_command_gives_json_and_keeps_users_text_as_text(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    simoom("run", write_hostile_scenario(tmp_path), save(tmp_path, scenario_text("- submit: web")))

    result = simoom("report", "--json", "--compare", *Path("simoom-results").rglob("history.jsonl"))

    [printed] = json_lines(result.stdout)
    assert {difference["run"] for difference in printed["differences"]} == {"A", "B"}
    page = Page(Path(printed["comparison"]))
    assert HOSTILE.replace(" ", "/") in page.text
    assert "img" not in [tag for tag, _ in page.elements]


def test_runs_of_different_scenarios_are_said_to_be_so(tmp_path):
    def lines(*runs):
        stored = (publish(play(tmp_path, steps, RunOptions(out=tmp_path))) for steps in runs)
        return "\n".join(comparison_lines(compare(*stored)))

    assert "different steps" in lines(
        "- submit: web\n- evaluate: web", "- submit: web\n- stop_job: web"
    )
    assert "different steps" not in lines("- submit: web\n- evaluate: web", "- submit: web")


@pytest.mark.parametrize(("identity", "pairs"), [("explored", 0), ("explored.chaos.yaml", 1)])
def test_the_index_compares_no_two_seeds_of_a_search(tmp_path, identity, pairs):
    """They share a name, but each seed is a scenario of its own."""
    passed = publish(play(tmp_path, "- submit: web"), name="explored", identity=identity).summary
    header = structs.replace(passed.header, seed=passed.header.seed + 1)
    failed = structs.replace(passed, header=header, test_failure="it failed")

    assert len(list(runs_to_compare({Path("a"): passed, Path("b"): failed}))) == pairs


def test_the_index_compares_the_same_runs_whichever_ended_first(tmp_path):
    stored = publish(play(tmp_path, "- submit: web"), identity="test.chaos.yaml").summary

    def pairs(ends):
        summaries = {
            Path(str(seed)): structs.replace(
                stored,
                header=structs.replace(stored.header, seed=seed),
                test_failure="it failed" if seed % 2 else None,
                finished_at=end,
            )
            for seed, end in enumerate(ends)
        }
        return tuple(runs_to_compare(summaries))

    assert {pairs(ends) for ends in permutations(range(4))} == {((Path("0"), Path("1")),)}


def test_a_folder_that_holds_no_run_is_refused(tmp_path):
    result = simoom("report", "--compare", tmp_path, tmp_path)

    assert result.exit_code == 2
    assert f"{tmp_path}: not a run's folder" in result.stderr
