"""A follower's way to put an API call to the leader: one connection for each."""

import asyncio

from msgspec import DecodeError

from simoom_system import wire
from simoom_system.host.interface import Host, HttpRequest, HttpResponse
from simoom_system.server.api.call import ApiError
from simoom_system.server.member import Member

_SILENCE_SECONDS = 30.0


class _Outcome:
    """The leader's reply, or None if it will not come."""

    def __init__(self) -> None:
        self.reply: asyncio.Future[wire.Reply | None] = asyncio.get_running_loop().create_future()

    def received(self, message: bytes) -> None:
        try:
            self._settle(wire.decode_answer(message).reply)
        except DecodeError:
            self._settle(None)

    def closed(self) -> None:
        self._settle(None)

    def _settle(self, reply: wire.Reply | None) -> None:
        if not self.reply.done():
            self.reply.set_result(reply)


class Forwarder:
    def __init__(self, host: Host, member: Member) -> None:
        self._network = host.network
        self._member = member

    async def forward(
        self, request: HttpRequest, leader: str, wait_seconds: float
    ) -> HttpResponse | None:
        """Returns the leader's reply, or None if it had no effect and may be tried again."""
        outcome = _Outcome()
        try:
            connection = await self._network.connect(outcome, leader)
        except ConnectionError:
            return None
        if self._member.leader != leader:
            connection.close()
            return None
        self._member.on_new_leader[outcome.closed] = None
        silence = asyncio.get_running_loop().call_later(
            wait_seconds + _SILENCE_SECONDS, outcome.closed
        )
        try:
            connection.send(wire.encode(wire.Call(0, wire.Forward(request))))
            reply = await outcome.reply
        finally:
            silence.cancel()
            del self._member.on_new_leader[outcome.closed]
            connection.close()
        if isinstance(reply, wire.Forwarded):
            return HttpResponse(reply.status, reply.body, reply.headers)
        if reply is None and request.method != "GET":
            raise ApiError(500, f"rpc error: no reply from {leader}")
        return None
