"""The node's own Toxiproxy, and what can be seen of the links through it."""

import json
import select
import socket
import time
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from simoom_node import layout, procfs
from simoom_node.children import Child

LOOPBACK = "127.0.0.1"
CONNECT_WITHIN_SECONDS = 2.0


def start_toxiproxy(home: Path, settings: Mapping[str, Any]) -> Child:
    routes = home / "toxiproxy.json"
    routes.write_text(json.dumps(settings["routes"]))
    host, port = settings["control"].split(":")
    program = settings.get("program", layout.TOXIPROXY)
    command = [program, "-host", host, "-port", port, "-config", str(routes)]
    return Child(command, {"LOG_LEVEL": "warn"}, home / layout.PROXY_LOG)


def listens(port: int) -> bool:
    return any(
        each.state == procfs.LISTENING and each.local_port == port for each in procfs.tcp_sockets()
    )


def connections(agent_pid: int | None, entry: str, exit: str) -> dict[str, object]:
    """The open connections into a proxy, and whether the agent has one straight to its exit."""
    dialled = [each for each in procfs.tcp_sockets() if each.state == procfs.ESTABLISHED]
    direct = {each.inode for each in dialled if each.remote == exit}
    return {
        "open": [each.inode for each in dialled if each.remote == entry],
        "bypassed": bool(agent_pid and direct & procfs.socket_inodes(agent_pid)),
    }


def probe(entry: int, exit: int, size_bytes: int, seconds: float) -> dict[str, object]:
    """Stand at both ends of a proxy, and time how long bytes take each way. None is never."""
    with ExitStack() as stack:
        listener = stack.enter_context(socket.create_server((LOOPBACK, exit)))
        listener.settimeout(CONNECT_WITHIN_SECONDS)
        try:
            near = socket.create_connection((LOOPBACK, entry), CONNECT_WITHIN_SECONDS)
        except ConnectionRefusedError:
            return {"refused": True}
        stack.enter_context(near)
        far = stack.enter_context(listener.accept()[0])
        started_at = time.monotonic()
        near.sendall(bytes(size_bytes))
        far.sendall(bytes(size_bytes))
        missing = {near: size_bytes, far: size_bytes}
        took: dict[socket.socket, float] = {}
        while missing and (left := started_at + seconds - time.monotonic()) > 0:
            for end in select.select(list(missing), [], [], left)[0]:
                received = len(end.recv(size_bytes))
                missing[end] -= received
                if missing[end] == 0:
                    took[end] = time.monotonic() - started_at
                if missing[end] == 0 or not received:
                    del missing[end]
        return {"outward_seconds": took.get(far), "inward_seconds": took.get(near)}
