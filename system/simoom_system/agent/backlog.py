"""The writes that a full disk has refused, kept in order until it takes them.

Every write of the agent's goes through here. While any is owed, the agent acts on what it holds
in memory and starts no process.
"""

import asyncio
import sqlite3
from collections.abc import Callable
from enum import IntEnum

from simoom_system.alarm import Alarm

_RETRY_SECONDS = 0.5


class WriteOrder(IntEnum):
    """The order of pending writes, which is safe whichever two a crash comes between."""

    FILE = 0  # A note must never be older than the DB.
    DATABASE = 1
    REMOVAL = 2  # Without its directory, an old record in the DB would be believed.


class Backlog:
    def __init__(self, log: Callable[[str], None], on_cleared: Callable[[], None]) -> None:
        self._log = log
        self._on_cleared = on_cleared
        self._pending: dict[tuple[WriteOrder, str], Callable[[], None]] = {}
        self._was_refused = False
        self._retry = Alarm(self._catch_up)

    @property
    def is_clear(self) -> bool:
        return not self._pending

    def write(self, order: WriteOrder, path: str, action: Callable[[], None]) -> bool:
        """Returns whether it was written at once. It replaces a pending write to that path."""
        self._pending[order, path] = action
        self._catch_up()
        return not self._pending

    def _catch_up(self) -> None:
        while self._pending:
            key = min(self._pending)
            try:
                self._pending[key]()
            except (OSError, sqlite3.OperationalError) as error:
                if not self._was_refused:
                    self._log(f"cannot write {key[1]}, and starts no task until it can: {error}")
                self._was_refused = True
                self._retry.set(_RETRY_SECONDS)
                return
            del self._pending[key]
        if self._was_refused:
            self._was_refused = False
            self._retry.cancel()
            self._log("the disk takes writes again")
            asyncio.get_running_loop().call_soon(self._on_cleared)  # Not from inside a write.
