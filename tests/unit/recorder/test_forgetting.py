"""The recorder, behind a server that has lost writes when it comes back from a restart."""

import json
from dataclasses import replace

import pytest

from simoom.history.records import Forgot
from simoom.targets.sim.api import SimApi
from support.histories import rules
from support.scenarios import play

STEPS = """
    - submit: web
    - {write}
    - settle
    - restart_agent: server-1
    - settle
"""
UPDATE = "submit: {job: web, count: 2}"
PURGE = "stop_job: {job: web, purge: true}"


@pytest.fixture
def go_back(monkeypatch):
    """Once it has restarted, the server lists the job as of the write that created it."""
    real_request = SimApi.request
    elections, first = [], []

    async def request(api, method, path, *rest):
        if path == "/v1/status/leader" and first:
            elections.append(path)
        reply = await real_request(api, method, path, *rest)
        if method != "GET" and path == "/v1/jobs" and not first:
            first.extend(json.loads((await real_request(api, "GET", path)).body))
        if (method, path) == ("GET", "/v1/jobs") and elections:
            return replace(reply, body=json.dumps(first).encode())
        return reply

    monkeypatch.setattr(SimApi, "request", request)
    return first


@pytest.mark.parametrize("write", [UPDATE, PURGE])
def test_an_older_state_than_was_shown_is_recorded_and_is_a_violation(tmp_path, go_back, write):
    result = play(tmp_path, STEPS.format(write=write))

    lapse = result.history.of(Forgot)[0]
    assert (lapse.kind, lapse.id, lapse.listed) == ("job", "web", go_back[0]["ModifyIndex"])
    assert lapse.shown > lapse.listed
    assert result.judgement.verdict == "violation"
    promises = [violation.finding.promise for violation in result.judgement.violations]
    assert promises == [rules.NOTHING_IS_FORGOTTEN.promise]


@pytest.mark.parametrize("write", [UPDATE, PURGE])
def test_a_server_that_keeps_its_writes_forgets_nothing(tmp_path, write):
    result = play(tmp_path, STEPS.format(write=write))

    assert not result.history.of(Forgot)
    assert result.judgement.verdict == "pass"


def test_a_list_that_lags_behind_the_newest_event_is_asked_for_again(tmp_path, monkeypatch):
    real_request, lagged = SimApi.request, []

    async def request(api, method, path, query=None, *rest):
        reply = await real_request(api, method, path, query, *rest)
        if (method, path) == ("GET", "/v1/nodes") and not query and b"ineligible" in reply.body:
            lagged.append(path)
            stubs = [stub for stub in json.loads(reply.body) if stub["Name"] != "client-1"]
            return replace(reply, body=json.dumps(stubs).encode())
        return reply

    monkeypatch.setattr(SimApi, "request", request)

    result = play(tmp_path, "- submit: web\n- settle\n- cordon: client-1")

    assert lagged
    assert result.judgement.verdict == "pass"
