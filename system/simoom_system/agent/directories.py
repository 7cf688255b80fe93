"""What a task leaves in its alloc's directory, which outlasts the loss of the state DB."""

from urllib.parse import quote

from msgspec.structs import replace

from simoom_system.agent.records import DamagedRecord, TaskRecord, seal, unseal
from simoom_system.config import ALLOC_DIRECTORY
from simoom_system.host.interface import Disk


def alloc_directory(alloc_id: str) -> str:
    return f"{ALLOC_DIRECTORY}/{alloc_id}"


class TaskDirectory:
    def __init__(self, disk: Disk, alloc_id: str, task: str) -> None:
        self._disk = disk
        self._path = f"{alloc_directory(alloc_id)}/task-{quote(task, safe='')}"
        self._note_file = f"{self._path}/note"
        self.exit_file = f"{self._path}/exit"

    def make(self) -> None:
        self._disk.make_directory(self._path)

    def exit_code(self) -> int | None:
        try:
            return int(self._disk.read(self.exit_file) or b"")
        except ValueError:
            return None

    def clear_exit_code(self) -> None:
        self._disk.remove(self.exit_file)

    def note(self) -> TaskRecord | None:
        """The task's record, less its handle. It is written before the DB, so is never older."""
        try:
            return unseal("note", self._disk.read(self._note_file), TaskRecord)
        except DamagedRecord:
            return None

    def write_note(self, record: TaskRecord) -> None:
        self._disk.write(self._note_file, seal("note", replace(record, handle=None)))
