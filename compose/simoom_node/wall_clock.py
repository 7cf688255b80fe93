"""Holding a child of init still while its clock is shifted, and asking it for the time."""

import ctypes
import os
import signal
import socket
import time
from contextlib import suppress
from pathlib import Path

from simoom_node import vdso

PTRACE_TRACEME = 0
PTRACE_DETACH = 17
STOP_WITHIN_SECONDS = 10.0
LOOK_AGAIN_SECONDS = 0.001
ANSWER_WITHIN_SECONDS = 2.0


def stop_at_exec() -> None:
    """Called in a new child, which will then wait before its program's first instruction."""
    _ptrace(PTRACE_TRACEME, 0)


def shift_at_exec(pid: int, seconds: float) -> None:
    """Lets such a child go, with its clock shifted. If that fails, the child is killed."""
    if not os.WIFSTOPPED(os.waitpid(pid, 0)[1]):
        raise OSError("the process ended before it began")
    try:
        vdso.shift(pid, seconds)
        _ptrace(PTRACE_DETACH, pid)
    except OSError:
        os.kill(pid, signal.SIGKILL)
        os.waitpid(pid, 0)
        raise


def shift_running(pid: int, seconds: float, *, is_paused: bool) -> None:
    """It stands still for a few milliseconds. One that was paused stays so."""
    entry = vdso.entry_of(pid)
    deadline = time.monotonic() + STOP_WITHIN_SECONDS
    try:
        while time.monotonic() < deadline:
            os.kill(pid, signal.SIGSTOP)
            time.sleep(LOOK_AGAIN_SECONDS)
            places = _where_stopped(pid)
            if places is None:
                continue
            if not any(entry < place < entry + vdso.JUMP.size for place in places):
                vdso.shift(pid, seconds)
                return
            os.kill(pid, signal.SIGCONT)  # That thread would go on in the middle of the jump.
            time.sleep(LOOK_AGAIN_SECONDS)
        raise TimeoutError(f"the process did not stop within {STOP_WITHIN_SECONDS:g}s")
    finally:
        if not is_paused:
            os.kill(pid, signal.SIGCONT)


def served_offsets(port: int) -> tuple[float, float] | None:
    """The least and the most that the clock behind this HTTP port is ahead, by its `Date`."""
    from email.utils import parsedate_to_datetime  # Slow to load, and most boots never need it.

    before = time.time()
    with (
        suppress(OSError),
        socket.create_connection(("127.0.0.1", port), ANSWER_WITHIN_SECONDS) as connection,
        connection.makefile("rb") as reply,
    ):
        connection.sendall(b"GET /v1/ HTTP/1.0\r\n\r\n")
        while line := reply.readline().strip():
            name, _, value = line.decode(errors="replace").partition(":")
            if name.lower() == "date":
                served = parsedate_to_datetime(value).timestamp()  # Rounded down to a second.
                return served - time.time(), served + 1 - before
    return None


def _where_stopped(pid: int) -> list[int] | None:
    """The address at which each thread will go on, or None while one still runs."""
    places = []
    for thread in Path(f"/proc/{pid}/task").iterdir():
        with suppress(FileNotFoundError, ProcessLookupError):
            state = (thread / "stat").read_bytes().rpartition(b")")[2].split()[0]
            if state in (b"Z", b"X"):
                continue
            place = (thread / "syscall").read_bytes().split()[-1]
            if state != b"T" or place == b"running":
                return None
            places.append(int(place, 16))
    return places


def _ptrace(request: int, pid: int) -> None:
    if _LIBC.ptrace(request, pid, None, None) == -1:
        raise OSError(ctypes.get_errno(), f"ptrace: {os.strerror(ctypes.get_errno())}")


_LIBC = ctypes.CDLL(None, use_errno=True)
