"""From a request to its route, here or on the leader: blocking queries and the event stream."""

import asyncio
import re
from base64 import b64encode
from collections.abc import Iterable
from contextlib import suppress
from functools import cache, lru_cache
from hashlib import sha256
from urllib.parse import unquote

from msgspec import json

from simoom_system.host.interface import HttpRequest, HttpResponse
from simoom_system.server.api.call import LEADERSHIP_LOST, ApiError, Call, Download, parameter
from simoom_system.server.api.forwarding import Forwarder
from simoom_system.server.api.job_writes import DELETES
from simoom_system.server.api.reads import READS
from simoom_system.server.api.slow_writes import SLOW_WRITES
from simoom_system.server.api.writes import WRITES
from simoom_system.server.member import Member

_HOLD_SECONDS = 5.0  # For which a call waits for a leader, as in Nomad.
_RETRY_SECONDS = 0.25
_DEFAULT_WAIT_SECONDS = 300.0
_LONGEST_WAIT_SECONDS = 600.0
_UNIT_SECONDS = {"ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1, "m": 60, "h": 3600}
_DURATION_PART = re.compile(r"(\d+(?:\.\d+)?)(ns|us|ms|s|m|h)")
_ID = r"([^/]+(?:/(?:periodic|dispatch)-[^/]+)*)"  # The slash of a child need not be escaped.
_encode = json.Encoder().encode
_READ_ROUTES = tuple(READS)
_CHANGES = {"PUT": WRITES, "POST": WRITES, "DELETE": DELETES}


class Router:
    def __init__(self, member: Member, forwarder: Forwarder) -> None:
        self._member = member
        self._events = member.replica.events
        self._forwarder = forwarder

    async def handle(self, request: HttpRequest) -> HttpResponse:
        try:
            if request.method == "GET" and request.path == "/v1/event/stream":
                return self._stream(request)
            if request.method == "GET" and self._answers_by_itself(request):
                route, object_id = await self._await_change(request)
                read, topics = READS[route]
                if self._member.term:
                    self._member.term.store.follow_wall_clock()
                answer = read(Call(self._member, self._member.committed_state, request, object_id))
                return self._reply(answer, self._index(topics))
            return await self._send_to_leader(request)
        except ApiError as error:
            return _refusal(error)

    async def handle_as_leader(self, request: HttpRequest) -> HttpResponse | None:
        """Returns the reply, or None if nothing was done because this server does not lead."""
        try:
            if request.method == "GET":
                route, object_id = await self._await_change(request)
                handler, topics = READS[route]
            elif request.method in ("PUT", "POST") and (
                slow_write := _match(SLOW_WRITES, request.path)
            ):
                return await self._run_slow_write(request, *slow_write)
            else:
                routes = _CHANGES.get(request.method, {})
                route, object_id = _find(routes, request.path)
                handler, topics = routes[route], None
        except ApiError as error:
            return _refusal(error)
        if self._member.term is None:
            return None
        store = self._member.term.store
        store.follow_wall_clock()
        before = store.state.index
        try:
            answer = handler(Call(self._member, store.state, request, object_id))
        except ApiError as error:
            return _refusal(error) if await store.committed(before) else None
        index = store.state.index
        if await store.committed(index):
            return self._reply(answer, index if topics is None else min(index, self._index(topics)))
        if index == before:
            return None
        return _refusal(ApiError(500, LEADERSHIP_LOST))

    async def _run_slow_write(
        self, request: HttpRequest, route: str, object_id: str
    ) -> HttpResponse | None:
        member = self._member
        if member.term is None:
            return None
        member.term.store.follow_wall_clock()
        answer = await SLOW_WRITES[route](Call(member, member.term.store.state, request, object_id))
        return self._reply(answer, member.index)

    def _answers_by_itself(self, request: HttpRequest) -> bool:
        return (
            len(self._member.config.servers) == 1
            or request.path.startswith(("/v1/status/", "/v1/agent/"))
            or ("stale" in request.query and parameter(request, "stale") != "false")
        )

    async def _send_to_leader(self, request: HttpRequest) -> HttpResponse:
        member, loop = self._member, asyncio.get_running_loop()
        give_up_at = None
        while True:
            response = None
            if member.term:
                response = await self.handle_as_leader(request)
            elif member.leader:
                wait = _wait_seconds(request) if _number(request, "index") else 0.0
                response = await self._forwarder.forward(request, member.leader, wait)
            if response:
                return response
            give_up_at = give_up_at or loop.time() + _HOLD_SECONDS
            if loop.time() >= give_up_at:
                raise ApiError(500, "No cluster leader")
            with suppress(TimeoutError):
                async with asyncio.timeout(_RETRY_SECONDS):
                    await member.next_leader()

    async def _await_change(self, request: HttpRequest) -> tuple[str, str]:
        """Returns the route of a read and its ID, once a blocking query has its answer."""
        route, object_id = _find(_READ_ROUTES, request.path)
        if request.query:
            topics = READS[route][1]
            seen_index, wait_seconds = _number(request, "index"), _wait_seconds(request)
            if topics and self._index(topics) <= seen_index:
                await self._events.next_write(topics, wait_seconds)
        return route, object_id

    def _index(self, topics: tuple[str, ...]) -> int:
        return self._events.last_index(topics) or self._member.replica.start_index

    def _stream(self, request: HttpRequest) -> HttpResponse:
        topics: dict[str, list[str]] = {}
        for wanted in request.query.get("topic") or ["*"]:
            topic, _, key = wanted.partition(":")
            topics.setdefault(topic, []).append(key or "*")
        lines = self._events.stream(topics, _number(request, "index") or self._member.index + 1)
        return HttpResponse(200, lines, {"Content-Type": "application/json"})

    def _reply(self, answer: object, index: int) -> HttpResponse:
        headers = {
            "Content-Type": "application/json",
            "X-Nomad-Index": str(index),
            "X-Nomad-LastContact": "0",
            "X-Nomad-KnownLeader": "true" if self._member.leader else "false",
        }
        if isinstance(answer, Download):
            digest = f"sha-256={b64encode(sha256(answer.gzipped).digest()).decode()}"
            headers |= {"Content-Type": "application/x-gzip", "Digest": digest}
            headers["X-Nomad-Index"] = str(answer.index)
            return HttpResponse(200, answer.gzipped, headers)
        return HttpResponse(200, _encode(answer), headers)


def _refusal(error: ApiError) -> HttpResponse:
    headers = {"Content-Type": "text/plain; charset=utf-8"}
    return HttpResponse(error.status, str(error).encode(), headers)


def _find(routes: Iterable[str], path: str) -> tuple[str, str]:
    if found := _match(routes, path):
        return found
    if _match((*READS, *WRITES, *SLOW_WRITES), path):
        raise ApiError(405, "Invalid method")
    raise ApiError(404, f"the reference server has no route {path}")


@cache
def _pattern(route: str) -> re.Pattern[str]:
    return re.compile("/v1/" + route.replace(":id", _ID))


def _match(routes: Iterable[str], path: str) -> tuple[str, str] | None:
    return _first_match(tuple(routes), path)


@lru_cache(maxsize=1024)
def _first_match(routes: tuple[str, ...], path: str) -> tuple[str, str] | None:
    for route in routes:
        if match := _pattern(route).fullmatch(path):
            return route, unquote(match[1]) if match.groups() else ""
    return None


def _number(request: HttpRequest, name: str) -> int:
    text = parameter(request, name) or "0"
    if not re.fullmatch(r"[0-9]{1,20}", text):
        raise ApiError(400, f"Invalid {name}: {text!r}")
    return int(text)


def _wait_seconds(request: HttpRequest) -> float:
    text = parameter(request, "wait")
    if _DURATION_PART.sub("", text):
        raise ApiError(400, f"Invalid wait time: {text!r}")
    parts = _DURATION_PART.findall(text)
    seconds = sum(float(number) * _UNIT_SECONDS[unit] for number, unit in parts)
    return min(seconds or _DEFAULT_WAIT_SECONDS, _LONGEST_WAIT_SECONDS)
