"""Connections to servers, which behave as they do through Toxiproxy."""

import asyncio
from collections import deque
from collections.abc import Callable, Sequence

from simoom.history.records import LinkChanged
from simoom.targets.sim.kernel import Handle
from simoom.targets.sim.loop import Loop
from simoom.targets.sim.world import World
from simoom_faults.machine import CutMode, Direction, LinkFaults, Way
from simoom_system.host.interface import Connection, HttpHandler, Receiver

# Each way, on a healthy link.
LEAST_LATENCY_SECONDS = 0.0005
LATENCY_SPREAD_SECONDS = 0.001
_BYTES_PER_KB = 1000  # As Toxiproxy counts.


class NetworkCard:
    """A machine's side of the network, which outlasts its processes."""

    def __init__(self) -> None:
        self.on = False
        self.listener: SimNetwork | None = None
        self.unanswered: dict[ConnectionEnd, None] = {}  # Those who wrote to it while it was off.

    def power_on(self) -> None:
        self.on = True
        # Their retransmissions now reach a machine that does not know them.
        unanswered, self.unanswered = self.unanswered, {}
        for sender in unanswered:
            sender.peer.refuse()


class ConnectionEnd:
    """One end of a connection, with what it has sent that is still on its way."""

    __slots__ = (
        "card", "cut", "direction", "link", "open", "owner", "peer", "queue", "receiver", "timer",
        "vanished",
    )  # fmt: skip

    peer: "ConnectionEnd"
    receiver: Receiver

    def __init__(
        self, link: "SimLink", direction: Direction, card: NetworkCard, owner: "SimNetwork | None"
    ) -> None:
        self.link = link
        self.direction = direction
        self.card = card
        self.owner = owner
        self.open = owner is not None
        self.vanished = owner is None  # Gone with its machine's power, without a word.
        self.cut = link.cut_towards(direction)
        self.queue: deque[tuple[float, bytes | None]] = deque()  # When sent; None is the close.
        self.timer: Handle | None = None
        if owner is not None:
            owner.ends[self] = link.ends[self] = None

    def send(self, message: bytes) -> None:
        if self.open and self.cut != "drop":
            self.queue.append((self.link.kernel.now, message))
            if self.timer is None:
                self._send_next()

    def close(self) -> None:
        if self.open:
            self._shut()
            self._send_close()

    def vanish(self) -> None:
        self._shut()
        self.vanished = True
        self._forget_queue()

    def refuse(self) -> None:
        """Answer for a vanished end, as its rebooted machine does."""
        self.vanished = False
        self._send_close()

    def sever(self) -> None:
        """Drop the connection and all that is on its way, as the proxy does."""
        self._forget_queue()
        self.cut = "drop"
        self.link.ends.pop(self, None)
        if self.open and self.owner is not None:
            self.owner.loop.call_soon(self._hear, None)

    def apply_faults(self) -> None:
        self.cut = self.link.cut_towards(self.direction)
        if self.cut == "drop":
            self.queue = deque(entry for entry in self.queue if entry[1] is None)
        self._stop_timer()
        if self.queue:
            self._send_next()

    def _shut(self) -> None:
        self.open = False
        if self.owner is not None:
            self.owner.ends.pop(self, None)
            self.owner = None

    def _send_close(self) -> None:
        self.link.ends[self] = None
        self.queue.append((self.link.kernel.now, None))
        if self.timer is None:
            self._send_next()

    def _forget_queue(self) -> None:
        self._stop_timer()
        self.queue.clear()
        if not self.open:
            self.link.ends.pop(self, None)

    def _stop_timer(self) -> None:
        if self.timer is not None:
            self.timer.cancel()
            self.timer = None

    def _send_next(self) -> None:
        link = self.link
        due, message = self.queue[0]
        due += LEAST_LATENCY_SECONDS + LATENCY_SPREAD_SECONDS * link.draw()
        # Toxics act on data alone: a close waits only for what was sent before it.
        if link.faulty and message is not None:
            if self.cut is not None:
                return
            due = link.slowed(due, len(message))
        self.timer = link.kernel.schedule(link.loop, due, self._arrive)

    def _arrive(self) -> None:
        self.timer = None
        _, message = self.queue.popleft()
        peer, owner = self.peer, self.peer.owner
        if owner is None and peer.vanished and self.open:
            if peer.card.on:
                peer.refuse()
            else:
                peer.card.unanswered[self] = None
        if self.queue:
            self._send_next()
        elif message is None:
            self.link.ends.pop(self, None)
        if owner is not None:  # This is a timer, so nothing else is ready to run first.
            owner.loop.call_now(peer._hear, message)

    def _hear(self, message: bytes | None) -> None:
        if not self.open:
            return
        if message is None:
            self._shut()
            self._forget_queue()
            self.receiver.closed()
        else:
            self.receiver.received(message)


class SimLink:
    """The connections that one machine opens to one server."""

    def __init__(self, world: World, way: Way, server: NetworkCard) -> None:
        self.kernel = world.kernel
        self.loop = world.plain_loop
        self.server = server
        self.faults = LinkFaults()
        self.faulty = False
        self.draw = world.random(way.opener, "sim/link").random
        # Those that are open, or still have something to deliver.
        self.ends: dict[ConnectionEnd, None] = {}
        self._world = world
        self.way = way

    async def set_faults(self, faults: LinkFaults) -> None:
        before, self.faults = self.faults, faults
        self.faulty = faults != LinkFaults()
        # A stream with a hole in it cannot go on, so lifting a drop ends its connections.
        lifted = any(
            end.cut == "drop" and self.cut_towards(end.direction) != "drop" for end in self.ends
        )
        if faults.cut == "refuse" or (before.cut == "drop" and lifted):
            self._sever_all()
        for end in list(self.ends):
            end.apply_faults()
        self._world.record(
            LinkChanged(
                at=self._world.now(),
                node=self.way.opener,
                server=self.way.server,
                channel=self.way.channel,
                cut=faults.cut,
                direction=faults.direction,
                delay=faults.delay_seconds,
                jitter=faults.jitter_seconds,
                rate_kb_per_s=faults.rate_kb_per_s,
            )
        )

    async def shows(self, faults: LinkFaults) -> bool:
        return self.faults == faults and all(
            end.cut == self.cut_towards(end.direction) for end in self.ends
        )

    async def reset_connections(self) -> bool:
        self._sever_all()
        return not self.ends

    def cut_towards(self, direction: Direction) -> CutMode | None:
        faults = self.faults
        return faults.cut if faults.direction in ("both", direction) else None

    def slowed(self, due: float, size: int) -> float:
        faults = self.faults
        due += max(0.0, faults.delay_seconds + faults.jitter_seconds * (2 * self.draw() - 1))
        if faults.rate_kb_per_s is None:
            return due
        return max(due, self.kernel.now) + size / (faults.rate_kb_per_s * _BYTES_PER_KB)

    def crossing_seconds(self, size: int) -> float:
        """How long a message would take if it were sent now, and the link were not cut."""
        seconds = LEAST_LATENCY_SECONDS + LATENCY_SPREAD_SECONDS * self.draw()
        now = self.kernel.now
        return self.slowed(now + seconds, size) - now if self.faulty else seconds

    def _sever_all(self) -> None:
        for end in list(self.ends):
            end.sever()


class SimNetwork:
    """One process's sockets."""

    def __init__(self, loop: Loop, card: NetworkCard, links: Sequence[SimLink]) -> None:
        self.loop = loop
        self.ends: dict[ConnectionEnd, None] = {}
        self.http_handler: HttpHandler | None = None
        self._card = card
        self._links = {link.way.server: link for link in links if link.way.channel == "rpc"}
        self._accept: Callable[[Connection], Receiver] | None = None

    async def connect(self, receiver: Receiver, server: str) -> Connection:
        link = self._links.get(server)
        if link is None:
            raise ConnectionRefusedError(f"this machine has no link to {server}")
        await asyncio.sleep(2 * (LEAST_LATENCY_SECONDS + LATENCY_SPREAD_SECONDS * link.draw()))
        listener = link.server.listener
        if link.faults.cut == "refuse" or (link.server.on and listener is None):
            raise ConnectionRefusedError("connection refused")
        near, far = (
            ConnectionEnd(link, "out", self._card, self),
            ConnectionEnd(link, "in", link.server, listener),
        )
        near.peer, far.peer, near.receiver = far, near, receiver
        if listener is not None:
            listener.loop.call_soon(listener._take, far)
        return near

    async def listen(self, accept: Callable[[Connection], Receiver]) -> None:
        if not self.loop.is_closed():
            self._accept = accept
            self._card.listener = self

    async def serve_http(self, handler: HttpHandler) -> None:
        self.http_handler = handler

    def revoke(self, *, silently: bool) -> None:
        """Close the sockets of a dead process: without a word, if its machine lost power."""
        if self._card.listener is self:
            self._card.listener = None
        for end in list(self.ends):
            if silently:
                end.vanish()
            else:
                end.close()

    def _take(self, end: ConnectionEnd) -> None:
        assert self._accept is not None
        end.receiver = self._accept(end)
