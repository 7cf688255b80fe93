"""From a request to its route, with blocking queries and the event stream."""

import re
from collections.abc import Iterable
from functools import cache
from urllib.parse import unquote

from msgspec import json

from simoom_system.config import ServerConfig
from simoom_system.host.interface import HttpRequest, HttpResponse
from simoom_system.server.api.call import ApiError, Call
from simoom_system.server.api.reads import READS
from simoom_system.server.api.writes import DELETES, WRITES
from simoom_system.server.store import Store

_DEFAULT_WAIT_SECONDS = 300.0
_LONGEST_WAIT_SECONDS = 600.0
_UNIT_SECONDS = {"ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1, "m": 60, "h": 3600}
_DURATION_PART = re.compile(r"(\d+(?:\.\d+)?)(ns|us|ms|s|m|h)")
_CHANGES = {"PUT": WRITES, "POST": WRITES, "DELETE": DELETES}


class Router:
    def __init__(self, store: Store, config: ServerConfig) -> None:
        self._store = store
        self._config = config
        self._start_index = store.state.index

    async def handle(self, request: HttpRequest) -> HttpResponse:
        try:
            return await self._route(request)
        except ApiError as error:
            headers = {"Content-Type": "text/plain; charset=utf-8"}
            return HttpResponse(error.status, str(error).encode(), headers)

    async def _route(self, request: HttpRequest) -> HttpResponse:
        if request.method == "GET" and request.path == "/v1/event/stream":
            return self._stream(Call(self._store, self._config, request, ""))
        if request.method == "GET" and (found := _match(READS, request.path)):
            call = Call(self._store, self._config, request, found[1])
            read, topics = READS[found[0]]
            seen_index, wait_seconds = _number(call, "index"), _wait_seconds(call)
            if topics and self._index(topics) <= seen_index:
                await self._store.events.next_write(topics, wait_seconds)
            return _reply(read(call), self._index(topics))
        routes = _CHANGES.get(request.method, {})
        if found := _match(routes, request.path):
            answer = routes[found[0]](Call(self._store, self._config, request, found[1]))
            return _reply(answer, self._store.state.index)
        if _match((*READS, *WRITES), request.path):
            raise ApiError(405, "Invalid method")
        raise ApiError(404, f"the reference server has no route {request.path}")

    def _index(self, topics: tuple[str, ...]) -> int:
        return self._store.events.last_index(topics) or self._start_index

    def _stream(self, call: Call) -> HttpResponse:
        topics: dict[str, list[str]] = {}
        for wanted in call.request.query.get("topic") or ["*"]:
            topic, _, key = wanted.partition(":")
            topics.setdefault(topic, []).append(key or "*")
        from_index = _number(call, "index") or call.state.index + 1
        lines = self._store.events.stream(topics, from_index)
        return HttpResponse(200, lines, {"Content-Type": "application/json"})


@cache
def _pattern(route: str) -> re.Pattern[str]:
    return re.compile("/v1/" + route.replace(":id", "([^/]+)"))


def _match(routes: Iterable[str], path: str) -> tuple[str, str] | None:
    for route in routes:
        if match := _pattern(route).fullmatch(path):
            return route, unquote(match[1]) if match.groups() else ""
    return None


def _number(call: Call, name: str) -> int:
    text = call.parameter(name) or "0"
    if not re.fullmatch(r"[0-9]{1,20}", text):
        raise ApiError(400, f"Invalid {name}: {text!r}")
    return int(text)


def _wait_seconds(call: Call) -> float:
    text = call.parameter("wait")
    if _DURATION_PART.sub("", text):
        raise ApiError(400, f"Invalid wait time: {text!r}")
    parts = _DURATION_PART.findall(text)
    seconds = sum(float(number) * _UNIT_SECONDS[unit] for number, unit in parts)
    return min(seconds or _DEFAULT_WAIT_SECONDS, _LONGEST_WAIT_SECONDS)


def _reply(answer: object, index: int) -> HttpResponse:
    headers = {
        "Content-Type": "application/json",
        "X-Nomad-Index": str(index),
        "X-Nomad-LastContact": "0",
        "X-Nomad-KnownLeader": "true",
    }
    return HttpResponse(200, json.encode(answer), headers)
