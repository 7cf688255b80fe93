"""The faults' way to the data directory. Paths are relative to it, and contents are base64."""

import base64
import os
import shutil
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext, suppress
from pathlib import Path

STEADY_READ_ATTEMPTS = 100
# A write that fails for want of room may give back what it took, so not quite none.
LEAST_FREE_BYTES = 16 * 1024 * 1024
LEAST_FREE_FILES = 100
SQLITE_SIDE_FILES = ("-journal", "-wal", "-shm")


class Disk:
    def __init__(self, root: Path) -> None:
        self._root = root

    def read_database(self, path: str, sqlite: bool) -> str | None:
        """As of its last commit, even while the agent writes. A damaged one is read as it is."""
        file = self._root / path
        if not file.exists():
            return None
        with _committed(file) if sqlite else nullcontext():
            content = file.read_bytes()
            for _ in range(STEADY_READ_ATTEMPTS):
                before, content = content, file.read_bytes()
                if content == before:
                    return base64.b64encode(content).decode()
        raise OSError(f"{path} never held still for long enough to be read")

    def write_database(self, path: str, content: str | None) -> None:
        file = self._root / path
        for suffix in SQLITE_SIDE_FILES:  # They would be replayed over the new content.
            Path(f"{file}{suffix}").unlink(missing_ok=True)
        if content is None:
            file.unlink(missing_ok=True)
        else:
            replace_file(file, base64.b64decode(content))

    def folders(self, path: str) -> list[str]:
        return sorted(each.name for each in (self._root / path).glob("*") if each.is_dir())

    def empty(self, path: str) -> None:
        empty_folder(self._root / path)


def is_full(folder: Path) -> bool:
    """A file system that has no limit reports a size of 0."""
    room = os.statvfs(folder)
    lacks_bytes = room.f_blocks > 0 and room.f_bavail * room.f_frsize < LEAST_FREE_BYTES
    return lacks_bytes or (room.f_files > 0 and room.f_favail < LEAST_FREE_FILES)


def replace_file(file: Path, content: bytes) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    draft = file.with_name(f"{file.name}.new")
    draft.write_bytes(content)
    draft.replace(file)


def empty_folder(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for entry in folder.iterdir():
        if entry.is_dir() and not entry.is_symlink():
            shutil.rmtree(entry)
        else:
            entry.unlink()


@contextmanager
def _committed(file: Path) -> Iterator[None]:
    """Roll back a write that a kill cut short, and keep writers out for the while."""
    import sqlite3  # Most boots never need it, and each one would pay for it.

    with closing(sqlite3.connect(f"{file.as_uri()}?mode=rw", timeout=1.0, uri=True)) as database:
        with suppress(sqlite3.Error):
            database.execute("PRAGMA wal_checkpoint")
            database.execute("BEGIN")
            database.execute("SELECT count(*) FROM sqlite_master")
        yield
