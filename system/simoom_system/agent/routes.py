"""The agent's own HTTP API."""

import asyncio
import re
from contextlib import suppress

from msgspec import DecodeError, json

from simoom_system import wire
from simoom_system.agent.allocs import Allocs
from simoom_system.agent.clock import monotonic
from simoom_system.agent.reports import Reporter
from simoom_system.config import AgentConfig
from simoom_system.host.interface import HttpRequest, HttpResponse

_STATS_PATH = re.compile(r"/v1/client/allocation/([^/]+)/stats")
_RESTART_PATH = re.compile(r"/v1/client/allocation/([^/]+)/restart")
# An alloc that has just finished can be collected once the server has accepted the news.
_GC_PATIENCE_SECONDS = 3.0


class Routes:
    def __init__(
        self, config: AgentConfig, node_id: str, allocs: Allocs, reporter: Reporter
    ) -> None:
        self._config = config
        self._node_id = node_id
        self._allocs = allocs
        self._reporter = reporter

    async def handle(self, request: HttpRequest) -> HttpResponse:
        if request.method in ("PUT", "POST") and (match := _RESTART_PATH.fullmatch(request.path)):
            return self._restart(match[1], request.body)
        is_gc = request.path == "/v1/client/gc"
        if request.method not in (("GET", "PUT", "POST") if is_gc else ("GET",)):
            return _error(405, "Invalid method")
        if is_gc:
            return await self._collect()
        if request.path == "/v1/agent/health":
            return _ok({"client": {"ok": True, "message": "ok"}})
        if request.path == "/v1/agent/self":
            return self._describe()
        if match := _STATS_PATH.fullmatch(request.path):
            return self._stats(match[1])
        return _error(404, "Not found")

    async def _collect(self) -> HttpResponse:
        with suppress(TimeoutError):
            async with asyncio.timeout(_GC_PATIENCE_SECONDS):
                await self._reporter.flushed()
        self._allocs.collector.collect_all()
        return HttpResponse(200, b"")

    def _restart(self, alloc_id: str, body: bytes) -> HttpResponse:
        if alloc_id not in self._allocs.runners:
            return _error(404, "Unknown allocation")
        try:
            request = json.decode(body or b"{}", type=wire.RestartRequest)
        except (DecodeError, UnicodeDecodeError) as error:
            return _error(400, f"cannot read the request body: {error}")
        problem = self._allocs.restart(wire.Restart(f"direct-{monotonic()}", alloc_id, request))
        return _error(500, problem) if problem else _ok({})

    def _describe(self) -> HttpResponse:
        config = self._config
        client = {"node_id": self._node_id, "num_allocations": str(len(self._allocs.runners))}
        return _ok(
            {
                "config": {
                    "NodeName": config.name,
                    "Datacenter": config.datacenter,
                    "Defects": sorted(config.defects),
                },
                "member": {"Name": config.name},
                "stats": {"client": client},
            }
        )

    def _stats(self, alloc_id: str) -> HttpResponse:
        if alloc_id not in self._allocs.runners:
            return _error(404, "Unknown allocation")
        # Nothing is measured: the route says whether the agent holds the alloc.
        return _ok({"ResourceUsage": {"CpuStats": {}, "MemoryStats": {}}, "Tasks": {}})


def _ok(body: object) -> HttpResponse:
    return HttpResponse(200, json.encode(body), {"Content-Type": "application/json"})


def _error(status: int, message: str) -> HttpResponse:
    return HttpResponse(status, message.encode(), {"Content-Type": "text/plain; charset=utf-8"})
