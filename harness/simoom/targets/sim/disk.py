"""A data directory in memory. Its databases are real SQLite images."""

import errno
import sqlite3
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any, Literal, TypeAlias

Directory: TypeAlias = "dict[str, Directory | File]"

_PROBE = "probe"
_WRITES_NOTHING = ("SELECT", "PRAGMA", "BEGIN", "ROLLBACK")


class File:
    __slots__ = ("database", "stored")

    def __init__(self, content: bytes = b"") -> None:
        self.stored = content
        self.database: Database | None = None  # While one is open, it holds the content.

    def content(self) -> bytes:
        if self.database is not None and not self.database.in_transaction:
            # SQLite has no image of a database with no page yet.
            with suppress(sqlite3.Error):
                self.stored = self.database.serialize()
        return self.stored


class Database(sqlite3.Connection):
    file: File
    committed: Callable[[], None]
    refuses_writes: Callable[[], bool]

    def execute(self, sql: str, parameters: Any = (), /) -> sqlite3.Cursor:
        self._need_room(sql)
        return super().execute(sql, parameters)

    def executemany(self, sql: str, parameters: Any, /) -> sqlite3.Cursor:
        self._need_room(sql)
        return super().executemany(sql, parameters)

    def executescript(self, sql: str, /) -> sqlite3.Cursor:
        self._need_room(sql)
        return super().executescript(sql)

    def commit(self) -> None:
        had_work = self.in_transaction
        if had_work:
            self._need_room("COMMIT")
        super().commit()
        if had_work:
            self.committed()

    def __exit__(self, error_type: Any, error: Any, traceback: Any, /) -> Literal[False]:
        if error_type is None:
            self.commit()
        return super().__exit__(error_type, error, traceback)

    def close(self) -> None:
        if self.file.database is self:
            with suppress(sqlite3.Error):
                self.rollback()
            self.file.content()
            self.file.database = None
        super().close()

    def _need_room(self, sql: str) -> None:
        """Even a deletion needs room, for its journal."""
        if self.refuses_writes() and not sql.lstrip().upper().startswith(_WRITES_NOTHING):
            self.rollback()
            error = sqlite3.OperationalError("database or disk is full")
            error.sqlite_errorcode, error.sqlite_errorname = sqlite3.SQLITE_FULL, "SQLITE_FULL"
            raise error


class SimDisk:
    """One holder's access to a machine's files. A full disk still reads, renames and removes."""

    def __init__(
        self,
        root: Directory,
        committed: Callable[[], None] = lambda: None,
        refuses_writes: Callable[[], bool] = lambda: False,
    ) -> None:
        self.root = root
        self._refuses_writes = refuses_writes
        self._committed = committed
        self._databases: list[Database] = []
        self._revoked = False

    def revoke(self) -> None:
        """Lose what is uncommitted, and send all later changes nowhere."""
        self._revoked = True
        self.root = {}
        while self._databases:
            self._databases.pop().close()

    def read(self, path: str) -> bytes | None:
        found = self._find(_parts(path))
        if isinstance(found, dict):
            raise IsADirectoryError(errno.EISDIR, "Is a directory", path)
        return None if found is None else found.content()

    def write(self, path: str, content: bytes) -> None:
        self._need_room(path)
        *parents, name = _parts(path)
        directory = self._make(parents)
        if isinstance(directory.get(name), dict):
            raise IsADirectoryError(errno.EISDIR, "Is a directory", path)
        directory[name] = File(content)

    def takes_a_write(self) -> bool:
        try:
            self.write(_PROBE, b"")
        except OSError:
            return False
        self.remove(_PROBE)
        return True

    def make_directory(self, path: str) -> None:
        if not self.exists(path):
            self._need_room(path)
        self._make(_parts(path))

    def entries(self, directory: str) -> list[str]:
        found = self._find(_parts(directory))
        return sorted(found) if isinstance(found, dict) else []

    def exists(self, path: str) -> bool:
        return self._find(_parts(path)) is not None

    def remove(self, path: str) -> None:
        *parents, name = _parts(path)
        if isinstance(directory := self._find(parents), dict):
            directory.pop(name, None)

    def rename(self, path: str, new_path: str) -> None:
        found = self._find(_parts(path))
        if found is None:
            raise FileNotFoundError(errno.ENOENT, "No such file or directory", path)
        *parents, name = _parts(new_path)
        directory = self._make(parents)
        self.remove(path)
        directory[name] = found

    def open_database(self, path: str) -> sqlite3.Connection:
        if self._revoked:
            raise sqlite3.OperationalError("the process has ended")
        *parents, name = _parts(path)
        if self._refuses_writes() and not self.exists(path):
            raise sqlite3.OperationalError("unable to open database file")
        file = self._make(parents).setdefault(name, File())
        if not isinstance(file, File):
            raise sqlite3.OperationalError("unable to open database file")
        if file.database is not None:
            raise sqlite3.OperationalError("a simulated database takes one connection at a time")
        # One thread at a time runs a simulation, but it need not always be the same one.
        database = sqlite3.connect(":memory:", factory=Database, check_same_thread=False)
        database.file, database.committed = file, self._committed
        database.refuses_writes = self._refuses_writes
        self._databases.append(database)
        if file.stored:
            database.deserialize(file.stored)
        file.database = database
        return database

    def _need_room(self, path: str) -> None:
        if self._refuses_writes():
            raise OSError(errno.ENOSPC, "No space left on device", path)

    def _find(self, parts: Sequence[str]) -> "Directory | File | None":
        found: Directory | File | None = self.root
        for part in parts:
            if not isinstance(found, dict):
                return None
            found = found.get(part)
        return found

    def _make(self, parts: Sequence[str]) -> Directory:
        directory = self.root
        for part in parts:
            below = directory.setdefault(part, {})
            if isinstance(below, File):
                raise NotADirectoryError(errno.ENOTDIR, "Not a directory", "/".join(parts))
            directory = below
        return directory


@lru_cache(maxsize=1024)
def _parts(path: str) -> tuple[str, ...]:
    return tuple(part for part in path.split("/") if part and part != ".")
