"""A server among its peers: it stores what is committed, and leads when the log says so."""

import asyncio
from collections.abc import Callable, Sequence

from simoom_system.config import ServerConfig
from simoom_system.host.interface import Host
from simoom_system.host.log import Entry, Log
from simoom_system.server.listings import Listings
from simoom_system.server.replica import Replica
from simoom_system.server.state import State
from simoom_system.server.term import Term


class Member:
    def __init__(self, host: Host, config: ServerConfig, replica: Replica, log: Log) -> None:
        self.config = config
        self.replica = replica
        self.leader: str | None = None  # As far as it knows.
        self.term: Term | None = None
        self.listings = Listings()
        self.on_new_leader: dict[Callable[[], None], None] = {}
        self.on_restore: dict[Callable[[], None], None] = {}  # For a leader only.
        self._host = host
        self._log = log

    @property
    def index(self) -> int:
        return self.replica.index

    @property
    def committed_state(self) -> State:
        store = self.term.store if self.term else None
        if store and store.is_committed(store.state.index):
            return store.state
        return self.replica.state

    def apply(self, entries: Sequence[Entry]) -> bool:
        is_stored = self.replica.apply(entries)
        if self.term:
            self.term.store.release_committed()
            if is_stored and entries[-1].replaces_all and self.term.store.is_superseded:
                self._begin_again(self.term)
        return is_stored

    def _begin_again(self, term: Term) -> None:
        term.end()
        self._host.log(f"restored a snapshot, at index {self.index}")
        self.term = Term(self._host, self.config, self.replica, self._log)
        for callback in list(self.on_restore):
            callback()

    def follow(self, leader: str | None) -> None:
        if self.term:
            self.term.end()
        self.leader, self.term = leader, None
        self._host.log(f"{leader or 'nobody'} leads, at index {self.index}")
        if leader == self.config.name:
            self.term = Term(self._host, self.config, self.replica, self._log)
        for callback in list(self.on_new_leader):
            callback()

    async def next_leader(self) -> None:
        """Return when it next learns of a leader, or of the lack of one."""
        changed = asyncio.Event()
        self.on_new_leader[changed.set] = None
        try:
            await changed.wait()
        finally:
            del self.on_new_leader[changed.set]
