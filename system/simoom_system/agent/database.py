"""The state DB: each alloc as last pulled, and apart from it a record for each task."""

import sqlite3
from collections.abc import Iterable
from contextlib import closing, suppress

from msgspec import Struct, field

from simoom_system.agent.backlog import Backlog, WriteOrder
from simoom_system.agent.records import DamagedRecord, Sealed, TaskRecord, unseal
from simoom_system.config import AGENT_DATABASE
from simoom_system.host.interface import DatabaseConnection, Disk, Host
from simoom_system.model.alloc import Allocation

FORMAT_VERSION = 1
SET_ASIDE = f"{AGENT_DATABASE}.set-aside"
# Counts commits from outside the file, so that an old copy put in its place is known for one.
_SERIAL_FILE = "client/state-serial"
_DRAFT = f"{AGENT_DATABASE}.new"

_TABLES = (
    "meta (key TEXT PRIMARY KEY, record BLOB)",
    "alloc_records (alloc_id TEXT PRIMARY KEY, record BLOB)",
    "task_records (alloc_id TEXT, task TEXT, record BLOB, PRIMARY KEY (alloc_id, task))",
)


class UnreadableState(Exception):
    pass


class StaleState(Exception):
    pass


class NewerState(Exception):
    pass


class StoredState(Struct):
    allocs: dict[str, Allocation] = field(default_factory=dict)
    tasks: dict[str, dict[str, TaskRecord]] = field(default_factory=dict)


def read_state(disk: Disk, node_id: str) -> StoredState:
    if not disk.exists(AGENT_DATABASE):
        return StoredState()
    try:
        with closing(disk.open_database(AGENT_DATABASE)) as connection:
            return _read(connection, node_id, _last_serial(disk))
    # A damaged page can also hold text that is not UTF-8, or claim an absurd length.
    except (sqlite3.Error, DamagedRecord, UnicodeError, MemoryError, OverflowError) as error:
        raise UnreadableState(f"{AGENT_DATABASE} is damaged: {error}") from error


def _read(connection: DatabaseConnection, node_id: str, last_serial: int) -> StoredState:
    meta = dict(connection.execute("SELECT key, record FROM meta"))
    version = unseal("version", meta.get("version"), int)
    if version > FORMAT_VERSION:
        raise NewerState(
            f"{AGENT_DATABASE} has format {version}, and this agent reads up to {FORMAT_VERSION}"
        )
    [(verdict,)] = connection.execute("PRAGMA integrity_check(1)")
    if verdict != "ok":
        raise DamagedRecord(verdict)
    if unseal("node", meta.get("node"), str) != node_id:
        raise StaleState(f"{AGENT_DATABASE} is another node's")
    if unseal("serial", meta.get("serial"), int) < last_serial:
        raise StaleState(f"{AGENT_DATABASE} is an old copy")
    state = StoredState()
    for alloc_id, sealed in connection.execute("SELECT alloc_id, record FROM alloc_records"):
        state.allocs[alloc_id] = unseal(str(alloc_id), sealed, Allocation)
    for alloc_id, task, sealed in connection.execute(
        "SELECT alloc_id, task, record FROM task_records"
    ):
        record = unseal(f"{alloc_id}/{task}", sealed, TaskRecord)
        state.tasks.setdefault(alloc_id, {})[task] = record
    return state


def set_aside(disk: Disk) -> None:
    with suppress(OSError):  # Left in place, it is only overwritten.
        disk.remove(SET_ASIDE)
        disk.rename(AGENT_DATABASE, SET_ASIDE)


def _last_serial(disk: Disk) -> int:
    text = disk.read(_SERIAL_FILE) or b""
    return int(text) if text.isdigit() else 0


class StateDatabase:
    """Changes that the disk refuses are kept, and go into the next commit that it takes."""

    def __init__(self, host: Host, backlog: Backlog, node_id: str, state: StoredState) -> None:
        self._host = host
        self._backlog = backlog
        self._node_id = node_id
        self._serial = self._written_serial = _last_serial(host.disk)
        self._connection: DatabaseConnection | None = None
        self._unwritten = StoredState(
            dict(state.allocs), {key: dict(records) for key, records in state.tasks.items()}
        )
        self._deleted: list[str] = []
        backlog.write(WriteOrder.DATABASE, AGENT_DATABASE, self._write)

    def save_allocs(self, allocs: Iterable[Allocation]) -> None:
        for alloc in allocs:
            self._unwritten.allocs[alloc.id] = alloc
        self._changed()

    def save_task(self, alloc_id: str, task: str, record: TaskRecord) -> None:
        self._unwritten.tasks.setdefault(alloc_id, {})[task] = record
        self._changed()

    def delete_allocs(self, alloc_ids: Iterable[str]) -> None:
        for alloc_id in alloc_ids:
            self._unwritten.allocs.pop(alloc_id, None)
            self._unwritten.tasks.pop(alloc_id, None)
            self._deleted.append(alloc_id)
        self._changed()

    def _changed(self) -> None:
        self._serial += 1
        self._backlog.write(WriteOrder.DATABASE, AGENT_DATABASE, self._write)

    def _write(self) -> None:
        if self._connection is None:
            self._connection = self._create()
        else:
            with self._connection:
                self._put_changes(self._connection)
        self._unwritten, self._deleted = StoredState(), []
        if self._serial > self._written_serial:
            self._host.disk.write(_SERIAL_FILE, str(self._serial).encode())
            self._written_serial = self._serial
            self._host.crash_point("after-state-write")

    def _create(self) -> DatabaseConnection:
        """Each life writes a new file: damage that reading missed must not fail a later write."""
        disk = self._host.disk
        disk.remove(_DRAFT)
        with closing(disk.open_database(_DRAFT)) as draft:
            draft.execute("BEGIN")
            for table in _TABLES:
                draft.execute(f"CREATE TABLE {table}")
            _put_meta(draft, "version", FORMAT_VERSION)
            _put_meta(draft, "node", self._node_id)
            self._put_changes(draft)
            draft.commit()
        # The journal of a commit that a kill cut short would be played into the new file.
        disk.remove(f"{AGENT_DATABASE}-journal")
        disk.rename(_DRAFT, AGENT_DATABASE)
        return disk.open_database(AGENT_DATABASE)

    def _put_changes(self, connection: DatabaseConnection) -> None:
        for alloc_id in self._deleted:
            connection.execute("DELETE FROM alloc_records WHERE alloc_id = ?", [alloc_id])
            connection.execute("DELETE FROM task_records WHERE alloc_id = ?", [alloc_id])
        for alloc_id, alloc in self._unwritten.allocs.items():
            sealed = Sealed(alloc_id, alloc)
            connection.execute("REPLACE INTO alloc_records VALUES (?, ?)", (alloc_id, sealed))
        for alloc_id, records in self._unwritten.tasks.items():
            for task, record in records.items():
                row = (alloc_id, task, Sealed(f"{alloc_id}/{task}", record))
                connection.execute("REPLACE INTO task_records VALUES (?, ?, ?)", row)
        _put_meta(connection, "serial", self._serial)


def _put_meta(connection: DatabaseConnection, key: str, value: object) -> None:
    connection.execute("REPLACE INTO meta VALUES (?, ?)", (key, Sealed(key, value)))
