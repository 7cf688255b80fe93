"""A node's HTTP API, through the gateway."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager
from typing import Any
from urllib.parse import quote, urlencode

import aiohttp
from yarl import URL

from simoom.targets.interface import ApiReply, NotSent, Query


def new_session() -> aiohttp.ClientSession:
    tracing = aiohttp.TraceConfig()
    tracing.on_request_headers_sent.append(_tell_sender)
    return aiohttp.ClientSession(
        # A kept connection may be to an earlier life of the agent.
        connector=aiohttp.TCPConnector(force_close=True, limit=0),
        timeout=aiohttp.ClientTimeout(),
        skip_auto_headers=["Accept-Encoding"],  # Compression would hold a stream's lines back.
        trace_configs=[tracing],
        middlewares=[_send_once],
    )


class NodeApi:
    def __init__(
        self,
        node: str,
        session: aiohttp.ClientSession,
        port: int,
        is_serving: Callable[[], Awaitable[bool]],
    ) -> None:
        self._node = node
        self._session = session
        self._is_serving = is_serving
        self.address = f"http://127.0.0.1:{port}"

    async def request(
        self, method: str, path: str, query: Query | None = None, body: bytes = b""
    ) -> ApiReply:
        url = await self._url(path, query)
        with self._as_connection_errors():
            async with self._session.request(method, url, data=body or None) as response:
                index = int(response.headers.get("X-Nomad-Index", 0))
                return ApiReply(response.status, await response.read(), index)

    @asynccontextmanager
    async def stream(self, path: str, query: Query) -> AsyncIterator[AsyncIterator[bytes]]:
        url = await self._url(path, query)
        sent: asyncio.Future[None] = asyncio.get_running_loop().create_future()

        async def get() -> aiohttp.ClientResponse:
            with self._as_connection_errors():
                return await self._session.get(url, trace_request_ctx={"sent": sent})

        # Nomad sends no headers until it has an event to send.
        response = asyncio.create_task(get())
        try:
            either: list[asyncio.Future[Any]] = [sent, response]
            await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
            if not sent.done():
                await response
            yield self._lines(response)
        finally:
            if not response.cancel() and not response.cancelled() and not response.exception():
                response.result().close()

    async def _lines(self, pending: Awaitable[aiohttp.ClientResponse]) -> AsyncIterator[bytes]:
        response = await pending
        with self._as_connection_errors():
            if not response.ok:
                words = (await response.read()).decode(errors="replace").strip()
                raise ConnectionError(f"{self._node} answered {response.status}: {words}")
            unread = bytearray()  # A line may be longer than aiohttp's own reader allows.
            async for chunk in response.content.iter_any():
                unread += chunk
                if b"\n" in chunk:
                    *lines, unread = unread.split(b"\n")
                    for line in lines:
                        yield bytes(line) + b"\n"

    async def _url(self, path: str, query: Query | None) -> URL:
        # The gateway accepts every connection, so a refusal would look like a lost reply.
        if not await self._is_serving():
            raise NotSent(f"nothing listens on the API port of {self._node}")
        arguments = urlencode(query or {}, doseq=True, quote_via=quote)
        return URL(f"{self.address}{path}?{arguments}".removesuffix("?"), encoded=True)

    @contextmanager
    def _as_connection_errors(self) -> Iterator[None]:
        try:
            yield
        except aiohttp.ClientConnectorError as error:
            raise NotSent(f"the gateway to {self._node} cannot be reached") from error
        except aiohttp.ClientError as error:
            raise ConnectionError(f"the connection to {self._node} broke: {error}") from error


async def _tell_sender(_: aiohttp.ClientSession, context: Any, __: object) -> None:
    if context.trace_request_ctx and not context.trace_request_ctx["sent"].done():
        context.trace_request_ctx["sent"].set_result(None)


async def _send_once(
    request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
) -> aiohttp.ClientResponse:
    """aiohttp sends a PUT again after these errors, but a scheduler's PUTs are not idempotent."""
    try:
        return await send(request)
    except aiohttp.ClientConnectorError:
        raise
    except (aiohttp.ServerDisconnectedError, aiohttp.ClientOSError) as error:
        raise aiohttp.ClientConnectionError(str(error)) from error
