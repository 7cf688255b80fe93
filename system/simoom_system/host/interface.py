"""The only door from the server and the agent to the world.

Code on the far side of it may use asyncio's tasks, futures, events, time-outs and timers, all of
which a simulation can drive. It may not use threads, sockets, files, `time` or global `random`.
"""

import asyncio
from collections.abc import (
    AsyncIterator,
    Awaitable,
    Callable,
    Coroutine,
    Iterable,
    Mapping,
    Sequence,
)
from random import Random
from signal import Signals
from typing import Any, Literal, Protocol

from msgspec import Struct

from simoom_system.host.log import Log

CrashPoint = Literal["after-state-write", "after-task-start", "after-task-exit"]


class DatabaseConnection(Protocol):
    """What the system uses of a `sqlite3.Connection`."""

    def execute(self, sql: str, parameters: Any = ..., /) -> Iterable[Any]: ...

    def executemany(self, sql: str, parameters: Iterable[Any], /) -> object: ...

    def commit(self) -> None: ...

    def rollback(self) -> None: ...

    def close(self) -> None: ...

    def __enter__(self) -> object: ...

    def __exit__(self, error_type: Any, error: Any, traceback: Any, /) -> Literal[False] | None: ...


class Disk(Protocol):
    """The machine's data directory. Paths are relative to it, with `/` between the parts.

    When it is full, a write raises `OSError`, and a database's `sqlite3.OperationalError`.
    """

    def read(self, path: str) -> bytes | None: ...

    def write(self, path: str, content: bytes) -> None:
        """Replace the file in one step, making its directories."""

    def make_directory(self, path: str) -> None: ...

    def entries(self, directory: str) -> list[str]:
        """The sorted names in a directory; none if it is missing."""

    def exists(self, path: str) -> bool: ...

    def remove(self, path: str) -> None:
        """Remove a file or a whole directory, if it is there."""

    def rename(self, path: str, new_path: str) -> None: ...

    def open_database(self, path: str) -> DatabaseConnection:
        """Open or create a one-file database. Damage shows as `sqlite3.Error` when it is read.

        End each transaction by calling `commit()` before the next `await`, and close the
        connection before moving or removing its file.
        """


class Connection(Protocol):
    """Whole messages, in order, until either side closes or the network breaks it."""

    def send(self, message: bytes) -> None:
        """Never blocks or fails: a broken connection shows as `Receiver.closed`."""

    def close(self) -> None:
        """The other side hears of it; this side's receiver is not called again."""


class Receiver(Protocol):
    def received(self, message: bytes) -> None: ...

    def closed(self) -> None: ...


class HttpRequest(Struct, frozen=True):
    method: str
    path: str  # Still percent-encoded, so that an ID may hold a slash.
    query: Mapping[str, Sequence[str]] = {}
    body: bytes = b""


class HttpResponse(Struct, frozen=True):
    status: int
    body: bytes | AsyncIterator[bytes]  # A stream yields whole lines.
    headers: Mapping[str, str] = {}


HttpHandler = Callable[[HttpRequest], Awaitable[HttpResponse]]


class Network(Protocol):
    async def connect(self, receiver: Receiver, server: str) -> Connection:
        """Dial a server. Raises `ConnectionError`; a silent link may connect and say nothing."""

    async def listen(self, accept: Callable[[Connection], Receiver]) -> None:
        """Start accepting connections from agents and other servers."""

    async def serve_http(self, handler: HttpHandler) -> None:
        """Start answering on this machine's API port."""


class ProcessId(Struct, frozen=True):
    """PIDs come round again after a reboot, so a process is also known by its birth."""

    pid: int
    birth: str


class TaskProcess(Struct, frozen=True):
    task: ProcessId
    executor: ProcessId | None  # None once the task has outlived it.
    started_at: float  # By the wall clock of the agent that launched it.
    env: Mapping[str, str]


class Processes(Protocol):
    @property
    def boot_id(self) -> str:
        """It changes with each reboot, when the loop's monotonic clock may start over."""

    async def launch(
        self, command: Sequence[str], env: Mapping[str, str], exit_file: str
    ) -> TaskProcess:
        """Start an executor, which starts the task. Both outlive the agent. Raises `OSError`.

        When the task ends, the executor writes its exit code, or minus its signal, as decimal
        text to `exit_file` on the disk (if that directory is still there), and then ends.
        """

    def tasks(self) -> list[TaskProcess]:
        """Every live task on the machine, whichever agent launched it, oldest first."""

    def is_alive(self, process: ProcessId) -> bool: ...

    async def ended(self, process: ProcessId) -> None:
        """Return once the process is gone."""

    def signal(self, process: ProcessId, signal: Signals) -> None:
        """Does nothing if the process is gone."""


class Host(Protocol):
    """One life of one process. After a kill, nothing done through it has any effect.

    A life runs one main coroutine. A graceful stop cancels it; when it returns or raises, the
    process exits, and its other tasks and timers end with it.
    """

    @property
    def disk(self) -> Disk: ...

    @property
    def network(self) -> Network: ...

    @property
    def processes(self) -> Processes: ...

    @property
    def shared_log(self) -> Log | None:
        """None unless this is one of several servers."""

    @property
    def monotonic_clock_id(self) -> str:
        """The loops of two lives with the same ID, which has no space, tell the same time."""

    def now(self) -> float:
        """Seconds since the Unix epoch."""

    def random(self, purpose: str) -> Random:
        """This machine's stream for one purpose. It does not start over after a restart."""

    def spawn(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        """Run in the background. An exception here, or in any timer, crashes the process."""

    def log(self, message: str) -> None: ...

    def crash_point(self, point: CrashPoint) -> None:
        """Die here, if a fault has been armed for this point."""
