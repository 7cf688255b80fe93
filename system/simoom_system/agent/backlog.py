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


class Turn(IntEnum):
    """A crash may come between any two writes, and this order is safe wherever it does."""

    FILE = 0  # A note must never be older than the DB.
    DATABASE = 1
    REMOVAL = 2  # Without its directory, an old record in the DB would be believed.


class Backlog:
    def __init__(self, log: Callable[[str], None], on_cleared: Callable[[], None]) -> None:
        self._log = log
        self._on_cleared = on_cleared
        self._owed: dict[tuple[Turn, str], Callable[[], None]] = {}
        self._was_refused = False
        self._retry = Alarm(self._catch_up)

    @property
    def is_clear(self) -> bool:
        return not self._owed

    def write(self, turn: Turn, path: str, action: Callable[[], None]) -> bool:
        """Says whether it was done at once. It replaces what was owed to the same path."""
        self._owed[turn, path] = action
        self._catch_up()
        return not self._owed

    def _catch_up(self) -> None:
        while self._owed:
            key = min(self._owed)
            try:
                self._owed[key]()
            except (OSError, sqlite3.OperationalError) as error:
                if not self._was_refused:
                    self._log(f"cannot write {key[1]}, and starts no task until it can: {error}")
                self._was_refused = True
                self._retry.set(_RETRY_SECONDS)
                return
            del self._owed[key]
        if self._was_refused:
            self._was_refused = False
            self._retry.cancel()
            self._log("the disk takes writes again")
            asyncio.get_running_loop().call_soon(self._on_cleared)  # Not from inside a write.
