"""The server's state on disk: one row of JSON for each object, in the form that events carry."""

import sqlite3
from collections.abc import Sequence

from simoom_system.host.interface import DatabaseConnection
from simoom_system.host.log import Entry

FORMAT = 1

_PUT = (
    "INSERT INTO objects VALUES (?, ?, ?)"
    " ON CONFLICT (kind, key) DO UPDATE SET body = excluded.body"
)
_REMOVE = "DELETE FROM objects WHERE kind = ? AND key = ?"


class NewerFormat(Exception):
    pass


class Database:
    def __init__(self, connection: DatabaseConnection, *, is_new: bool = False) -> None:
        self._connection = connection
        self._is_empty = is_new
        found = 0
        if not is_new:
            [(found,)] = connection.execute("PRAGMA user_version")
        if found > FORMAT:
            raise NewerFormat(
                f"the server's state has format {found}, and this release reads up to {FORMAT}"
            )
        if found < FORMAT:
            connection.execute(
                "CREATE TABLE IF NOT EXISTS objects"
                " (kind TEXT, key TEXT, body BLOB NOT NULL, UNIQUE (kind, key))"
            )
            connection.execute(f"PRAGMA user_version = {FORMAT}")
            connection.commit()

    def read(self, kind: str) -> list[bytes]:
        """Returns the rows of that kind, in the order of their first writing."""
        if self._is_empty:
            return []
        query = "SELECT body FROM objects WHERE kind = ? ORDER BY rowid"
        return [body for (body,) in self._connection.execute(query, (kind,))]

    def kinds(self) -> list[str]:
        query = "SELECT DISTINCT kind FROM objects ORDER BY kind"
        return [kind for (kind,) in self._connection.execute(query)]

    def commit(self, entries: Sequence[Entry]) -> None:
        """Store all of them, or raise `sqlite3.OperationalError` and store none."""
        self._is_empty = False
        try:
            rows: list[tuple[str, str, bytes]] = []
            for entry in entries:
                if entry.replaces_all:
                    self._connection.execute("DELETE FROM objects")
                    rows = []
                rows += entry.rows
                if entry.removed:
                    self._connection.executemany(_PUT, rows)
                    self._connection.executemany(_REMOVE, entry.removed)
                    rows = []
            rows.append(("Index", "", b"%d" % entries[-1].index))
            self._connection.executemany(_PUT, rows)
            self._connection.commit()
        except sqlite3.OperationalError:
            self._connection.rollback()
            raise
