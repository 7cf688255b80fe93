"""What the engine needs from a cluster, whatever that cluster is made of."""

from collections.abc import AsyncIterator, Callable, Coroutine, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

from simoom.history.records import AgentSettings, AnyRecord, ClientShape, ClusterShape
from simoom.targets.capabilities import Capabilities, Spelling
from simoom_faults.machine import Fleet

T = TypeVar("T")

Query = Mapping[str, Sequence[str]]


@dataclass(frozen=True)
class ApiReply:
    status: int
    body: bytes
    index: int = 0  # X-Nomad-Index.


class NotSent(ConnectionError):
    """The request certainly had no effect, so it is safe to send again."""


class Api(Protocol):
    """One machine's HTTP API, by a way that no fault touches.

    `path` is percent-encoded. Failure is a `ConnectionError`. A paused process never answers, so
    callers set their own deadlines.
    """

    async def request(
        self, method: str, path: str, query: Query | None = None, body: bytes = b""
    ) -> ApiReply: ...

    def stream(self, path: str, query: Query) -> AbstractAsyncContextManager[AsyncIterator[bytes]]:
        """The lines of a reply that goes on. Entering waits for no line, only for the sending."""


@dataclass(frozen=True, kw_only=True)
class TargetSetup:
    shape: ClusterShape
    seed: int
    defects: tuple[str, ...]
    # Called on the target's loop, with the records of what machines did (power, agent, link,
    # clock, disk and runs), with changes of leader, with gaps in those, and with `Aborted` if the
    # surroundings break.
    record: Callable[[AnyRecord], None]
    server_config: str = ""
    client_config: str = ""


class Target(Fleet, Protocol):
    """One cluster, for one run. Making one starts nothing."""

    @property
    def capabilities(self) -> Capabilities: ...

    @property
    def nomad_version(self) -> str | None:
        """For the record, and None for the reference system. To decide, ask `capabilities`."""

    @property
    def spellings(self) -> frozenset[Spelling]: ...

    @property
    def settings(self) -> AgentSettings: ...

    @property
    def clock_error(self) -> float:
        """How far `now` and `from_unix` may be from the clock that stamps runs."""

    @property
    def stream_lag(self) -> float:
        """How long a change may take from the server to a reader of its stream, just now."""

    def run(self, work: Coroutine[Any, Any, T]) -> T:
        """Block while the work runs on the target's loop. Every method below runs there."""

    def close(self, *, keep: bool = False) -> str | None:
        """Remove the cluster and end the loop, even after a failed start. Called off the loop.

        If the cluster is kept, says how to reach it and how to remove it.
        """

    async def start(self) -> None:
        """Power on the server and the clients. It waits for no agent to answer."""

    async def add_client(self, client: ClientShape) -> None: ...

    def api(self, machine: str) -> Api: ...

    def now(self) -> float:
        """The cluster's clock, which starts near zero."""

    def from_unix(self, seconds: float) -> float:
        """A time that the scheduler gave, on the cluster's clock."""

    async def catch_up(self) -> None:
        """Return once all that any live machine did up to now has been recorded."""

    async def logs(self) -> dict[str, str]:
        """Each machine's scheduler log, over all its lives."""
