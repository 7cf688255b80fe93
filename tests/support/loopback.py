"""Addresses on loopback, for tests of the real host."""

import socket
from contextlib import ExitStack

from simoom_system.host.sockets import Address


def free_addresses(count):
    with ExitStack() as stack:
        sockets = [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)
        ]
        return [Address(*each.getsockname()) for each in sockets]


def is_listening(address):
    with socket.socket() as probe:
        return probe.connect_ex(address) == 0
