"""The harness's way to a simulated machine's HTTP API. It takes no time."""

import asyncio
from collections import deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing
from http import HTTPStatus

from simoom.targets.interface import ApiReply, NotSent, Query
from simoom.targets.sim.loop import NEVER_HELD
from simoom.targets.sim.machine import SimMachine
from simoom_system.host.interface import HttpHandler, HttpRequest, HttpResponse


class SimApi:
    def __init__(self, machine: SimMachine) -> None:
        self._machine = machine

    async def request(
        self, method: str, path: str, query: Query | None = None, body: bytes = b""
    ) -> ApiReply:
        exchange = _Exchange(self._machine, HttpRequest(method, path, query or {}, body))
        try:
            return await exchange.reply()
        finally:
            exchange.close()

    @asynccontextmanager
    async def stream(self, path: str, query: Query) -> AsyncIterator[AsyncIterator[bytes]]:
        with closing(_Exchange(self._machine, HttpRequest("GET", path, query))) as exchange:
            yield exchange


class _Exchange:
    """One request, and its reply on the way to the harness's loop. Iterating gives its lines."""

    def __init__(self, machine: SimMachine, request: HttpRequest) -> None:
        host = machine.host
        if host is None or host.network.http_handler is None:
            raise NotSent(f"nothing listens on {machine.name}")
        self._machine = machine
        self._host = host
        self._response: HttpResponse | None = None
        self._is_complete = self._is_broken = self._is_abandoned = False
        self._lines: deque[bytes] = deque()
        self._reader: asyncio.Future[None] | None = None
        self._serving = host.loop.spawn(self._serve(host.network.http_handler, request))
        host.on_end[self._break_off] = None

    async def reply(self) -> ApiReply:
        while not self._is_complete:
            await self._next_change()
        response = self._response
        assert response is not None
        body = response.body if isinstance(response.body, bytes) else b"".join(self._lines)
        return ApiReply(response.status, body, int(response.headers.get("X-Nomad-Index", 0)))

    def close(self) -> None:
        """A request that was sent takes effect even if nobody waits for it; a stream ends."""
        del self._host.on_end[self._break_off]
        self._is_abandoned = True
        if self._response is not None and not self._is_complete:
            self._host.loop.call_soon(self._serving.cancel)

    def __aiter__(self) -> "_Exchange":
        return self

    async def __anext__(self) -> bytes:
        while not self._lines:
            if self._is_complete:
                assert self._response is not None
                if (status := self._response.status) != HTTPStatus.OK:
                    name, body = self._machine.name, self._response.body
                    raise ConnectionError(f"{name} answered {status}: {body!r}")
                raise StopAsyncIteration
            await self._next_change()
        return self._lines.popleft()

    async def _serve(self, handler: HttpHandler, request: HttpRequest) -> None:
        self._response = response = await handler(request)
        if not isinstance(response.body, bytes) and not self._is_abandoned:
            NEVER_HELD.set(True)
            async for chunk in response.body:
                if not self._is_broken:
                    is_one_line = chunk.find(b"\n") == len(chunk) - 1  # Far quicker to tell.
                    self._lines += [chunk] if is_one_line else chunk.splitlines(keepends=True)
                    self._wake_reader()
        self._is_complete = not self._is_broken
        self._wake_reader()

    def _break_off(self) -> None:
        self._is_broken = True
        self._wake_reader()

    def _next_change(self) -> asyncio.Future[None]:
        if self._is_broken:
            raise ConnectionResetError(f"the process on {self._machine.name} ended while answering")
        self._reader = self._machine.world.loop.create_future()
        return self._reader

    def _wake_reader(self) -> None:
        if self._reader is not None and not self._reader.done():
            self._reader.set_result(None)
