"""Everything that a snapshot asks a cluster, still unmasked and only in memory."""

import asyncio
import re
from collections.abc import Coroutine, Iterable
from dataclasses import dataclass
from http import HTTPStatus
from typing import Any, TypeVar
from urllib.parse import quote

from simoom.errors import HarnessError
from simoom.jobspec import ApiJob
from simoom.losses.wording import job_label
from simoom.snapshot.access import EVERY_NAMESPACE, NODES, OPERATOR, require_every_namespace
from simoom.snapshot.connection import Connection
from simoom.snapshot.payloads import (
    Listed,
    ListedAlloc,
    ListedJob,
    Members,
    Node,
    Scheduler,
    SchedulerReply,
)
from simoom.snapshot.reader import Reader, reader_for

T = TypeVar("T")

_LEGACY_KEYS = ("MaxClientDisconnect", "StopAfterClientDisconnect", "PreventRescheduleOnLost")
_GONE = "was listed but then not found, and is left out with its allocs"


@dataclass(frozen=True, kw_only=True)
class LiveCluster:
    servers: int
    scheduler: Scheduler
    nodes: list[Node]
    jobs: list[ApiJob]  # Neither stopped nor dead.
    allocs: list[ListedAlloc]  # Live.
    version: str | None  # The servers' newest, if the meaning of a job depends on it.
    remarks: list[str]


async def read_live_cluster(connection: Connection) -> LiveCluster:
    async with reader_for(connection) as reader:
        doubt = await require_every_namespace(reader)
        listed_nodes = await reader.get_all("/v1/nodes", list[Listed], NODES)
        settings = await reader.get(
            "/v1/operator/scheduler/configuration", SchedulerReply, OPERATOR
        )
        peers = await reader.get("/v1/status/peers", list[str], NODES)
        listed_jobs = await reader.get_all(
            "/v1/jobs", list[ListedJob], EVERY_NAMESPACE, namespace="*"
        )
        listed_allocs = await reader.get_all(
            "/v1/allocations",
            list[ListedAlloc],
            EVERY_NAMESPACE,
            namespace="*",
            task_states="false",
        )
        allocs = list({alloc.id: alloc for alloc in listed_allocs if alloc.is_live}.values())
        # The cluster goes on meanwhile, so an alloc may name what was too new for its list.
        node_ids = {node.id for node in listed_nodes} | {alloc.node_id for alloc in allocs}
        job_ids = {(job.namespace, job.id) for job in listed_jobs if job.status != "dead"}
        job_ids |= {(alloc.namespace, alloc.job_id) for alloc in allocs}
        nodes = await _found(_node(reader, node_id) for node_id in sorted(node_ids))
        found = await _found(_job(reader, *job_id) for job_id in sorted(job_ids))
        jobs = [job for job in found if not job.get("Stop")]
        gone = sorted(job_ids - {(job["Namespace"], job["ID"]) for job in found})
        remarks = [doubt] if doubt else []
        remarks += (f"The job {job_label(*each)} {_GONE}" for each in gone)
        groups = (group for job in jobs for group in job["TaskGroups"])
        is_legacy = any(group.get(key) for group in groups for key in _LEGACY_KEYS)
        return LiveCluster(
            servers=len(peers),
            scheduler=settings.scheduler_config,
            nodes=nodes,
            jobs=jobs,
            allocs=allocs,
            version=await _version(reader) if is_legacy else None,
            remarks=remarks,
        )


async def _found(requests: Iterable[Coroutine[Any, Any, T | None]]) -> list[T]:
    try:
        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(request) for request in requests]
    except ExceptionGroup as failures:
        raise failures.exceptions[0] from None
    return [found for task in tasks if (found := task.result()) is not None]


async def _node(reader: Reader, node_id: str) -> Node | None:
    reply = await reader.ask(f"/v1/node/{quote(node_id, safe='')}")
    if reply.status == HTTPStatus.NOT_FOUND and b"node not found" in reply.body:
        return None
    return reader.decoded(reply, Node, NODES)


async def _job(reader: Reader, namespace: str, job_id: str) -> ApiJob | None:
    reply = await reader.ask(f"/v1/job/{quote(job_id, safe='')}", {"namespace": namespace})
    if reply.status == HTTPStatus.NOT_FOUND and b"job not found" in reply.body:
        return None
    needs = f'read-job in the namespace "{namespace}", as {EVERY_NAMESPACE} gives it'
    job = reader.decoded(reply, dict[str, Any], needs)
    if job.get("ID") != job_id or not isinstance(job.get("TaskGroups"), list):
        raise HarnessError(f"the answer to GET {reply.path} is not the job {job_id!r}")
    return job | {"Namespace": namespace}


async def _version(reader: Reader) -> str | None:
    found = await reader.get("/v1/agent/members", Members, NODES)
    region = reader.connection.region or found.server_region
    builds = (
        each.tags.get("build", "") for each in found.members if each.tags.get("region") == region
    )
    versions = [match[0] for build in builds if (match := re.match(r"\d+\.\d+\.\d+", build))]
    return max(versions, key=lambda version: [*map(int, version.split("."))], default=None)
