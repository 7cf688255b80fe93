"""Which version an alloc had in an event, when the server answers for a later time."""

import asyncio

import msgspec
import pytest

from simoom.recorder.alloc_versions import AllocVersions
from simoom.recorder.payloads import Allocation, Job, VersionId
from simoom.targets.interface import ApiReply

CREATED = 5


def alloc(written_at, eval, version=None):
    return Allocation(
        ID="a1",
        Name="web.app[0]",
        NodeID="n1",
        NodeName="client-1",
        JobID="web",
        Job=None if version is None else VersionId(CREATED, version),
        TaskGroup="app",
        EvalID=eval,
        DesiredStatus="run",
        ClientStatus="running",
        ModifyIndex=written_at,
        AllocModifyIndex=written_at,
    )


class Server:
    def __init__(self, holds):
        self.holds = holds

    async def request(self, *_):
        return ApiReply(200, msgspec.json.encode(self.holds)) if self.holds else ApiReply(404, b"")


@pytest.mark.parametrize(
    ("event", "later", "version"),
    [
        (alloc(20, "second"), alloc(20, "second", 1), 1),
        (alloc(20, "second"), alloc(30, "second", 1), 1),
        (alloc(20, "second"), alloc(30, "third", 0), 0),
        (alloc(20, "first"), alloc(30, "second", 2), 0),
        (alloc(20, "first"), None, 0),
        (alloc(20, "second"), alloc(30, "third", 2), None),
        (alloc(20, "second"), alloc(30, "second", 3), None),
        (alloc(20, "second"), None, None),
    ],
    ids=[
        *("unchanged", "changed by no eval", "still the old one", "updated since", "collected"),
        *("updated twice", "yet to come", "updated and collected"),
    ],
)
def test_a_version_is_sure_or_said_to_be_unsure(event, later, version):
    """It was placed at version 0 by the first eval, and the job is at version 2 by now."""
    job = Job(
        ID="web",
        Type="service",
        TaskGroups=[],
        Status="running",
        Version=2,
        CreateIndex=CREATED,
        ModifyIndex=15,
    )
    objects = [alloc(10, "first", 0), job, event]

    unsure = asyncio.run(AllocVersions().fill_in(objects, Server(later)))

    assert (None if unsure else event.Job.Version) == version
