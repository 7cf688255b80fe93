"""The real network: messages as length-prefixed frames over TCP, and the HTTP port."""

import asyncio
from collections.abc import Callable
from typing import NamedTuple

from simoom_system.host.interface import Connection, HttpHandler, Receiver

_PREFIX_BYTES = 4
# Far above any real message. A link that loses bytes leaves nonsense where a length should be.
MAX_MESSAGE_BYTES = 64 * 1024 * 1024


class Address(NamedTuple):
    host: str
    port: int


class _FramedConnection(asyncio.Protocol):
    def __init__(self, accept: Callable[[Connection], Receiver]) -> None:
        self._accept = accept
        self._buffer = bytearray()
        self._receiver: Receiver | None = None

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        assert isinstance(transport, asyncio.Transport)
        self._transport = transport
        self._receiver = self._accept(self)

    def data_received(self, data: bytes) -> None:
        self._buffer += data
        while self._receiver is not None and len(self._buffer) >= _PREFIX_BYTES:
            length = int.from_bytes(self._buffer[:_PREFIX_BYTES])
            if length > MAX_MESSAGE_BYTES:
                self._transport.abort()
                return
            end = _PREFIX_BYTES + length
            if len(self._buffer) < end:
                return
            message = bytes(self._buffer[_PREFIX_BYTES:end])
            del self._buffer[:end]
            self._receiver.received(message)

    def connection_lost(self, exc: Exception | None) -> None:
        receiver, self._receiver = self._receiver, None
        if receiver is not None:
            receiver.closed()

    def send(self, message: bytes) -> None:
        if not self._transport.is_closing():
            self._transport.write(len(message).to_bytes(_PREFIX_BYTES) + message)

    def close(self) -> None:
        self._receiver = None
        self._transport.close()


class TcpNetwork:
    def __init__(self, *, http: Address, listen: Address, server: Address) -> None:
        self._http = http
        self._listen = listen
        self._server = server
        self._listeners: list[asyncio.Server] = []

    async def connect(self, receiver: Receiver, server: str) -> Connection:
        """A real machine has one server, whatever it is called."""
        connection = _FramedConnection(lambda _: receiver)
        try:
            await asyncio.get_running_loop().create_connection(lambda: connection, *self._server)
        except OSError as error:
            raise ConnectionError(str(error)) from error
        return connection

    async def listen(self, accept: Callable[[Connection], Receiver]) -> None:
        await self._serve(lambda: _FramedConnection(accept), self._listen)

    async def serve_http(self, handler: HttpHandler) -> None:
        # aiohttp is slow to load, and an agent restores its tasks before it needs it.
        from simoom_system.host.http import http_protocol

        await self._serve(http_protocol(handler), self._http)

    async def _serve(self, protocol: Callable[[], asyncio.Protocol], address: Address) -> None:
        self._listeners.append(await asyncio.get_running_loop().create_server(protocol, *address))

    def stop_listening(self) -> None:
        for listener in self._listeners:
            listener.close()
