"""The server's state on disk: one row of JSON for each object, in the form that events carry."""

import sqlite3
from collections.abc import Iterable

FORMAT = 1


class NewerFormat(Exception):
    pass


class Database:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        (found,) = connection.execute("PRAGMA user_version").fetchone()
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
        """In the order of their first writing."""
        query = "SELECT body FROM objects WHERE kind = ? ORDER BY rowid"
        return [body for (body,) in self._connection.execute(query, (kind,))]

    def index(self) -> int:
        return max(map(int, self.read("Index")), default=1)

    def commit(
        self, index: int, rows: Iterable[tuple[str, str, bytes]], removed: list[tuple[str, str]]
    ) -> None:
        self._connection.executemany(
            "INSERT INTO objects VALUES (?, ?, ?)"
            " ON CONFLICT (kind, key) DO UPDATE SET body = excluded.body",
            [("Index", "", b"%d" % index), *rows],
        )
        if removed:
            self._connection.executemany("DELETE FROM objects WHERE kind = ? AND key = ?", removed)
        self._connection.commit()
