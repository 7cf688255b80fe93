"""A simulated file, and the SQLite connection that may hold it open.

Most databases are written all through a run and never read. So a statement that can meet no
conflict waits, and is run only when somebody looks at the database or at its file.
"""

import sqlite3
from collections.abc import Callable
from contextlib import closing, suppress
from functools import lru_cache
from typing import Any, Literal

Statement = tuple[str, list[Any]]  # With the parameters of each time that it is run.

_WRITES_NOTHING = ("SELECT", "PRAGMA", "BEGIN", "ROLLBACK")
_MOST_WAITING = 20_000


class File:
    __slots__ = ("database", "is_sound", "stored", "waiting")

    def __init__(self, content: bytes | None = None) -> None:
        self.stored = content or b""
        self.is_sound = content is None  # Only SQLite has written it.
        self.database: Database | None = None  # While one is open, it holds the content.
        self.waiting: list[Statement] = []

    def content(self) -> bytes:
        if self.database is None:
            if self.waiting:
                with closing(sqlite3.connect(":memory:")) as connection:
                    connection.deserialize(self.stored)
                    self.catch_up(connection)
                    self.store(connection)
        elif not self.database.in_transaction:
            self.catch_up(self.database)
            self.store(self.database)
        return self.stored

    def catch_up(self, connection: sqlite3.Connection) -> None:
        if self.waiting:
            _run(connection, self.waiting)
            sqlite3.Connection.commit(connection)

    def store(self, connection: sqlite3.Connection) -> None:
        with suppress(sqlite3.Error):  # SQLite has no image of a database with no page yet.
            self.stored = connection.serialize()


class Database(sqlite3.Connection):
    def attach(
        self, file: File, committed: Callable[[], None], refuses_writes: Callable[[], bool]
    ) -> None:
        self._file = file
        self._committed = committed
        self._refuses_writes = refuses_writes
        self._uncommitted: list[Statement] = []
        self._no_rows = self.cursor()
        if file.stored:
            self.deserialize(file.stored)
        file.database = self

    def execute(self, sql: str, parameters: Any = (), /) -> sqlite3.Cursor:
        if self._puts_off(sql, [parameters]):
            return self._no_rows
        return super().execute(sql, parameters)

    def executemany(self, sql: str, parameters: Any, /) -> sqlite3.Cursor:
        parameters = list(parameters)
        if self._puts_off(sql, parameters):
            return self._no_rows
        return super().executemany(sql, parameters)

    def executescript(self, sql: str, /) -> sqlite3.Cursor:
        self._need_room(sql)
        self._catch_up()
        return super().executescript(sql)

    def commit(self) -> None:
        if not self._uncommitted and not self.in_transaction:
            super().commit()  # It refuses if it is closed.
            return
        self._need_room("COMMIT")
        super().commit()
        self._file.waiting += self._uncommitted
        self._uncommitted.clear()
        if len(self._file.waiting) > _MOST_WAITING:
            self._file.catch_up(self)
        self._committed()

    def rollback(self) -> None:
        self._uncommitted.clear()
        super().rollback()

    def __exit__(self, error_type: Any, error: Any, traceback: Any, /) -> Literal[False]:
        if error_type is None:
            self.commit()
        self._uncommitted.clear()
        return super().__exit__(error_type, error, traceback)

    def close(self) -> None:
        if self._file.database is self:
            with suppress(sqlite3.Error):
                self.rollback()
            self._file.store(self)
            self._file.database = None
        super().close()

    def _puts_off(self, sql: str, parameters: list[Any]) -> bool:
        """If not, all that came before the statement has now been run."""
        self._need_room(sql)
        if self._file.is_sound and _meets_no_conflict(sql) and not self.in_transaction:
            self._uncommitted.append((sql, parameters))
            return True
        self._catch_up()
        return False

    def _catch_up(self) -> None:
        if self._file.database is self:
            self._file.catch_up(self)
            _run(self, self._uncommitted)

    def _need_room(self, sql: str) -> None:
        """Even a deletion needs room, for its journal."""
        if self._refuses_writes() and not sql.lstrip().upper().startswith(_WRITES_NOTHING):
            self.rollback()
            error = sqlite3.OperationalError("database or disk is full")
            error.sqlite_errorcode, error.sqlite_errorname = sqlite3.SQLITE_FULL, "SQLITE_FULL"
            raise error


def _run(connection: sqlite3.Connection, statements: list[Statement]) -> None:
    for sql, parameters in statements:
        sqlite3.Connection.executemany(connection, sql, parameters)
    statements.clear()


@lru_cache(maxsize=64)
def _meets_no_conflict(sql: str) -> bool:
    is_upsert = sql.startswith("INSERT") and "ON CONFLICT" in sql
    return is_upsert or sql.startswith(("REPLACE", "DELETE"))
