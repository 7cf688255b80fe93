"""What is said to a server, and by it: one MessagePack `Call` or `Answer` a message.

Answers may come in any order, and a call may arrive long after its sender gave up on it.
"""

from msgspec import Struct, msgpack

from simoom_system.host.interface import HttpRequest
from simoom_system.model.alloc import Allocation, ClientStatus, TaskState
from simoom_system.model.base import ApiObject


class Message(Struct, frozen=True, tag=True, array_like=True):
    pass


class Register(Message, frozen=True):
    """Sent at each start, and after `UnknownNode`. Answered by `Lease`, as a heartbeat is."""

    node_id: str
    name: str
    datacenter: str
    attributes: dict[str, str]
    cpu_mhz: int
    memory_mb: int
    pool: str = "default"
    node_class: str = ""
    meta: dict[str, str] = {}
    reserved_cpu_mhz: int = 0
    reserved_memory_mb: int = 0
    host_volumes: tuple[str, ...] = ()
    drivers: tuple[str, ...] = ("raw_exec",)


class Heartbeat(Message, frozen=True):
    node_id: str


class Lease(Message, frozen=True):
    ttl_seconds: float
    # Set while the node is `initializing`: it stays so until it has pulled a list at least this
    # new and then sent a `Report` that names that list.
    sync_index: int | None = None


class Pull(Message, frozen=True):
    """Answered by `AllocList` once the node's list has an index above `after_index`, or orders.

    With `after_index` None the answer comes at once, with the server's latest index.
    """

    node_id: str
    after_index: int | None
    wait_seconds: float = 300.0


class AllocEntry(Struct, frozen=True, array_like=True):
    id: str
    alloc_modify_index: int
    client_terminal: bool


class RestartRequest(ApiObject, frozen=True, kw_only=True):
    """The body of the HTTP call. With no name, it is for every task that runs."""

    task_name: str = ""
    all_tasks: bool = False


class Restart(Struct, frozen=True, array_like=True):
    """An operator's order. It comes with each list until `Obeyed` names it."""

    id: str
    alloc_id: str
    request: RestartRequest


class AllocList(Message, frozen=True):
    index: int
    entries: list[AllocEntry]
    orders: list[Restart] = []


class Obeyed(Message, frozen=True):
    """Answered by `Accepted`."""

    order_id: str
    problem: str


class Fetch(Message, frozen=True):
    """Answered by `Fetched`."""

    alloc_ids: list[str]


class Fetched(Message, frozen=True):
    allocs: list[Allocation]  # Each with its job. Those since collected are left out.


class AllocUpdate(Struct, frozen=True, array_like=True):
    id: str
    client_status: ClientStatus
    task_states: dict[str, TaskState]
    healthy: bool | None
    # False if a main task's process died, or was started anew, since the last good contact.
    lived_through: bool
    deployment_id: str = ""  # The one that `healthy` speaks for.


class Report(Message, frozen=True):
    """Answered by `Accepted`, or by `Refused` while the node is down or disconnected."""

    node_id: str
    # Rises with each report of one agent life, and `life` with each life of one boot (its start on
    # the monotonic clock), so that a report held up on a link cannot overwrite a newer one.
    life: float
    sequence: int
    updates: list[AllocUpdate]
    # Set when `updates` covers every alloc that the list with this index held as non-terminal.
    synced_index: int | None = None
    boot_id: str = ""


class Accepted(Message, frozen=True):
    was_ready: bool = False  # The node, when the report came.
    sync_was_stale: bool = False  # The node has been away again since that list was pulled.


class Refused(Message, frozen=True):
    reason: str


class UnknownNode(Message, frozen=True):
    """The answer to a `Heartbeat`, `Pull` or `Report` of a node that must register first."""


class Forward(Message, frozen=True):
    """From follower to leader. Answered by `Forwarded`, or by `Refused` if nothing was done."""

    request: HttpRequest


class Forwarded(Message, frozen=True):
    status: int
    body: bytes
    headers: dict[str, str]


Request = Register | Heartbeat | Pull | Fetch | Report | Obeyed
Reply = Lease | AllocList | Fetched | Accepted | Refused | UnknownNode | Forwarded


class Call(Struct, frozen=True, array_like=True):
    number: int
    request: Request | Forward


class Answer(Struct, frozen=True, array_like=True):
    number: int
    reply: Reply


encode = msgpack.Encoder().encode
decode_call = msgpack.Decoder(Call).decode
decode_answer = msgpack.Decoder(Answer).decode
