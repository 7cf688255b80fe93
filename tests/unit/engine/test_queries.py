"""Claims about children, tasks and replies, and what a failed claim says that it saw."""

import pytest
from msgspec.structs import replace

from simoom.checks.claims.tables import Tables
from simoom.checks.expect import expect
from simoom.checks.findings import Held, Undecided, Violated
from simoom.engine.result import RunOptions
from simoom.engine.runner import run_scenario
from simoom.history.history import History
from simoom.history.records import Answered, Asked, Removed, ServiceChanged
from simoom.history.records.steps import Query
from simoom.scenario.reader import read_scenario
from support.scenario_files import save
from support.scenarios import play, scenario_text, violated

ONE_RESTART = 'restart {\nattempts = 1\ndelay = "1s"\n}\nreschedule { attempts = 0 }'


def play_dispatched(folder, claim):
    steps = f"- submit: web\n- dispatch: web\n- dispatch: web\n- settle\n- expect: {{{claim}}}"
    text = scenario_text(steps, kind="batch").replace(
        '"batch"', '"batch"\n        parameterized {}'
    )
    return run_scenario(read_scenario(save(folder, text)), RunOptions())


@pytest.mark.parametrize(
    ("query", "count"),
    [
        ("jobs: {job: web}", 3),
        ("jobs: {job: web, child: true, version: 0}", 2),
        ("jobs: {child: false}", 1),
        ("runs: {name: 'web.app[0]'}", 2),
        ("allocs: {job: web}", 2),
        ("tasks: {job: web}", 2),
        ("evals: {job: web, failed_placements: false}", 2),
    ],
)
def test_a_job_stands_for_its_children_too(tmp_path, query, count):
    assert play_dispatched(tmp_path, f"{query}, count: {count}").judgement.verdict == "pass"


@pytest.mark.parametrize(
    ("task", "filters", "holds"),
    [
        ("{exit_code: 3}", "state: dead, failed: true, restarts: 1, exit_code: 3", True),
        ("{exit_code: 3}", "event: Not Restarting", True),
        ("{exit_code: 3}", "exit_code: 0", False),
        ("{exit_code: 3}", "event: [Killed, Driver Failure]", False),
        ("{fails_to_start: true}", "failed: true, event: Driver Failure", True),
        ("{fails_to_start: true}", "event: Started", False),
    ],
)
@pytest.mark.parametrize("before", ["", "- sleep: 10s\n"], ids=["as they come", "afterwards"])
def test_tasks_are_as_the_server_reports_them(tmp_path, task, filters, holds, before):
    steps = f"- submit: {{job: web, wait: false}}\n{before}- expect: {{tasks: {{{filters}}}}}"
    result = play(tmp_path, steps, kind="batch", task=task, group=ONE_RESTART)

    assert violated(result) == ([] if holds else ["expect"])


def test_tasks_go_with_their_alloc(tmp_path):
    steps = "- submit: web\n- expect: {tasks: {state: dead}}\n- settle\n- gc: server-1\n"
    result = play(tmp_path, steps + "- expect: {tasks: {}, count: 0}", kind="batch")

    assert result.judgement.verdict == "pass"


def test_a_service_matches_until_it_is_removed():
    tables, query = Tables(), Query("services", {"job": ("web",), "name": ("front",)})
    tally = tables.follow(query, 0.0)
    own = {"id": "s1", "name": "front", "alloc": "a1", "node_id": "n1"}
    tables.apply(ServiceChanged(at=1.0, index=1, job="web/periodic-60", **own))
    tables.apply(Removed(at=2.0, kind="service", id="s1"))

    assert [(span.start.at, span.end.at) for span in tally.spans()] == [(1.0, 2.0)]


@pytest.mark.parametrize(
    ("claim", "seen"),
    [
        ("jobs: {job: web, status: dead}", "last saw none, but 1 with status running"),
        ("runs: {job: web, node: client-2}", "but 1 with node client-1; the job web is running"),
        ("runs: {job: web}, count: 2", "it ran on client-1"),
        ("tasks: {event: Killed}", "but 1 with the events Received / Started"),
    ],
)
def test_a_failed_claim_says_what_it_saw_instead(tmp_path, claim, seen):
    result = play(tmp_path, f"- cordon: client-2\n- submit: web\n- expect: {{{claim}}}")

    assert seen in result.judgement.violations[0].finding.message


def test_a_never_that_fails_says_where(tmp_path):
    result = play(tmp_path, "- cordon: client-1\n- never: {runs: {job: web}}\n- submit: web")

    assert "first on client-2" in result.judgement.violations[0].finding.message


@pytest.mark.parametrize(("status", "verdict"), [(404, "pass"), (200, "violation")])
def test_the_status_of_a_reply_is_a_claim(tmp_path, status, verdict):
    result = play(tmp_path, f"- api: {{path: /v1/job/web, status: {status}}}")

    assert (result.judgement.verdict, len(result.judgement.violations)) == (verdict, status == 200)


@pytest.mark.parametrize(
    ("kind", "fields", "finding"),
    [
        (Answered, {}, Held),
        (Answered, {"status": 200}, Violated),
        (Answered, {"status": None}, Undecided),
        (Asked, {"claim": None}, Undecided),
    ],
)
def test_a_stored_reply_is_judged_by_its_record(tmp_path, kind, fields, finding):
    history = play(tmp_path, "- api: {path: /v1/job/web, status: 404}").history
    records = (replace(r, **fields) if isinstance(r, kind) else r for r in history.records)

    assert [type(each) for each in expect(History(history.header, records))] == [finding]
