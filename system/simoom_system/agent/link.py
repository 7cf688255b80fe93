"""Calls to the server, over a link that may be cut, slow or silent.

A silent connection may be dead, or only slow, and no time-out tells which: a short one never lets
a slow answer through, and a long one is late to notice a heal. So silence makes the agent dial
again and repeat its open calls, while it goes on listening to the old connection. The first answer
wins. Every request is safe to repeat.
"""

import asyncio
from collections.abc import Callable

from msgspec import DecodeError

from simoom_system import wire
from simoom_system.alarm import Alarm
from simoom_system.host.interface import Connection, Host

SILENCE_SECONDS = 4.0
_REDIAL_SECONDS = 0.5
# At one for each silence, this gives an answer about a minute to arrive.
_MAX_OLD_CONNECTIONS = 15


class _Line:
    """One connection, and its receiver."""

    def __init__(self, link: "Link") -> None:
        self._link = link
        self.connection: Connection | None = None
        self.is_closed = False

    def received(self, message: bytes) -> None:
        try:
            answer = wire.decode_answer(message)
        except DecodeError:  # The link lost bytes, and nothing after them can be trusted.
            self.close()
            self.closed()
        else:
            self._link.answered(self, answer)

    def closed(self) -> None:
        self.is_closed = True
        self._link.lost(self)

    def close(self) -> None:
        if self.connection is not None:
            self.connection.close()


class Link:
    def __init__(
        self,
        host: Host,
        on_connect: Callable[[], None],
        on_beat_answer: Callable[[wire.Reply, float], None],
    ) -> None:
        self._host = host
        self._on_connect = on_connect
        self._on_beat_answer = on_beat_answer
        self._line: _Line | None = None
        self._old_lines: list[_Line] = []
        self._number = 0
        self._first_number_of_line = 0
        self._calls: dict[int, tuple[bytes, asyncio.Future[wire.Reply]]] = {}
        self._beats_sent_at: dict[int, float] = {}
        self._silent_since: float | None = None
        self._redial = Alarm(self.dial)

    def dial(self) -> None:
        self._host.spawn(self._dial())

    async def call(self, request: wire.Request) -> wire.Reply:
        """Wait for the answer, through any number of connections."""
        self._number = number = self._number + 1
        message = wire.encode(wire.Call(number, request))
        answer: asyncio.Future[wire.Reply] = asyncio.get_running_loop().create_future()
        self._calls[number] = message, answer
        self._send(message)
        try:
            return await answer
        finally:
            del self._calls[number]

    def beat(self, request: wire.Register | wire.Heartbeat, now: float) -> None:
        """Send a call that is never repeated, and whose answer is due at once."""
        if self._line is None:
            return
        if self._silent_since is None:
            self._silent_since = now
        elif now - self._silent_since >= SILENCE_SECONDS:
            self._give_up_on(self._line)
            return
        self._number += 1
        self._beats_sent_at[self._number] = now
        self._send(wire.encode(wire.Call(self._number, request)))

    def answered(self, line: _Line, answer: wire.Answer) -> None:
        self._silent_since = None
        if self._old_lines and line is self._line:
            self._close_old_lines()
        sent_at = self._beats_sent_at.pop(answer.number, None)
        if sent_at is not None:
            self._on_beat_answer(answer.reply, sent_at)
        elif (call := self._calls.get(answer.number)) and not call[1].done():
            call[1].set_result(answer.reply)

    def lost(self, line: _Line) -> None:
        if line is self._line:
            self._line = None
            self._redial.set(_REDIAL_SECONDS)
        elif line in self._old_lines:
            self._old_lines.remove(line)
        if self._line is None and not self._old_lines:
            self._beats_sent_at.clear()

    def _send(self, message: bytes) -> None:
        if self._line is not None and self._line.connection is not None:
            self._line.connection.send(message)

    def _give_up_on(self, line: _Line) -> None:
        self._line = None
        self._old_lines.append(line)
        if len(self._old_lines) > _MAX_OLD_CONNECTIONS:
            self._old_lines.pop(0).close()
        self.dial()

    def _close_old_lines(self) -> None:
        if any(number < self._first_number_of_line for number in self._calls):
            return  # A long answer may be most of the way here on one of them.
        for line in self._old_lines:
            line.close()
        self._old_lines.clear()
        self._beats_sent_at = {
            number: sent_at
            for number, sent_at in self._beats_sent_at.items()
            if number >= self._first_number_of_line
        }

    async def _dial(self) -> None:
        line = _Line(self)
        try:
            async with asyncio.timeout(SILENCE_SECONDS):
                line.connection = await self._host.network.connect(line, "server-1")
        except (ConnectionError, TimeoutError):
            line.is_closed = True
        if line.is_closed:
            self._redial.set(_REDIAL_SECONDS)
            return
        self._line = line
        self._first_number_of_line = self._number + 1
        self._silent_since = None
        self._on_connect()
        for message, _ in self._calls.values():
            self._send(message)
