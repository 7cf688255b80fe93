"""A simulated file, and the SQLite database that it may hold.

Most databases are written all through a run and never read. So a statement that cannot fail is
deferred, and SQLite runs it only when somebody reads the database or its file.
"""

import sqlite3
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import lru_cache
from itertools import chain, groupby
from operator import itemgetter
from typing import Any, Self

Statement = tuple[str, Iterable[Any]]  # With the parameters of each time that it is run.

_READ_ONLY = ("SELECT", "PRAGMA", "BEGIN", "ROLLBACK")
_SETS_UP = ("CREATE TABLE IF NOT EXISTS", "PRAGMA user_version =")
_MOST_DEFERRED = 20_000


class File:
    __slots__ = ("_bytes", "_connection", "_deferred", "is_open", "is_sound")

    def __init__(self, content: bytes | None = None) -> None:
        self.is_sound = content is None  # Only SQLite has written it.
        self.is_open = False  # As a database.
        self._bytes = content or b""
        self._connection: sqlite3.Connection | None = None  # If there is one, it has the content.
        self._deferred: list[Statement] = []  # Committed, and not yet run.

    @property
    def is_blank(self) -> bool:
        return not (self._bytes or self._deferred or self._connection)

    def content(self) -> bytes:
        if self._deferred or (self._connection and not self._connection.in_transaction):
            self._serialize(self.connection())
            if not self.is_open:
                self.close()
        return self._bytes

    def connection(self) -> sqlite3.Connection:
        """Returns SQLite's connection to the content, with every deferred statement run."""
        if self._connection is None:
            # One thread at a time runs a simulation, but it need not always be the same one.
            self._connection = sqlite3.connect(":memory:", check_same_thread=False)
            if self._bytes:
                self._connection.deserialize(self._bytes)
        if self._deferred:
            _run(self._connection, self._deferred)
            self._connection.commit()
        return self._connection

    def defer(self, statements: list[Statement]) -> None:
        self._deferred += statements
        if len(self._deferred) > _MOST_DEFERRED:
            self.connection()

    def close(self) -> None:
        self.is_open = False
        if self._connection is not None:
            self._serialize(self._connection)
            self._connection.close()
            self._connection = None

    def _serialize(self, connection: sqlite3.Connection) -> None:
        with suppress(sqlite3.Error):  # SQLite has no image of a database with no page yet.
            self._bytes = connection.serialize()


class SimDatabase:
    """An open database, which behaves as a `sqlite3.Connection` to the file would."""

    def __init__(
        self, file: File, on_commit: Callable[[], None], disk_is_full: Callable[[], bool]
    ) -> None:
        file.is_open = True
        self._file = file
        self._on_commit = on_commit
        self._disk_is_full = disk_is_full
        self._is_closed = False
        # An open transaction is either deferred as a whole, or under way in SQLite.
        self._deferred: list[Statement] = []
        self._under_way: sqlite3.Connection | None = None

    def execute(self, sql: str, parameters: Any = (), /) -> Iterable[Any]:
        if not self._can_defer(sql):
            return self._run_now(sqlite3.Connection.execute, sql, parameters)
        if self._deferred or not sql.startswith(_SETS_UP):
            self._deferred.append((sql, (parameters,)))
        else:
            self._file.defer([(sql, ())])  # Outside a transaction, it commits by itself.
        return ()

    def executemany(self, sql: str, parameters: Iterable[Any], /) -> None:
        if self._can_defer(sql):
            self._deferred.append((sql, list(parameters)))
        else:
            self._run_now(sqlite3.Connection.executemany, sql, parameters)

    def commit(self) -> None:
        if self._deferred:
            self._require_writable("COMMIT")
            self._file.defer(self._deferred)
            self._deferred = []
        elif self._under_way is not None:
            self._require_writable("COMMIT")
            self._under_way.commit()
            self._under_way = None
        else:
            return
        self._on_commit()

    def rollback(self) -> None:
        self._deferred = []
        connection, self._under_way = self._under_way, None
        if connection is not None:
            connection.rollback()

    def close(self) -> None:
        if not self._is_closed:
            self._is_closed = True
            with suppress(sqlite3.Error):
                self.rollback()
            self._file.close()
            self._file = File()  # Its dead process must not keep the content in memory.

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: Any, error: Any, traceback: Any, /) -> None:
        if error_type is None:
            self.commit()
        else:
            self.rollback()

    def _can_defer(self, sql: str) -> bool:
        self._require_writable(sql)
        if self._under_way is not None or not self._file.is_sound:
            return False
        if _meets_no_conflict(sql) or sql.startswith(_SETS_UP):
            return True
        creates = sql.startswith("CREATE TABLE") if self._deferred else sql == "BEGIN"
        return creates and self._file.is_blank

    def _run_now(
        self, method: Callable[..., sqlite3.Cursor], sql: str, parameters: Any
    ) -> sqlite3.Cursor:
        connection = self._file.connection()
        try:
            _run(connection, self._deferred)
            return method(connection, sql, parameters)
        finally:
            self._under_way = connection if connection.in_transaction else None

    def _require_writable(self, sql: str) -> None:
        """A full disk refuses even a deletion, which needs room for its journal."""
        if self._is_closed:
            raise sqlite3.ProgrammingError("Cannot operate on a closed database.")
        if self._disk_is_full() and not sql.lstrip().upper().startswith(_READ_ONLY):
            self.rollback()
            error = sqlite3.OperationalError("database or disk is full")
            error.sqlite_errorcode, error.sqlite_errorname = sqlite3.SQLITE_FULL, "SQLITE_FULL"
            raise error


def _run(connection: sqlite3.Connection, statements: list[Statement]) -> None:
    for sql, alike in groupby(statements, itemgetter(0)):
        if _meets_no_conflict(sql):
            connection.executemany(sql, chain.from_iterable(map(itemgetter(1), alike)))
        else:
            for _ in alike:
                connection.execute(sql)
    statements.clear()


@lru_cache(maxsize=64)
def _meets_no_conflict(sql: str) -> bool:
    is_upsert = sql.startswith("INSERT") and "ON CONFLICT" in sql
    return is_upsert or sql.startswith(("REPLACE", "DELETE"))
