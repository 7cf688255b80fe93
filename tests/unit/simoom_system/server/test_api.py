import asyncio
import json

import pytest

from support.bench import api_job
from support.reference_cluster import ReferenceCluster


@pytest.fixture
def cluster():
    with ReferenceCluster(clients=1) as cluster:
        yield cluster


def read_stream(cluster, seconds, **query):
    lines = []

    async def read():
        with pytest.raises(TimeoutError):
            async with asyncio.timeout(seconds):
                async with cluster.target.api("server-1").stream("/v1/event/stream", query) as body:
                    async for line in body:
                        lines.append(json.loads(line))

    cluster.run(read())
    return lines


def test_only_a_changed_submission_is_a_new_version(cluster):
    versions = []
    for count in (1, 1, 2):
        cluster.submit(Count=count)
        versions.append(cluster.get("job/web")["Version"])
    assert versions == [0, 0, 1]


@pytest.mark.parametrize(
    ("method", "path", "body", "status", "message"),
    [
        ("PUT", "jobs", {"Job": api_job(Count=-1)}, 400, "count cannot be negative"),
        ("PUT", "jobs", {"Job": api_job("batch")}, 400, "cannot update job from type"),
        ("PUT", "jobs", [], 400, "cannot read the request body"),
        ("GET", "job/other", None, 404, "job not found"),
        ("PUT", "allocation/none/stop", None, 404, "alloc not found"),
        ("DELETE", "nodes", None, 405, "Invalid method"),
        ("GET", "client/gc", None, 501, "ask the node's own agent"),
        ("GET", "volumes", None, 404, "no route"),
    ],
)
def test_a_refusal_is_plain_text_and_changes_nothing(cluster, method, path, body, status, message):
    cluster.start()
    index = cluster.call("GET", "evaluations").index
    reply = cluster.call(method, path, body)
    assert (reply.status, message in reply.body.decode()) == (status, True)
    assert cluster.call("GET", "evaluations").index == index


def test_an_id_may_hold_a_slash_and_be_found_by_its_prefix(cluster):
    cluster.submit(job={"ID": "team/web"})
    cluster.submit(job={"ID": "other"})
    assert cluster.get("job/team%2Fweb")["ID"] == "team/web"
    assert [job["ID"] for job in cluster.get("jobs", prefix="te")] == ["team/web"]


def test_a_blocking_query_returns_at_a_change_or_when_its_wait_ends(cluster):
    cluster.submit("batch", script='{"runs_for": 20}')
    cluster.sleep(1)
    index, began = cluster.call("GET", "allocations").index, cluster.now()
    assert cluster.call("GET", "allocations", index=index, wait="5s").index == index
    assert cluster.now() - began == pytest.approx(5, abs=0.1)
    assert cluster.call("GET", "allocations", index=index, wait="1m").index > index
    assert cluster.now() - began == pytest.approx(19.3, abs=0.5)
    assert cluster.call("GET", "allocations", index=index, wait="soon").status == 400


def test_the_stream_replays_from_an_index_and_keeps_to_its_topics(cluster):
    cluster.submit(job={"ID": "earlier"})
    index = cluster.submit()["JobModifyIndex"]
    cluster.sleep(1)
    cluster.succeed("DELETE", "job/web", purge="true")
    *lines, keepalive = read_stream(cluster, 31, topic=["Job:web", "Node"], index=[str(index)])
    events = [event for line in lines for event in line["Events"]]
    assert (lines[0]["Index"], keepalive) == (index, {})
    assert [(event["Type"], event["Payload"]["Job"]["Status"]) for event in events] == [
        ("JobRegistered", "pending"),
        ("JobRegistered", "running"),
        ("JobDeregistered", "running"),
    ]


def test_the_stream_shows_each_change_of_an_alloc_without_its_job(cluster):
    cluster.submit("batch", script='{"runs_for": 2}')
    lines = read_stream(cluster, 5, topic=["*"], index=["1"])
    payloads = [event["Payload"] for line in lines for event in line["Events"]]
    allocs = [payload["Allocation"] for payload in payloads if "Allocation" in payload]
    assert list({alloc["ClientStatus"]: None for alloc in allocs}) == [
        "pending",
        "running",
        "complete",
    ]
    assert {alloc["Job"] for alloc in allocs} == {None}
