"""A data directory on a real file system."""

import os
import shutil
import sqlite3
from pathlib import Path


class FileDisk:
    def __init__(self, root: Path) -> None:
        self._root = root

    def read(self, path: str) -> bytes | None:
        try:
            return (self._root / path).read_bytes()
        except FileNotFoundError:
            return None

    def write(self, path: str, content: bytes) -> None:
        target = self._root / path
        target.parent.mkdir(parents=True, exist_ok=True)
        draft = target.with_name(f"{target.name}.draft")
        with draft.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)

    def make_directory(self, path: str) -> None:
        (self._root / path).mkdir(parents=True, exist_ok=True)

    def entries(self, directory: str) -> list[str]:
        try:
            return sorted(entry.name for entry in (self._root / directory).iterdir())
        except FileNotFoundError:
            return []

    def exists(self, path: str) -> bool:
        return (self._root / path).exists()

    def remove(self, path: str) -> None:
        target = self._root / path
        # An executor may write its exit file during the first pass, and so make it fail.
        shutil.rmtree(target, ignore_errors=True)
        if target.is_dir():
            shutil.rmtree(target)
        else:
            target.unlink(missing_ok=True)

    def rename(self, path: str, new_path: str) -> None:
        (self._root / path).replace(self._root / new_path)

    def open_database(self, path: str) -> sqlite3.Connection:
        # The default rollback journal is gone after each commit, so the database is one file.
        target = self._root / path
        target.parent.mkdir(parents=True, exist_ok=True)
        return sqlite3.connect(target)
