"""Registering and heartbeats. An idle cluster does little else, so this is callbacks alone."""

import asyncio
import math
from collections.abc import Callable, Sequence

from simoom_system import wire
from simoom_system.agent.link import Link
from simoom_system.alarm import Alarm
from simoom_system.host.interface import Host

# An unanswered heartbeat is followed by another this soon, so that a heal is noticed.
_RETRY_SECONDS = 1.5
# Only against a lease of no length: any real one must be kept.
_MIN_INTERVAL_SECONDS = 0.001
# Only a heartbeat shows that a server has gone silent, while another may have work for the node.
_MAX_INTERVAL_WITH_A_CHOICE_SECONDS = 8.0


class Heartbeats:
    def __init__(
        self,
        host: Host,
        servers: Sequence[str],
        registration: wire.Register,
        on_lease: Callable[[wire.Lease, float], None],
    ) -> None:
        """`on_lease` is given each lease, and when its heartbeat was sent."""
        self.link = Link(host, servers, self.beat, self._answered)
        self.registered = asyncio.Event()
        self._now = asyncio.get_running_loop().time
        self._registration = registration
        self._heartbeat = wire.Heartbeat(registration.node_id)
        self._on_lease = on_lease
        self._alarm = Alarm(self.beat)
        self._interval = _RETRY_SECONDS
        self._ceiling = _MAX_INTERVAL_WITH_A_CHOICE_SECONDS if len(servers) > 1 else math.inf
        self._max_interval = self._ceiling
        self._sent_at = 0.0

    def register_again(self) -> None:
        if self.registered.is_set():
            self.registered.clear()
            self.beat()

    def beat_at_least_every(self, seconds: float) -> None:
        self._max_interval = min(seconds, self._ceiling)
        if self._max_interval < self._interval:
            self._interval = self._max_interval
            self._alarm.set(self._sent_at + self._interval - self._now())

    def beat(self) -> None:
        self._sent_at = self._now()
        self._alarm.set(min(self._interval, _RETRY_SECONDS))
        request = self._heartbeat if self.registered.is_set() else self._registration
        self.link.beat(request, self._sent_at)

    def _answered(self, reply: wire.Reply, sent_at: float) -> None:
        if not isinstance(reply, wire.Lease):
            self.register_again()
            return
        self.registered.set()
        self._interval = max(min(reply.ttl_seconds, self._max_interval), _MIN_INTERVAL_SECONDS)
        # Counted from the sending, so that latency does not stretch the gaps the server sees.
        if sent_at == self._sent_at:
            self._alarm.set(sent_at + self._interval - self._now())
        self._on_lease(reply, sent_at)
