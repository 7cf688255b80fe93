"""What a task leaves in its alloc's directory, which outlasts the loss of the state DB.

A full disk refuses a new note, but still lets the old one be renamed. So what a later agent could
not work out from the exit file goes into the name: `note+signalled` tells it that an exit code of 0
was no success.
"""

from contextlib import suppress
from functools import partial
from urllib.parse import quote

from msgspec.structs import replace

from simoom_system.agent.backlog import Backlog, WriteOrder
from simoom_system.agent.records import DamagedRecord, TaskRecord, seal, unseal
from simoom_system.config import ALLOC_DIRECTORY
from simoom_system.host.interface import Disk

_NOTE = "note"


def alloc_directory(alloc_id: str) -> str:
    return f"{ALLOC_DIRECTORY}/{alloc_id}"


class TaskDirectory:
    def __init__(self, disk: Disk, alloc_id: str, task: str) -> None:
        self._disk = disk
        self._path = f"{alloc_directory(alloc_id)}/task-{quote(task, safe='')}"
        self._note_file = f"{self._path}/{_NOTE}"
        self.exit_file = f"{self._path}/exit"

    def make(self, backlog: Backlog) -> None:
        backlog.write(WriteOrder.FILE, self._path, partial(self._disk.make_directory, self._path))

    def exit_code(self) -> int | None:
        try:
            return int(self._disk.read(self.exit_file) or b"")
        except ValueError:
            return None

    def note(self) -> TaskRecord | None:
        """Returns the task's record without its handle. It is never older than the DB's."""
        if not self._disk.exists(self._path):
            return None
        name = self._name_of_note()
        try:
            record = unseal("note", self._disk.read(f"{self._path}/{name}"), TaskRecord)
        except DamagedRecord:
            return None
        return _with_marks(record, name.split("+")[1:])

    def write_note(self, backlog: Backlog, record: TaskRecord) -> None:
        if not backlog.write(WriteOrder.FILE, self._note_file, partial(self._write_note, record)):
            self._mark_note(record)

    def note_launch(self, backlog: Backlog, record: TaskRecord) -> bool:
        """Store that a process may exist. Returns False if it cannot: then none may start."""

        def write() -> None:
            self._disk.remove(self.exit_file)
            self._write_note(replace(record, launched=True))

        if not backlog.is_clear:
            return False
        if backlog.write(WriteOrder.FILE, self._note_file, write):
            return True
        self.write_note(backlog, record)
        return False

    def _write_note(self, record: TaskRecord) -> None:
        self._disk.write(self._note_file, seal("note", replace(record, handle=None)))

    def _name_of_note(self) -> str:
        """Returns the newest note's file name: the plain one, or else that with the most marks."""
        if self._disk.exists(self._note_file):
            return _NOTE
        marked = (name for name in self._disk.entries(self._path) if name.startswith(f"{_NOTE}+"))
        return max(marked, key=len, default=_NOTE)

    def _mark_note(self, record: TaskRecord) -> None:
        with suppress(OSError):  # There may be no note, or no renaming either.
            name = self._name_of_note()
            marks = sorted({*name.split("+")[1:], *_marks(record)})
            if (marked := "+".join([_NOTE, *marks])) != name:
                self._disk.rename(f"{self._path}/{name}", f"{self._path}/{marked}")


def _marks(record: TaskRecord) -> list[str]:
    state = record.state
    was_stopped = state.state == "dead" and not (state.failed or state.succeeded)
    facts = {
        "failed": state.failed,
        "signalled": record.signalled or was_stopped,
        "silenced": record.silenced,
    }
    return [mark for mark, holds in facts.items() if holds]


def _with_marks(record: TaskRecord, marks: list[str]) -> TaskRecord:
    return replace(
        record,
        state=replace(record.state, failed=record.state.failed or "failed" in marks),
        signalled=record.signalled or "signalled" in marks,
        silenced=record.silenced or "silenced" in marks,
    )
