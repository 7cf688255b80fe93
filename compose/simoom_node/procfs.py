"""What the kernel says of this machine's processes and connections."""

import os
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

ESTABLISHED = "01"
LISTENING = "0A"


class Process(NamedTuple):
    parent: int
    born_at: float  # On the monotonic clock, rounded down to a clock tick.


class Waits(NamedTuple):
    seconds: float = 0.0  # For which a thread has been ready to run and has had no processor.
    turns: int = 0  # How often it then got one.


class TcpSocket(NamedTuple):
    state: str
    local_port: int
    remote: str  # HOST:PORT
    inode: int


def live_process(pid: int) -> Process | None:
    try:
        stat = Path(f"/proc/{pid}/stat").read_bytes()
    except OSError:
        return None
    fields = stat.rpartition(b")")[2].split()  # The name before it may hold anything.
    if fields[0] in (b"Z", b"X"):
        return None
    now = time.monotonic()
    age = time.clock_gettime(time.CLOCK_BOOTTIME) - int(fields[19]) / os.sysconf("SC_CLK_TCK")
    return Process(int(fields[1]), now - age)


def running_script(path: str) -> set[int]:
    """The processes whose interpreter was given one option, and then this script."""
    found = set()
    for pid in pids():
        with suppress(OSError):
            if _read(f"/proc/{pid}/cmdline").split(b"\0")[2:3] == [path.encode()]:
                found.add(pid)
    return found


def processor_waits() -> dict[int, Waits]:
    """By thread."""
    waits = {}
    for pid in pids():
        with suppress(OSError):  # It has ended meanwhile.
            for thread in _numbers_in(f"/proc/{pid}/task"):
                with suppress(OSError):
                    _, waited, turns = _read(f"/proc/{pid}/task/{thread}/schedstat").split()
                    waits[thread] = Waits(int(waited) / 1e9, int(turns))
    return waits


def pids() -> list[int]:
    return _numbers_in("/proc")


# These two run for hundreds of threads a second, and `pathlib` would cost several times as much.
def _numbers_in(folder: str) -> list[int]:
    return [int(name) for name in os.listdir(folder) if name.isdigit()]  # noqa: PTH208


def _read(file: str) -> bytes:
    """Its first page."""
    descriptor = os.open(file, os.O_RDONLY)
    try:
        return os.read(descriptor, 4096)
    finally:
        os.close(descriptor)


def tcp_sockets() -> list[TcpSocket]:
    sockets = []
    for table in Path("/proc/self/net").glob("tcp*"):
        for line in table.read_text().splitlines()[1:]:
            _, local, remote, state, *rest = line.split()
            address, remote_port = remote.split(":")
            local_port = int(local.split(":")[1], 16)
            # Both architectures are little-endian, and a mapped IPv4 address comes last.
            host = ".".join(map(str, bytes.fromhex(address[-8:])[::-1]))
            sockets.append(
                TcpSocket(state, local_port, f"{host}:{int(remote_port, 16)}", int(rest[5]))
            )
    return sockets


def socket_inodes(pid: int) -> set[int]:
    inodes = set()
    with suppress(OSError):
        for descriptor in Path(f"/proc/{pid}/fd").iterdir():
            with suppress(OSError):
                kind, _, inode = str(descriptor.readlink()).partition(":")
                if kind == "socket":
                    inodes.add(int(inode.strip("[]")))
    return inodes
