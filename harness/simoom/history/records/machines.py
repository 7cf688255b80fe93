"""What the machines did. None of this comes from the scheduler."""

from typing import Literal

from simoom.history.records.base import SERVER, Record

AgentState = Literal["up", "paused", "down"]
Channel = Literal["rpc", "gossip"]


class PowerChanged(Record, frozen=True, kw_only=True, tag="power"):
    """Every machine's first record. Going off comes with the end of its agent and its runs."""

    node: str
    on: bool


class AgentChanged(Record, frozen=True, kw_only=True, tag="agent"):
    """The scheduler's process on a machine; on the server's machine, the server."""

    node: str
    state: AgentState
    crashed: bool = False  # It exited, and no step had asked for that.
    detail: str | None = None  # Of a crash: the exit status and its last words.


class LinkChanged(Record, frozen=True, kw_only=True, tag="link"):
    """All that now stands on the connections that a machine opens to a server."""

    node: str
    server: str = SERVER
    channel: Channel = "rpc"  # Only servers gossip.
    cut: Literal["stall", "drop", "refuse"] | None = None
    direction: Literal["both", "out", "in"] = "both"  # Of bytes, as `node` sees it.
    delay: float = 0.0
    jitter: float = 0.0
    rate_kb_per_s: int | None = None


class ClockShifted(Record, frozen=True, kw_only=True, tag="clock"):
    """The wall clock of a machine's agent is now this far ahead, or behind."""

    node: str
    offset: float


class DiskChanged(Record, frozen=True, kw_only=True, tag="disk"):
    """Whether its agent's writes to the data folder now fail."""

    node: str
    full: bool


class RunStarted(Record, frozen=True, kw_only=True, tag="run-started"):
    """One life of one task process began. It names itself from its NOMAD_* environment."""

    run: str  # Unique in the history, such as `client-1/3`.
    node: str
    pid: int
    alloc: str
    name: str
    job: str
    group: str
    task: str
    found_mark: bool | None = None  # An earlier run's. None if it did not look.


class RunSignalled(Record, frozen=True, kw_only=True, tag="run-signalled"):
    """It was asked to stop, by SIGINT or SIGTERM."""

    run: str


class RunEnded(Record, frozen=True, kw_only=True, tag="run-ended"):
    run: str
    # `exited` by its own script; `stopped` when asked, which is exit code 0; `killed` without a
    # word, as by SIGKILL; or lost with the machine's `power`.
    cause: Literal["exited", "stopped", "killed", "power"]
    exit_code: int | None = None


class AgentHolds(Record, frozen=True, kw_only=True, tag="agent-holds"):
    """Of the allocs ever placed on a node: which have a runner, and which a directory."""

    node: str
    after: Literal["gc", "start"]
    runners: tuple[str, ...] = ()
    directories: tuple[str, ...] = ()


MachineRecord = (
    PowerChanged
    | AgentChanged
    | LinkChanged
    | ClockShifted
    | DiskChanged
    | RunStarted
    | RunSignalled
    | RunEnded
    | AgentHolds
)
