"""One server's copy of what is committed: its database, and its stream of events."""

import asyncio
import sqlite3
from collections.abc import Sequence

from simoom_system.config import SERVER_DATABASE
from simoom_system.host.interface import Host
from simoom_system.host.log import Entry
from simoom_system.server.database import Database
from simoom_system.server.events import EventLog
from simoom_system.server.rows import last_index, load_state
from simoom_system.server.state import State

_RETRY_SECONDS = 0.5


class Replica:
    def __init__(self, host: Host, database: Database) -> None:
        self.database = database
        self.index = self.start_index = last_index(database)
        self.events = EventLog()
        self._host = host
        self._state: State | None = None
        self._is_refused = False

    @property
    def state(self) -> State:
        """The committed state, to read. Few ask a follower, so it is built only then."""
        if self._state is None:
            self._state = load_state(self.database)
        return self._state

    def apply(self, entries: Sequence[Entry]) -> bool:
        try:
            self.database.commit(entries)
        except sqlite3.OperationalError as error:
            if not self._is_refused:
                self._host.log(f"cannot store index {entries[0].index}: {error}")
            self._is_refused = True
            return False
        self.index, self._state, self._is_refused = entries[-1].index, None, False
        self._host.crash_point("after-state-write")
        for entry in entries:
            self.events.publish(entry)
        return True


async def start_afresh(host: Host) -> Database:
    """Returns an empty database, as soon as the disk has room for one."""
    while True:
        host.disk.remove(SERVER_DATABASE)
        try:
            return Database(host.disk.open_database(SERVER_DATABASE), is_new=True)
        except sqlite3.OperationalError:
            await asyncio.sleep(_RETRY_SECONDS)
