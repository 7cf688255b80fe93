"""A relay for gossip's UDP, which Toxiproxy does not carry. Each route has its link's faults."""

import heapq
import itertools
import random
import select
import socket
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple, NoReturn

LARGEST_DATAGRAM_BYTES = 65535
LONGEST_QUEUE_SECONDS = 5.0  # Behind a throttle. A router's buffer overflows too.

Address = tuple[str, int]


class Treatment(NamedTuple):
    is_cut: bool = False
    delay_seconds: float = 0.0
    jitter_seconds: float = 0.0
    rate_kb_per_s: int | None = None


class Lane:
    def __init__(self, route: Mapping[str, str]) -> None:
        self.entry = socket.socket(type=socket.SOCK_DGRAM)
        self.entry.bind(_address(route["listen"]))
        self.exit = _address(route["upstream"])
        self.treatment = Treatment()
        self.prober: Address | None = None
        self.free_at = 0.0

    def departure(self, size_bytes: int) -> float | None:
        """When a datagram that comes now goes on. None if it is lost."""
        now, treatment = time.monotonic(), self.treatment
        if treatment.is_cut or self.free_at > now + LONGEST_QUEUE_SECONDS:
            return None
        rate = treatment.rate_kb_per_s
        self.free_at = max(self.free_at, now) + (size_bytes / (rate * 1000) if rate else 0.0)
        jitter = random.uniform(-treatment.jitter_seconds, treatment.jitter_seconds)
        return self.free_at + treatment.delay_seconds + jitter


class Relay:
    """It only sends: a peer answers to the advertised address, through its own relay."""

    def __init__(self, routes: Sequence[Mapping[str, str]]) -> None:
        self._lanes = {route["name"]: Lane(route) for route in routes}
        self._held: list[tuple[float, int, Lane, bytes, Address]] = []
        self._arrivals = itertools.count()
        if routes:
            threading.Thread(target=self._run, daemon=True).start()

    def treat(self, route: str, **treatment: object) -> None:
        lane = self._lanes[route]
        lane.treatment = Treatment(**treatment)  # type: ignore[arg-type]
        lane.free_at = 0.0

    def probe(self, route: str, size_bytes: int, seconds: float) -> float | None:
        """How long a datagram takes along the route, which then hands it back. None is never."""
        lane = self._lanes[route]
        with socket.socket(type=socket.SOCK_DGRAM) as prober:
            prober.bind(("127.0.0.1", 0))
            lane.prober = prober.getsockname()
            started_at = time.monotonic()
            prober.sendto(bytes(size_bytes), lane.entry.getsockname())
            if not select.select([prober], [], [], seconds)[0]:
                return None
            return time.monotonic() - started_at

    def _run(self) -> NoReturn:
        lanes = {lane.entry: lane for lane in self._lanes.values()}
        sender = socket.socket(type=socket.SOCK_DGRAM)
        sender.setblocking(False)
        while True:
            wait = max(0.0, self._held[0][0] - time.monotonic()) if self._held else None
            for entry in select.select(list(lanes), [], [], wait)[0]:
                self._take(lanes[entry])
            while self._held and self._held[0][0] <= time.monotonic():
                _, _, lane, datagram, destination = heapq.heappop(self._held)
                if not lane.treatment.is_cut:
                    with suppress(OSError):  # The peer is off.
                        sender.sendto(datagram, destination)

    def _take(self, lane: Lane) -> None:
        datagram, source = lane.entry.recvfrom(LARGEST_DATAGRAM_BYTES)
        if (due_at := lane.departure(len(datagram))) is not None:
            destination = source if source == lane.prober else lane.exit
            heapq.heappush(self._held, (due_at, next(self._arrivals), lane, datagram, destination))


def _address(text: str) -> Address:
    host, _, port = text.rpartition(":")
    return host, int(port)
