"""What a fault needs from a cluster. Simulated machines and containers both provide it.

Methods that act return once the machine has taken the order; methods that look report what is
really there. Each fault acts, then looks. What one module's faults alone need is a protocol in
that module, as `disk.FillableDisk` is.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from random import Random
from signal import Signals
from typing import Any, Literal, NamedTuple, Protocol

AgentState = Literal["up", "paused", "down"]
CrashPoint = Literal["after-state-write", "after-task-start", "after-task-exit"]
CutMode = Literal["stall", "drop", "refuse"]
Channel = Literal["rpc", "gossip"]
Direction = Literal["both", "out", "in"]  # Of bytes, as the link's opener sees it.
StateFormat = Literal["sqlite", "bolt"]


@dataclass(frozen=True)
class LinkFaults:
    """Everything that stands on one link. The default is a healthy link."""

    cut: CutMode | None = None
    direction: Direction = "both"
    delay_seconds: float = 0.0  # Each way.
    jitter_seconds: float = 0.0
    rate_kb_per_s: int | None = None


class Way(NamedTuple):
    """Nobody dials a client, and only servers gossip. A datagram's opener is its sender."""

    opener: str
    server: str
    channel: Channel = "rpc"


class Link(Protocol):
    """The connections that one machine opens to one server. Its faults outlast any reboot."""

    @property
    def way(self) -> Way: ...

    @property
    def faults(self) -> LinkFaults: ...

    async def set_faults(self, faults: LinkFaults) -> None:
        """With the opener off, they are put in place before its agent next starts."""

    async def shows(self, faults: LinkFaults) -> bool:
        """Whether the link really behaves so: where it is cut, no bytes cross."""

    async def reset_connections(self) -> bool:
        """Break every open connection, and say whether they are gone."""


@dataclass(frozen=True)
class TaskProcess:
    alloc: str
    task: str
    pid: int
    executor_pid: int | None  # None once the task has outlived it.


class Machine(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def is_server(self) -> bool: ...

    @property
    def links(self) -> Sequence[Link]:
        """Those that it opens."""

    @property
    def state_format(self) -> StateFormat: ...

    async def is_on(self) -> bool: ...

    async def power_off(self) -> None: ...

    async def power_on(self) -> None:
        """Boot, restore the link's faults, and start the agent."""

    async def agent_state(self) -> AgentState:
        """`down` on a machine that is off."""

    async def signal_agent(self, signal: Signals) -> None:
        """SIGKILL, SIGTERM (a graceful stop), SIGSTOP or SIGCONT."""

    async def start_agent(
        self,
        defects: Sequence[str] | None = None,
        release: str | None = None,
        keys: Mapping[str, Any] | None = None,
    ) -> None:
        """Returns once the process has been launched. What is given stays for later starts.

        `keys` are those of a client in a scenario file, such as `datacenter`.
        """

    async def arm_crash(self, point: CrashPoint, skip: int) -> None: ...

    async def disarm_crash(self) -> bool:
        """Whether one was still armed."""

    async def task_processes(self) -> list[TaskProcess]:
        """The live ones; none on a machine that is off."""

    async def kill(self, pid: int) -> None: ...

    async def is_alive(self, pid: int) -> bool: ...

    # A shifted clock and a full disk outlast a restart of the agent, and a reboot.

    @property
    def clock_offset(self) -> float:
        """In seconds, as last set."""

    async def set_clock_offset(self, seconds: float) -> None: ...

    async def shows_clock_offset(self) -> bool:
        """Whether the agent, if there is one, really reads that time."""

    @property
    def disk_is_full(self) -> bool:
        """As last set."""

    # The disk can be reached whether the machine is on or off.

    async def read_state(self) -> bytes | None:
        """The agent's state DB, as of its last commit."""

    async def write_state(self, content: bytes | None) -> None:
        """Replace the state DB, or with None delete it."""

    async def alloc_directories(self) -> list[str]:
        """The IDs of the allocs that have a directory."""

    async def wipe(self, what: Literal["alloc-dirs", "data-dir"]) -> None: ...


class Fleet(Protocol):
    @property
    def machines(self) -> dict[str, Machine]:
        """By name, servers first."""

    @property
    def saved_states(self) -> dict[str, bytes]:
        """What `save_state` has copied, by machine."""

    def random(self, purpose: str) -> Random: ...
