"""The recorder in a cluster of three, whose leader goes away."""

import asyncio
import contextlib
import json
from dataclasses import replace

import pytest

from simoom.history.records import AllocChanged, Forgot, Gap, JobChanged, LeaderChanged, Removed
from simoom.targets.sim.api import SimApi
from support.scenarios import play

THREE = "{servers: 3}"


def elections(result):
    return [change for change in result.history.of(LeaderChanged) if change.leader]


def step_called(result, keyword):
    return next(step for step in result.history.steps if step.started.keyword == keyword)


@pytest.mark.parametrize(
    "fault", ["kill_agent", "stop_agent", "power_off", "pause", "partition", "fill_disk"]
)
def test_a_change_of_leader_costs_no_gap_and_no_verdict(tmp_path, fault):
    steps = f"""
        - submit: {{job: web, count: 2}}
        - submit: {{job: web, env: {{V: "2"}}, wait: false}}
        - wait: {{allocs: {{version: 1, status: running}}}}
        - {fault}: leader
        - expect: {{deployments: {{status: successful}}, count: 2, within: 2m}}
    """
    result = play(tmp_path, steps, cluster=THREE)

    elected = elections(result)[1]
    assert not result.history.of(Gap)
    assert not any(
        change.slack for change in result.history.of(AllocChanged) if change.at > elected.at + 0.01
    )
    assert result.judgement.verdict == "pass"


def test_what_a_dying_leader_never_published_has_slack_back_to_its_death(tmp_path, monkeypatch):
    real_stream, streams = SimApi.stream, []

    @contextlib.asynccontextmanager
    async def stream(api, path, query):
        streams.append(path)
        async with real_stream(api, path, query) as lines:
            yield lines if streams[1:] else until_the_stop(lines)

    async def until_the_stop(lines):
        async for line in lines:
            if b'"Stop":true' in line:
                await asyncio.Event().wait()
            yield line

    monkeypatch.setattr(SimApi, "stream", stream)
    steps = """
        - submit: web
        - together: [[stop_job: web], [sleep: 0.01s, kill_agent: leader]]
    """
    result = play(tmp_path, steps, cluster=THREE)

    stopped = next(change for change in result.history.of(JobChanged) if change.stopped)
    death = step_called(result, "kill_agent").started.at
    assert stopped.at == pytest.approx(elections(result)[1].at, abs=0.01)
    assert stopped.earliest == pytest.approx(death, abs=0.01)
    assert not result.history.of(Gap)


def test_what_a_leader_decided_as_it_was_cut_off_has_slack_back_to_the_cut(tmp_path):
    steps = "- submit: {job: web, wait: false}\n- partition: leader\n- sleep: 20s"
    result = play(tmp_path, steps, cluster=THREE)

    placed = result.history.of(AllocChanged)[0]
    assert placed.at == pytest.approx(elections(result)[1].at, abs=0.01)
    assert placed.earliest == pytest.approx(step_called(result, "partition").started.at, abs=0.01)


def list_the_first_version(monkeypatch, *, when):
    """The job is listed as it was when it was new, by a server of which `when` is true."""
    real_request, first = SimApi.request, []

    async def request(api, method, path, query=None, *rest):
        reply = await real_request(api, method, path, query, *rest)
        if (method, path) == ("PUT", "/v1/jobs") and not first:
            first.extend(json.loads((await real_request(api, "GET", path)).body))
        if first and "stale" not in (query or {}) and (method, path) == ("GET", "/v1/jobs"):
            return replace(reply, body=json.dumps(first).encode()) if when(api) else reply
        return reply

    monkeypatch.setattr(SimApi, "request", request)


def test_a_write_that_the_new_leader_has_lost_shows(tmp_path, monkeypatch):
    list_the_first_version(monkeypatch, when=lambda api: True)
    steps = "- submit: web\n- submit: {job: web, count: 2}\n- kill_agent: leader\n- settle"
    result = play(tmp_path, steps, cluster=THREE)

    assert [lapse.id for lapse in result.history.of(Forgot)] == ["web"]
    assert result.judgement.verdict == "violation"


@pytest.mark.parametrize("is_backed", [False, True])
def test_lists_that_lack_something_count_only_if_a_majority_backs_the_server(
    tmp_path, monkeypatch, is_backed
):
    """For a while the followed server lists nothing, as one that was deposed long ago might."""
    real_request = SimApi.request

    async def request(api, method, path, query=None, *rest):
        if 50 < asyncio.get_running_loop().time() < 70 and method == "GET":
            if path == "/v1/jobs":
                return replace(await real_request(api, method, path), body=b"[]")
            if path == "/v1/status/leader" and not is_backed:
                own_name = json.dumps(api._machine.name).encode()
                return replace(await real_request(api, method, path), body=own_name)
        return await real_request(api, method, path, query, *rest)

    monkeypatch.setattr(SimApi, "request", request)
    result = play(tmp_path, "- submit: web\n- sleep: 90s", cluster=THREE)

    assert [gone.id for gone in result.history.of(Removed)] == ["web"] * is_backed
    assert result.judgement.verdict == ("violation" if is_backed else "pass")


def test_what_is_collected_is_recorded_with_a_follower_frozen(tmp_path):
    steps = "- submit: web\n- stop_job: web\n- settle\n- pause: follower\n- gc: leader"
    result = play(tmp_path, steps, cluster=THREE)

    gone = next(gone for gone in result.history.of(Removed) if gone.kind == "job")
    assert gone.at < step_called(result, "gc").started.at + 1
