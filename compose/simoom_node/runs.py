"""The ground truth: each stand-in's start and end, as the kernel shows them to init."""

import json
import os
import select
import socket
import struct
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from selectors import EVENT_READ, BaseSelector
from typing import Any

from simoom_node import layout, procfs
from simoom_node.journal import Journal
from simoom_node.stand_in import IDENTITY, MESSAGE_LIMIT_BYTES


@dataclass
class Run:
    pid: int
    pidfd: int
    parent: int
    identity: dict[str, object]
    connection: socket.socket | None
    ending: dict[str, Any] = field(default_factory=lambda: {"cause": "killed"})


class Runs:
    def __init__(self, home: Path, node: str, journal: Journal, selector: BaseSelector) -> None:
        self._node = node
        self._journal = journal
        self._selector = selector
        self._arrivals: list[socket.socket] = []
        self._live: dict[int, Run] = {}
        (home / layout.SOCKET).unlink(missing_ok=True)
        self._listener = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        self._listener.bind(str(home / layout.SOCKET))
        self._listener.listen(socket.SOMAXCONN)
        self._watch(self._listener)

    def look(self) -> None:
        """Record all that has happened.

        Registrations are read first and recorded last. So a process that died before another one
        registered always ends first in the record, however late init gets to either.
        """
        registrations = self._read_registrations()
        for run in self._live.values():
            self._hear(run)
        self._record_deaths()
        for connection, identity in registrations:
            self._admit(connection, identity)

    def describe(self) -> list[dict[str, object]]:
        return [
            {
                "alloc": run.identity["alloc"],
                "task": run.identity["task"],
                "pid": run.pid,
                "executor_pid": self._executor_of(run),
            }
            for run in self._live.values()
        ]

    def some_are_starting(self) -> bool:
        """Whether a stand-in has been launched, and has yet to register."""
        return bool(procfs.running_script(layout.STAND_IN) - self._live.keys())

    def _executor_of(self, run: Run) -> int | None:
        process = procfs.live_process(run.pid)
        has_it_still = process is not None and process.parent == run.parent != os.getpid()
        return run.parent if has_it_still else None

    def _read_registrations(self) -> list[tuple[socket.socket, dict[str, object]]]:
        with suppress(BlockingIOError):
            while True:
                self._arrivals.append(self._watch(self._listener.accept()[0]))
        registrations = []
        for connection in list(self._arrivals):
            message = _receive(connection)
            if message is None:
                continue
            self._arrivals.remove(connection)
            if message.keys() - {"found_mark"} == IDENTITY.keys():
                identity = {key: str(message[key]) for key in IDENTITY}
                registrations.append((connection, {**message, **identity}))
            else:
                self._close(connection)
        return registrations

    def _admit(self, connection: socket.socket, identity: dict[str, object]) -> None:
        credentials = connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12)
        pid = struct.unpack("3i", credentials)[0]
        process = procfs.live_process(pid)
        pidfd = None
        with suppress(ProcessLookupError):
            pidfd = os.pidfd_open(pid) if process else None
        if process is None or pidfd is None:  # Killed before it was allowed to begin.
            self._close(connection)
            return
        self._selector.register(pidfd, EVENT_READ)
        self._live[pid] = Run(pid, pidfd, process.parent, identity, connection)
        self._journal.write("run-started", since=process.born_at, pid=pid, **identity)
        with suppress(OSError):
            connection.send(self._node.encode())

    def _hear(self, run: Run) -> None:
        while run.connection and (message := _receive(run.connection)) is not None:
            if not message:
                self._close(run.connection)
                run.connection = None
            elif "cause" in message:
                run.ending = {"cause": message["cause"], "exit_code": message.get("exit_code")}
            else:
                self._journal.write("run-signalled", pid=run.pid)

    def _record_deaths(self) -> None:
        poll = select.poll()
        for run in self._live.values():
            poll.register(run.pidfd, select.POLLIN)
        ended = {pidfd for pidfd, _ in poll.poll(0)}
        for run in [run for run in self._live.values() if run.pidfd in ended]:
            self._hear(run)  # Its last words may have come since we listened.
            if run.connection:
                self._close(run.connection)
            self._selector.unregister(run.pidfd)
            os.close(run.pidfd)
            del self._live[run.pid]
            self._journal.write("run-ended", pid=run.pid, **run.ending)

    def _watch(self, connection: socket.socket) -> socket.socket:
        connection.setblocking(False)
        self._selector.register(connection, EVENT_READ)
        return connection

    def _close(self, connection: socket.socket) -> None:
        self._selector.unregister(connection)
        connection.close()


def _receive(connection: socket.socket) -> dict[str, object] | None:
    """None if nothing has come yet. Empty if the other side has gone, or is no stand-in."""
    try:
        message = json.loads(connection.recv(MESSAGE_LIMIT_BYTES))
    except BlockingIOError:
        return None
    except (OSError, ValueError):
        return {}
    return message if isinstance(message, dict) else {}
