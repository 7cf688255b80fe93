"""The log that orders the servers' writes, and says who leads. It stands in for consensus."""

from collections.abc import Sequence
from typing import Protocol

from msgspec import Struct

FIRST_INDEX = 1  # Of the empty state. In a shared log, each entry has the next.


class Event(Struct, frozen=True):
    topic: str
    type: str
    key: str
    body: bytes


class Entry(Struct, frozen=True):
    """One write: what it does to the database, and what the event stream says of it."""

    index: int
    rows: Sequence[tuple[str, str, bytes]] = ()  # Kind, key and body.
    removed: Sequence[tuple[str, str]] = ()
    events: Sequence[Event] = ()
    replaces_all: bool = False  # Its rows are the whole state: a snapshot is being restored.


class Member(Protocol):
    """A server, as the log sees it. It is called on its own loop."""

    @property
    def index(self) -> int:
        """Of the last entry that it applied."""

    def apply(self, entries: Sequence[Entry]) -> bool:
        """Store the next committed entries. False if the disk refused, and nothing was stored."""

    def follow(self, leader: str | None) -> None:
        """Its own name begins a term, with every committed entry applied. Any call ends one."""


class Log(Protocol):
    def was_damaged(self) -> bool:
        """Whether this server's database has changed since its last process left it."""

    def join(self, member: Member) -> Sequence[Entry]:
        """Returns what the log still has of the entries that the member applied before."""

    def append(self, entry: Entry) -> None:
        """For a leader. The entry comes back through `apply` if it commits within the term."""
