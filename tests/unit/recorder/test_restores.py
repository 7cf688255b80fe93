"""The recorder, when the servers go back to a snapshot."""

import asyncio
import io
import tarfile

import pytest

from simoom.history.records import Forgot, Gap, JobChanged, Removed, Restored, ServerChange
from simoom.recorder.snapshots import saved_index
from simoom.targets.interface import ApiReply
from simoom.targets.sim.api import SimApi
from support.scenarios import play

STEPS = """
    - submit: web
    - save_snapshot
    - {meanwhile}
    - restore_snapshot
    - expect: {{jobs: {{job: web, version: 0}}, count: 1, within: 5s, for: 5s}}
    - submit: {{job: web, count: 3}}
    - expect: {{allocs: {{job: web, version: 1, status: running}}, count: 3}}
"""
SCALE = "submit: {job: web, count: 2}"


@pytest.mark.parametrize("cluster", ["{}", "{servers: 3}"])
def test_all_is_recorded_afresh_and_the_record_goes_on(tmp_path, cluster):
    result = play(tmp_path, STEPS.format(meanwhile=SCALE), cluster=cluster)

    history = result.history
    [marker] = history.of(Restored)
    place = history.records.index(marker)
    before, after = (
        [record.index for record in part if isinstance(record, ServerChange)]
        for part in (history.records[:place], history.records[place:])
    )
    assert max(before) < min(after)
    assert [gone.kind for gone in history.of(Removed)].count("alloc") == 1
    first, restored = (job for job in history.jobs[0].milestones if job.version == 0)
    assert (restored.at, restored.groups) == (marker.at, first.groups)
    assert (history.of(Gap), history.of(Forgot), result.judgement.verdict) == ((), (), "pass")


def test_a_job_that_is_brought_back_is_no_longer_purged(tmp_path):
    purged_twice = "together: [[stop_job: {job: web, purge: true}, submit: web]]"
    history = play(tmp_path, STEPS.format(meanwhile=purged_twice)).history

    original, successor = sorted(history.jobs, key=lambda job: job.first.created)
    assert (original.removed, successor.removed.at) == (None, history.of(Restored)[0].at)


def answer_the_restore(monkeypatch, answer):
    real_request = SimApi.request

    async def request(api, method, path, *rest):
        sending = real_request(api, method, path, *rest)
        if method == "GET" or path != "/v1/operator/snapshot":
            return await sending
        return await answer(sending)

    monkeypatch.setattr(SimApi, "request", request)


def test_a_refused_restore_leaves_no_marker(tmp_path, monkeypatch):
    async def refuse(sending):
        sending.close()
        return ApiReply(400, b"bad snapshot")

    answer_the_restore(monkeypatch, refuse)
    result = play(tmp_path, STEPS.format(meanwhile=SCALE))

    assert (result.history.of(Restored), result.history.of(Gap)) == ((), ())
    assert "bad snapshot" in result.judgement.reason


def test_a_restore_that_happens_after_its_reply_was_lost_is_no_forgetting(tmp_path, monkeypatch):
    late = []

    async def arrive_late(sending):
        await asyncio.sleep(2)
        await sending

    async def lose_touch(sending):
        late.append(asyncio.create_task(arrive_late(sending)))
        raise ConnectionError("connection reset")

    answer_the_restore(monkeypatch, lose_touch)
    history = play(tmp_path, STEPS.format(meanwhile=SCALE), cluster="{servers: 3}").history

    marker = history.of(Restored)[-1]
    assert [job.version for job in history.of(JobChanged) if job.at == marker.at] == [0]
    assert (history.of(Gap), history.of(Forgot)) == ((), ())


def test_nomads_archive_tells_the_index_that_it_holds():
    description, packed = b'{"Version": 1, "Index": 31, "Term": 2}', io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        member = tarfile.TarInfo("meta.json")
        member.size = len(description)
        archive.addfile(member, io.BytesIO(description))

    assert saved_index(ApiReply(200, packed.getvalue())) == 31
