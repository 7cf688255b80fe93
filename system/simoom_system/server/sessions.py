"""The connections to a server's RPC port. A leader answers them, and a follower relays them.

None outlasts a change of leader, and none is kept while there is no leader. An agent repeats its
open calls on its next connection, so no server has to remember them.
"""

from collections.abc import Awaitable, Callable
from functools import partial

from msgspec import DecodeError

from simoom_system import wire
from simoom_system.host.interface import Connection, Host, HttpRequest, HttpResponse, Receiver
from simoom_system.server.member import Member

# It gives None if the request had no effect, and is for the next leader.
LeaderApi = Callable[[HttpRequest], Awaitable[HttpResponse | None]]


class Sessions:
    def __init__(self, host: Host, member: Member, api: LeaderApi) -> None:
        self._host = host
        self._member = member
        self._api = api

    def accept(self, connection: Connection) -> Receiver:
        member = self._member
        if member.term:
            return _LeaderSession(member, connection, self._take_forwarded)
        relay = _Relay(member, connection)
        if member.leader is None:
            relay.closed()
        else:
            self._host.spawn(relay.dial(self._host, member.leader))
        return relay

    def _take_forwarded(self, request: wire.Forward, respond: Callable[[wire.Reply], None]) -> None:
        async def answer() -> None:
            response = await self._api(request.request)
            if response is None:
                respond(wire.Refused("not the leader"))
            else:
                assert isinstance(response.body, bytes), "a stream is never forwarded"
                respond(wire.Forwarded(response.status, response.body, dict(response.headers)))

        self._host.spawn(answer())


class _Session:
    def __init__(self, member: Member, connection: Connection) -> None:
        self._member = member
        self._connection: Connection | None = connection
        member.on_new_leader[self.closed] = None

    def closed(self) -> None:
        if self._connection:
            self._connection.close()
            self._connection = None
            del self._member.on_new_leader[self.closed]
            self._member.on_restore.pop(self.closed, None)


class _LeaderSession(_Session):
    def __init__(
        self,
        member: Member,
        connection: Connection,
        take_forwarded: Callable[[wire.Forward, Callable[[wire.Reply], None]], None],
    ) -> None:
        super().__init__(member, connection)
        self._take_forwarded = take_forwarded

    def received(self, message: bytes) -> None:
        try:
            call = wire.decode_call(message)
        except DecodeError:
            self.closed()
            return
        respond = partial(self._respond, call.number)
        if isinstance(call.request, wire.Forward):
            self._take_forwarded(call.request, respond)
        elif term := self._member.term:
            self._member.on_restore[self.closed] = None  # Its open calls end with the term.
            term.agents.serve(call.request, respond)

    def _respond(self, number: int, reply: wire.Reply) -> None:
        if self._connection:
            self._connection.send(wire.encode(wire.Answer(number, reply)))


class _Relay(_Session):
    """Joins a connection to one of this server's own to the leader, and reads neither."""

    def __init__(self, member: Member, connection: Connection) -> None:
        super().__init__(member, connection)
        self._upstream: Connection | None = None
        self._early: list[bytes] = []
        self._back = _UpstreamReceiver(connection.send, self.closed)

    async def dial(self, host: Host, leader: str) -> None:
        try:
            self._upstream = await host.network.connect(self._back, leader)
        except ConnectionError:
            self._early.clear()
        if self._upstream is None or self._connection is None:
            self.closed()
            return
        while self._early:
            self._upstream.send(self._early.pop(0))

    def received(self, message: bytes) -> None:
        if self._upstream:
            self._upstream.send(message)
        else:
            self._early.append(message)

    def closed(self) -> None:
        super().closed()
        if self._upstream:
            self._upstream.close()


class _UpstreamReceiver:
    def __init__(self, received: Callable[[bytes], None], closed: Callable[[], None]) -> None:
        self._received = received
        self._closed = closed

    def received(self, message: bytes) -> None:
        self._received(message)

    def closed(self) -> None:
        self._closed()
