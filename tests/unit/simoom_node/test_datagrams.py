import socket
import time

import pytest

from simoom_node.datagrams import Relay


class Route:
    def __init__(self, sender, peer):
        sender.bind(("127.0.0.1", 0))
        peer.bind(("127.0.0.1", 0))
        with socket.socket(type=socket.SOCK_DGRAM) as free:
            free.bind(("127.0.0.1", 0))
            self._entry = free.getsockname()
        self._sender, self._peer = sender, peer
        listen, upstream = (f"127.0.0.1:{end[1]}" for end in (self._entry, peer.getsockname()))
        self.relay = Relay([{"name": "peer", "listen": listen, "upstream": upstream}])

    def send(self, datagram):
        self._sender.sendto(datagram, self._entry)

    def next(self):
        self._peer.settimeout(20)
        return self._peer.recv(65535)


@pytest.fixture
def route():
    with socket.socket(type=socket.SOCK_DGRAM) as one, socket.socket(type=one.type) as other:
        yield Route(one, other)


def test_what_is_sent_into_a_cut_is_lost_for_good(route):
    route.relay.treat("peer", is_cut=True)
    route.send(b"lost")
    assert route.relay.probe("peer", 1, 0.1) is None

    route.relay.treat("peer")
    route.send(b"after the heal")

    assert route.next() == b"after the heal"


@pytest.mark.parametrize("treatment", [{"delay_seconds": 0.1}, {"rate_kb_per_s": 10}])
def test_latency_and_a_throttle_hold_datagrams_back(route, treatment):
    route.relay.treat("peer", **treatment)
    sent_at = time.monotonic()

    route.send(bytes(1000))

    assert route.next() == bytes(1000)
    assert time.monotonic() - sent_at >= 0.1
    assert route.relay.probe("peer", 1000, 20) >= 0.1


def test_a_probe_never_reaches_the_peer(route):
    assert route.relay.probe("peer", 1, 20) is not None
    route.send(b"news")
    assert route.next() == b"news"
