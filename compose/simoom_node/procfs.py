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
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if (process / "cmdline").read_bytes().split(b"\0")[2:3] == [path.encode()]:
                found.add(int(process.name))
    return found


def processor_waits() -> dict[str, float]:
    """By thread, the seconds for which it has been ready to run and has had no processor."""
    waits = {}
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):  # It has ended meanwhile.
            for thread in (process / "task").iterdir():
                with suppress(OSError):
                    waits[thread.name] = int((thread / "schedstat").read_bytes().split()[1]) / 1e9
    return waits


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
