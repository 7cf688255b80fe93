"""Serves a plain handler function over HTTP."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator, Callable
from contextlib import suppress

from aiohttp import web

from simoom_system.host.interface import HttpHandler, HttpRequest

_MAX_BODY_BYTES = 16 * 1024 * 1024


def http_protocol(handler: HttpHandler) -> Callable[[], asyncio.Protocol]:
    async def handle(request: web.BaseRequest) -> web.StreamResponse:
        query = {key: request.query.getall(key) for key in request.query}
        body = await request.clone(client_max_size=_MAX_BODY_BYTES).read()
        try:
            reply = await handler(
                HttpRequest(request.method, request.rel_url.raw_path, query, body)
            )
        except Exception as error:
            _crash(error)
            raise
        if isinstance(reply.body, bytes):
            return web.Response(status=reply.status, body=reply.body, headers=reply.headers)
        response = web.StreamResponse(status=reply.status, headers=reply.headers)
        with suppress(ConnectionError):
            await _stream(request, response, reply.body)
        return response

    # A caller that hangs up ends its blocking query or its stream.
    return web.Server(handle, handler_cancellation=True, access_log=None)


async def _stream(
    request: web.BaseRequest, response: web.StreamResponse, lines: AsyncIterator[bytes]
) -> None:
    try:
        await response.prepare(request)
        async for line in lines:
            await response.write(line)
    finally:
        if isinstance(lines, AsyncGenerator):
            await lines.aclose()


def _crash(error: Exception) -> None:
    """aiohttp would answer 500 and carry on, which hides a bug that a simulation shows."""
    asyncio.get_running_loop().call_exception_handler({"message": "crashed", "exception": error})
