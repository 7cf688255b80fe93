"""A node's HTTP API, through the gateway."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import asynccontextmanager, closing, contextmanager
from http import HTTPStatus
from urllib.parse import quote, urlencode

import aiohttp
from yarl import URL

from simoom.targets.interface import ApiReply, NotSent, Query

LONGEST_LINE_BYTES = 256 * 1024 * 1024


def new_session() -> aiohttp.ClientSession:
    return aiohttp.ClientSession(
        # A kept connection may be to an earlier life of the agent.
        connector=aiohttp.TCPConnector(force_close=True, limit=0),
        timeout=aiohttp.ClientTimeout(),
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
            # A redirect could lead out of the cluster.
            asked = self._session.request(method, url, data=body or None, allow_redirects=False)
            async with asked as response:
                index = int(response.headers.get("X-Nomad-Index", 0))
                return ApiReply(response.status, await response.read(), index)

    @asynccontextmanager
    async def stream(self, path: str, query: Query) -> AsyncIterator[AsyncIterator[bytes]]:
        """Spoken by hand, because Nomad 1.11.2 answers as `HTTP/0.0`, which aiohttp refuses.

        A reply to HTTP/1.0 is never chunked, so all that follows its headers is lines.
        """
        url = await self._url(path, query)
        reader, writer = await asyncio.open_connection(url.host, url.port, limit=LONGEST_LINE_BYTES)
        with closing(writer):
            writer.write(f"GET {url.raw_path_qs} HTTP/1.0\r\nHost: {url.host}\r\n\r\n".encode())
            yield self._lines(reader)

    async def _lines(self, reader: asyncio.StreamReader) -> AsyncIterator[bytes]:
        try:
            headers = await reader.readuntil(b"\r\n\r\n")
        except asyncio.IncompleteReadError:
            raise ConnectionError(f"the connection to {self._node} broke") from None
        if (status := int(headers.split()[1])) != HTTPStatus.OK:
            words = (await reader.read()).decode(errors="replace").strip()
            raise ConnectionError(f"{self._node} answered {status}: {words}")
        async for line in reader:
            if not line.endswith(b"\n"):
                raise ConnectionError(f"the connection to {self._node} broke within a line")
            yield line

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
