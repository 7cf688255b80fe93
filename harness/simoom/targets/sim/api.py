"""The harness's way to a simulated machine's HTTP API. It takes no time."""

import asyncio
from collections import deque
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from http import HTTPStatus

from simoom.targets.interface import ApiReply, NotSent, Query
from simoom.targets.sim.loop import NEVER_HELD, Loop
from simoom.targets.sim.machine import SimMachine
from simoom_system.host.interface import HttpHandler, HttpRequest, HttpResponse


class SimApi:
    def __init__(self, machine: SimMachine) -> None:
        self._machine = machine

    async def request(
        self, method: str, path: str, query: Query | None = None, body: bytes = b""
    ) -> ApiReply:
        with self._send(HttpRequest(method, path, query or {}, body)) as exchange:
            chunks = []
            while (chunk := await exchange.next_chunk()) is not None:
                chunks.append(chunk)
        assert exchange.response is not None
        index = int(exchange.response.headers.get("X-Nomad-Index", 0))
        return ApiReply(exchange.response.status, b"".join(chunks), index)

    @asynccontextmanager
    async def stream(self, path: str, query: Query) -> AsyncIterator[AsyncIterator[bytes]]:
        with self._send(HttpRequest("GET", path, query)) as exchange:
            yield exchange

    @contextmanager
    def _send(self, request: HttpRequest) -> Iterator["_Exchange"]:
        life = self._machine.life
        if life is None or life.network.http_handler is None:
            raise NotSent(f"nothing listens on {self._machine.name}")
        exchange = _Exchange(self._machine.name, self._machine.world.loop)
        serving = life.spawn(exchange.serve(life.network.http_handler, request))
        life.on_end[exchange.break_off] = None
        try:
            yield exchange
        finally:
            del life.on_end[exchange.break_off]
            # A request that was sent takes effect even if nobody waits for it; a stream ends.
            exchange.abandoned = True
            if exchange.response is not None and not exchange.complete:
                life.loop.call_soon(serving.cancel)


class _Exchange:
    """A reply on its way from a process's loop to the harness's. Iterating gives its lines."""

    def __init__(self, machine: str, harness: Loop) -> None:
        self.response: HttpResponse | None = None
        self.complete = False
        self.abandoned = False
        self._machine = machine
        self._harness = harness
        self._broken = False
        self._chunks: deque[bytes] = deque()
        self._lines: deque[bytes] = deque()
        self._reader: asyncio.Future[None] | None = None

    async def serve(self, handler: HttpHandler, request: HttpRequest) -> None:
        self.response = response = await handler(request)
        if isinstance(response.body, bytes):
            self._add(response.body)
        elif not self.abandoned:
            NEVER_HELD.set(True)
            async for chunk in response.body:
                self._add(chunk)
        self.complete = not self._broken
        self._wake_reader()

    def break_off(self) -> None:
        self._broken = True
        self._wake_reader()

    async def next_chunk(self) -> bytes | None:
        while not self._chunks:
            if self.complete:
                return None
            if self._broken:
                raise ConnectionResetError(f"the process on {self._machine} ended while answering")
            self._reader = self._harness.create_future()
            await self._reader
        return self._chunks.popleft()

    def __aiter__(self) -> "_Exchange":
        return self

    async def __anext__(self) -> bytes:
        while not self._lines:
            chunk = await self.next_chunk()
            if self.response is not None and self.response.status != HTTPStatus.OK:
                raise ConnectionError(f"{self._machine} answered {self.response.status}: {chunk!r}")
            if chunk is None:
                raise StopAsyncIteration
            self._lines.extend(chunk.splitlines(keepends=True))
        return self._lines.popleft()

    def _add(self, chunk: bytes) -> None:
        if not self._broken:
            self._chunks.append(chunk)
            self._wake_reader()

    def _wake_reader(self) -> None:
        if self._reader is not None and not self._reader.done():
            self._reader.set_result(None)
