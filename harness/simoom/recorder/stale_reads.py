"""Stale reads: what each of several servers answers by itself, without asking the leader."""

import asyncio
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from simoom.history.records.base import server_name
from simoom.recorder import payloads
from simoom.recorder.client import Refused, route, send
from simoom.recorder.decoding import Unreadable, decode
from simoom.targets.interface import Api, Target

# It has nobody to wait for, so only a frozen or starved server takes this long.
OWN_ANSWER_WITHIN_SECONDS = 5.0

_NO_ANSWER = (ConnectionError, Refused, Unreadable, TimeoutError)
# Server N is known to the others by its name on `sim`, and as 127.0.1.N in containers.
_ADDRESS = re.compile(r"(?:server-|127\.0\.1\.)(\d+)(?::\d+)?")


class Holdings(NamedTuple):
    leader: str | None
    jobs: dict[str, str]
    nodes: dict[str, str]
    allocs: dict[str, str]


async def holdings_of(api: Api) -> Holdings | None:
    """Returns what the server holds, or None if it does not answer in time."""
    try:
        async with asyncio.timeout(OWN_ANSWER_WITHIN_SECONDS):
            lists = [await _statuses(api, name) for name in ("jobs", "nodes", "allocations")]
            return Holdings(await _leader_known_to(api), *lists)
    except _NO_ANSWER:
        return None


async def is_with_majority(target: Target, server: str, servers: Sequence[str]) -> bool:
    """Whether most servers name the same leader as this one. A deposed leader names itself."""

    async def leader_known_to(name: str) -> str | None:
        try:
            async with asyncio.timeout(OWN_ANSWER_WITHIN_SECONDS):
                return await _leader_known_to(target.api(name))
        except _NO_ANSWER:
            return None

    leader = await leader_known_to(server)
    if leader is None:
        return False
    asking = [asyncio.create_task(leader_known_to(name)) for name in servers if name != server]
    lacking = len(servers) // 2
    try:
        for answer in asyncio.as_completed(asking):
            lacking -= await answer == leader
            if not lacking:
                return True
        return False
    finally:
        for task in asking:
            task.cancel()


async def _leader_known_to(api: Api) -> str | None:
    address: str = await _stale(api, route("status", "leader"), str)
    known = _ADDRESS.fullmatch(address)
    return server_name(int(known[1])) if known else address or None


async def _statuses(api: Api, name: str) -> dict[str, str]:
    stubs = await _stale(api, route(name), payloads.StatusStubs)
    return {s.ID: f"{s.ClientStatus or s.Status}@{s.ModifyIndex}" for s in stubs or ()}


async def _stale(api: Api, path: str, shape: Any) -> Any:
    return decode(await send(api, "GET", path, query={"stale": ["true"]}), shape)
