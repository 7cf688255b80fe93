"""Calls to the servers, over links that may be cut, slow or silent.

A silent connection may be dead, or only slow, and no time-out tells which: a short one never lets
a slow answer through, and a long one is late to notice a heal. So silence makes the agent dial
again and repeat its open calls, while it goes on listening to the old connection. The first answer
wins. Every request is safe to repeat.

With several servers, each dial goes to the next. The leader waits only a short grace for a late
heartbeat, so the agent is quick to try each server once. If none answers, the fault is not one
server's, and it slows to the pace that it has with one.
"""

import asyncio
from collections.abc import Callable, Sequence

from msgspec import DecodeError

from simoom_system import wire
from simoom_system.alarm import Alarm
from simoom_system.host.interface import Connection, Host

SILENCE_SECONDS = 4.0
_REDIAL_SECONDS = 0.5
# For a heartbeat's answer while a server is untried. More, if the last answer was slow.
_LEAST_ANSWER_WITHIN_SECONDS = 0.3
# At one for each silence, this gives an answer about a minute to arrive.
_MAX_OLD_CONNECTIONS = 15


class _ServerLine:
    """One connection, and its receiver."""

    def __init__(self, link: "Link", server: str) -> None:
        self._link = link
        self.server = server
        self.has_answered = False
        self.last_number = 0  # Of the calls made before it was given up on.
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
        servers: Sequence[str],
        on_connect: Callable[[], None],
        on_beat_answer: Callable[[wire.Reply, float], None],
    ) -> None:
        self._host = host
        self._on_connect = on_connect
        self._on_beat_answer = on_beat_answer
        self._line: _ServerLine | None = None
        self._old_lines: list[_ServerLine] = []
        self._number = 0
        self._first_number_of_line = 0
        self._calls: dict[int, tuple[bytes, asyncio.Future[wire.Reply]]] = {}
        self._beats_sent_at: dict[int, float] = {}
        self._silent_since: float | None = None
        self._redial = Alarm(self.dial)
        self._servers = servers
        self._turn = host.random("servers").randrange(len(servers))
        self._other_servers = len(servers) - 1
        self._untried = self._other_servers  # Since the last answer.
        self._answer_within = _LEAST_ANSWER_WITHIN_SECONDS
        self._answer_timeout = Alarm(self._give_up)
        self._loop = asyncio.get_running_loop()

    def dial(self) -> None:
        self._host.spawn(self._dial())

    async def call(self, request: wire.Request) -> wire.Reply:
        """Wait for the answer, through any number of connections."""
        self._number = number = self._number + 1
        message = wire.encode(wire.Call(number, request))
        answer: asyncio.Future[wire.Reply] = self._loop.create_future()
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
            if self._untried:
                self._answer_timeout.set(self._answer_within)
        elif now - self._silent_since >= SILENCE_SECONDS:
            self._give_up()
            return
        self._number += 1
        self._beats_sent_at[self._number] = now
        self._send(wire.encode(wire.Call(self._number, request)))

    def answered(self, line: _ServerLine, answer: wire.Answer) -> None:
        self._silent_since = None
        sent_at = self._beats_sent_at.pop(answer.number, None)
        if self._old_lines and line is self._line:
            self._close_old_lines()
        if self._other_servers:
            self._stay_with(line, sent_at)
        if sent_at is not None:
            self._on_beat_answer(answer.reply, sent_at)
        elif (call := self._calls.get(answer.number)) and not call[1].done():
            call[1].set_result(answer.reply)

    def lost(self, line: _ServerLine) -> None:
        if line is self._line:
            self._line = None
            self._answer_timeout.cancel()
            self._dial_again()
        elif line in self._old_lines:
            self._old_lines.remove(line)
        if self._line is None and not self._old_lines:
            self._beats_sent_at.clear()

    def _send(self, message: bytes) -> None:
        if self._line is not None and self._line.connection is not None:
            self._line.connection.send(message)

    def _give_up(self) -> None:
        assert self._line is not None
        self._answer_timeout.cancel()
        self._set_aside(self._line)
        self._move_on()
        self.dial()

    def _set_aside(self, line: _ServerLine) -> None:
        self._line, line.last_number = None, self._number
        self._old_lines.append(line)
        if len(self._old_lines) > _MAX_OLD_CONNECTIONS:
            self._old_lines.pop(0).close()

    def _dial_again(self) -> None:
        self._redial.set(0 if self._untried else _REDIAL_SECONDS)
        self._move_on()

    def _move_on(self) -> None:
        self._turn = (self._turn + 1) % len(self._servers)
        self._untried = max(0, self._untried - 1)

    def _stay_with(self, line: _ServerLine, beat_sent_at: float | None) -> None:
        line.has_answered = True
        self._answer_timeout.cancel()
        self._untried = self._other_servers
        if beat_sent_at is not None:
            self._answer_within = max(
                _LEAST_ANSWER_WITHIN_SECONDS, 1.5 * (self._loop.time() - beat_sent_at)
            )
        if self._line and not self._line.has_answered and line.server != self._line.server:
            self._go_back_to(line, self._line)

    def _go_back_to(self, line: _ServerLine, silent: _ServerLine) -> None:
        """Use an old connection again: its server was only slow, and the new one is silent."""
        self._old_lines.remove(line)
        self._set_aside(silent)
        self._line, self._turn = line, self._servers.index(line.server)
        for number, (message, _) in self._calls.items():
            if number > line.last_number:
                self._send(message)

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
        line = _ServerLine(self, self._servers[self._turn])
        try:
            async with asyncio.timeout(SILENCE_SECONDS):
                line.connection = await self._host.network.connect(line, line.server)
        except (ConnectionError, TimeoutError):
            line.is_closed = True
        if line.is_closed:
            self._dial_again()
            return
        self._line = line
        self._first_number_of_line = self._number + 1
        self._silent_since = None
        self._on_connect()
        for message, _ in self._calls.values():
            self._send(message)
