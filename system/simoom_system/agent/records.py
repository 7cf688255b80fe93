"""What the agent stores, and the checksum that every stored record carries."""

from typing import TypeVar
from zlib import crc32

from msgspec import DecodeError, Struct, msgpack

from simoom_system.agent.clock import Wait
from simoom_system.host.interface import ProcessId
from simoom_system.model.alloc import TaskState

T = TypeVar("T")

_CHECKSUM_BYTES = 4
_encode = msgpack.Encoder().encode


class Handle(Struct, frozen=True):
    task: ProcessId
    executor: ProcessId | None


class TaskRecord(Struct, frozen=True, kw_only=True, omit_defaults=True):
    state: TaskState = TaskState()
    handle: Handle | None = None
    launched: bool = False  # A process may exist whose exit has not been dealt with.
    signalled: bool = False  # Asked to stop, so an exit code of 0 is no success.
    restarting: bool = False  # Its process was signalled for an operator's restart.
    last_order: str = ""  # The ID of that order, which may come again.
    silenced: bool = False  # Its alloc is being stopped by `stop_on_client_after`.
    interrupted: bool = False  # A process of it died since the node was last in good standing.
    restart_at: float = 0.0  # By the wall clock.
    restart_wait: Wait | None = None


class DamagedRecord(Exception):
    pass


def seal(key: str, record: object) -> bytes:
    """Returns the encoded record behind a checksum, which covers its key too."""
    body = _encode(record)
    return _checksum(key, body) + body


class Sealed(Struct, frozen=True):
    """A record that SQLite seals as it binds it, so that `sim` need not unless it is read."""

    key: str
    record: object  # Immutable.

    def __conform__(self, _protocol: object) -> bytes:
        return seal(self.key, self.record)


def unseal(key: str, sealed: object, kind: type[T]) -> T:
    if not isinstance(sealed, bytes):
        raise DamagedRecord(f"the record of {key!r} is missing")
    body = sealed[_CHECKSUM_BYTES:]
    if sealed[:_CHECKSUM_BYTES] != _checksum(key, body):
        raise DamagedRecord(f"the record of {key!r} fails its checksum")
    try:
        return msgpack.decode(body, type=kind)
    except DecodeError as error:
        raise DamagedRecord(f"the record of {key!r} cannot be decoded: {error}") from error


def _checksum(key: str, body: bytes) -> bytes:
    return crc32(body, crc32(key.encode())).to_bytes(_CHECKSUM_BYTES)
