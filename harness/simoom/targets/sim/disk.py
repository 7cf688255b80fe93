"""A data directory in memory. Its databases are real SQLite images."""

import errno
import sqlite3
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import TypeAlias

from simoom.targets.sim.database import File, SimDatabase

Directory: TypeAlias = "dict[str, Directory | File]"

_PROBE = "probe"


class SimDisk:
    """Access to a machine's files. A full disk still reads, renames and removes."""

    def __init__(
        self,
        root: Directory,
        on_commit: Callable[[], None] = lambda: None,
        is_full: Callable[[], bool] = lambda: False,
    ) -> None:
        self.root = root
        self._is_full = is_full
        self._on_commit = on_commit
        self._databases: list[SimDatabase] = []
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
        self._require_room(path)
        parts = _parts(path)
        directory, name = self._make(parts[:-1]), parts[-1]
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
            self._require_room(path)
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

    def open_database(self, path: str) -> SimDatabase:
        if self._revoked:
            raise sqlite3.OperationalError("the process has ended")
        *parents, name = _parts(path)
        if self._is_full() and not self.exists(path):
            raise sqlite3.OperationalError("unable to open database file")
        file = self._make(parents).setdefault(name, File())
        if not isinstance(file, File):
            raise sqlite3.OperationalError("unable to open database file")
        if file.is_open:
            raise sqlite3.OperationalError("a simulated database takes one connection at a time")
        database = SimDatabase(file, self._on_commit, self._is_full)
        self._databases.append(database)
        return database

    def _require_room(self, path: str) -> None:
        if self._is_full():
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
    return tuple([part for part in path.split("/") if part and part != "."])
