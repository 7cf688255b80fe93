"""The scheduler's times are recorded on the cluster's clock, whatever its machines' clocks say."""

import json

import pytest

from simoom.history.records import (
    AllocChanged,
    ClockShifted,
    DeploymentChanged,
    LeaderChanged,
    RunEnded,
    RunStarted,
    StepStarted,
)
from simoom.recorder.clocks import Clocks
from simoom.targets.sim.api import _Exchange
from support.scenarios import play

HOUR = 3600.0
SHIFTS = pytest.mark.parametrize("by", ["48h", "-1h", "7s"])


def clocks_after(*records):
    clocks = Clocks()
    for record in records:
        clocks.apply(record)
    return clocks


@SHIFTS
def test_a_tasks_times_lose_the_offset_that_stood_when_each_was_stamped(tmp_path, by):
    """All of it is published only after the clock has been put right."""
    steps = f"""
        - submit: web
        - partition: client-1
        - shift_clock: {{node: client-1, by: {by}}}
        - sleep: 20s
        - heal
        - settle
    """
    cluster = "{clients: 1, heartbeat: 60s}"
    result = play(tmp_path, steps, kind="batch", task="{runs_for: 10s}", cluster=cluster)

    [started], [ended] = result.history.of(RunStarted), result.history.of(RunEnded)
    report = result.history.of(AllocChanged)[-1].tasks["server"]
    assert (report.started_at, report.finished_at) == pytest.approx((started.at, ended.at), abs=0.5)


@SHIFTS
def test_a_deadline_loses_the_servers_offset_and_no_later_shift_moves_it(tmp_path, by):
    steps = f"""
        - shift_clock: {{node: server-1, by: {by}}}
        - submit: {{job: web, count: 2, wait: false}}
        - sleep: 3s
        - heal
    """
    result = play(tmp_path, steps, group='update { progress_deadline = "10m" }')

    changes = [c for c in result.history.of(DeploymentChanged) if c.groups["app"].progress_by]
    unhealthy = {c.groups["app"].progress_by for c in changes if not c.groups["app"].healthy}
    assert list(unhealthy) == [pytest.approx(changes[0].at + 600, abs=1)]


@pytest.mark.parametrize(
    ("step", "outcome"),
    [("shift_clock: {node: server-1, by: -48h}", "done"), ("sleep: 1s", "inconclusive")],
)
def test_settling_gives_up_on_an_eval_only_if_a_clock_may_have_put_it_off(
    tmp_path, monkeypatch, step, outcome
):
    """The reference server keeps its timers right, so the eval's end is kept from the recorder."""
    real_next = _Exchange.__anext__

    async def all_but_its_end(exchange):
        line = await real_next(exchange)
        evals = [e["Payload"].get("Evaluation") for e in json.loads(line).get("Events", [])]
        is_end = any(
            e and e["Status"] == "complete" and "timeout" in e["TriggeredBy"] for e in evals
        )
        return b"" if is_end else line

    monkeypatch.setattr(_Exchange, "__anext__", all_but_its_end)
    steps = f"""
        - submit: web
        - partition: client-1
        - wait: {{allocs: {{job: web, status: unknown}}}}
        - {step}
        - settle
    """
    group = 'count = 2\ndisconnect { lost_after = "20s" }'
    result = play(tmp_path, steps, group=group)

    assert result.history.steps[4].ended.outcome == outcome


def test_a_time_that_overtakes_the_record_of_its_shift_is_read_right():
    options = {"node": "client-1", "by": HOUR}
    clocks = clocks_after(
        StepStarted(at=10, step=1, keyword="shift_clock", text="", options=options)
    )

    assert clocks.past("client-1", HOUR + 10.1, seen_at=10.2) == pytest.approx(10.1)
    assert clocks.past("client-1", 10.1, seen_at=10.2) == 10.1


def test_a_deadline_replayed_after_an_election_may_be_either_leaders():
    clocks = clocks_after(
        LeaderChanged(at=1, leader="server-1", term=1),
        ClockShifted(at=2, node="server-1", offset=HOUR),
        LeaderChanged(at=13, leader="server-2", term=2),
    )

    assert clocks.deadline(HOUR + 40, earliest=10, latest=13) == 40
    assert clocks.deadline(43, earliest=10, latest=13) == 43
    assert clocks.deadline(HOUR + 40, earliest=20, latest=20) == HOUR + 40
