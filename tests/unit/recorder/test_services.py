"""Registrations with Nomad's own provider, which the reference system lacks, added to its API."""

import contextlib
import json

import pytest

from simoom.history.policy import Service
from simoom.history.records import Gap
from simoom.recorder import policies
from simoom.targets.interface import ApiReply
from simoom.targets.sim.api import SimApi
from support.scenarios import play


@pytest.fixture
def register(monkeypatch):
    """An alloc's service stands while it runs. As on Nomad, its end carries the old object."""
    real_stream, real_request, standing = SimApi.stream, SimApi.request, {}

    def with_services(line, announces_ends):
        batch = json.loads(line)
        events = batch.get("Events", [])
        for alloc in filter(None, [event["Payload"].get("Allocation") for event in events]):
            id, service = alloc["ID"], None
            if alloc["ClientStatus"] == "running" and id not in standing:
                service = standing[id] = {
                    "ID": f"front-{id}",
                    "ServiceName": "front",
                    "JobID": alloc["JobID"],
                    "AllocID": id,
                    "NodeID": alloc["NodeID"],
                    "ModifyIndex": batch["Index"],
                    "Tags": None,
                }
            elif alloc["ClientStatus"] == "complete":
                gone = standing.pop(id, None)
                service = gone if announces_ends else None
            if service:
                events.append({"Type": "AllocationUpdated", "Payload": {"Service": service}})
        return json.dumps(batch).encode()

    async def request(api, method, path, *rest):
        names = [{"ServiceName": "front"}] if standing else None
        own = {"/v1/services": [{"Services": names}], "/v1/service/front": [*standing.values()]}
        if path in own:
            return ApiReply(200, json.dumps(own[path]).encode())
        return await real_request(api, method, path, *rest)

    def install(*, announces_ends):
        @contextlib.asynccontextmanager
        async def stream(api, path, query):
            async with real_stream(api, path, query) as lines:
                yield (with_services(line, announces_ends) async for line in lines)

        monkeypatch.setattr(SimApi, "stream", stream)
        monkeypatch.setattr(SimApi, "request", request)
        monkeypatch.setattr(policies, "_policy_of", policies._policy_of.__wrapped__)  # No cache.
        monkeypatch.setattr(policies, "_services", lambda _: (Service("front"),))

    return install


@pytest.mark.parametrize("announces_ends", [True, False])
def test_a_service_is_recorded_until_it_goes_with_or_without_a_word(
    tmp_path, register, announces_ends
):
    register(announces_ends=announces_ends)
    history = play(tmp_path, "- submit: web\n- sleep: 70s\n- stop_job: web\n- settle").history

    [service], [alloc] = history.services.values(), history.allocs.values()
    assert (service.first.name, service.first.alloc) == ("front", alloc.id)
    assert service.removed.earliest <= alloc.last.at <= service.removed.at
    assert (service.removed.at == alloc.last.at) is announces_ends
    assert not history.of(Gap)
