"""The labels by which Simoom knows its own things on an engine, and whose run they belong to."""

import os
import secrets
import socket
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

CLUSTER = "simoom.cluster"
CREATED = "simoom.created"
OWNER_HOST = "simoom.owner.host"
OWNER_PID = "simoom.owner.pid"
CACHE = "simoom.cache"  # On images and the volume of programs, which belong to no run.


def of_new_cluster() -> dict[str, str]:
    return {
        CLUSTER: secrets.token_hex(4),
        CREATED: f"{time.time():.0f}",
        OWNER_HOST: _host(),
        OWNER_PID: str(os.getpid()),
    }


def name_of(cluster: str, part: str) -> str:
    return f"simoom-{cluster}-{part}"


def is_owned_by(labels: Mapping[str, str], pid: int) -> bool:
    return (labels.get(OWNER_HOST), labels.get(OWNER_PID)) == (_host(), str(pid))


def owner_is_dead(labels: Mapping[str, str]) -> bool:
    """False also where it cannot be told, as for a harness in another container."""
    if labels.get(OWNER_HOST) != _host():
        return False
    try:
        os.kill(int(labels[OWNER_PID]), 0)
    except ProcessLookupError:
        return True
    except PermissionError:
        pass
    return False


def age_seconds(labels: Mapping[str, str]) -> float:
    return time.time() - float(labels.get(CREATED, "inf"))


def _host() -> str:
    """Names the place within which a PID means one process."""
    with suppress(OSError):
        return f"{socket.gethostname()} {Path('/proc/self/ns/pid').readlink()}"
    return socket.gethostname()
