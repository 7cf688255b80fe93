"""The history while it is being written."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import BinaryIO

from msgspec.structs import replace

from simoom.errors import HarnessError
from simoom.history.file import encode_line
from simoom.history.records import AnyRecord, End, Header

Listener = Callable[[Sequence[AnyRecord]], None]


class Journal:
    def __init__(self) -> None:
        self.records: list[AnyRecord] = []
        self.listeners: list[Listener] = []
        self.write_failure: str | None = None
        self._file: BinaryIO | None = None
        self._sealed = False

    def store(self, header: Header, path: Path) -> None:
        """Starts writing to the file, unbuffered, so that a killed harness loses nothing."""
        try:
            self._file = path.open("xb", buffering=0)
        except OSError as error:
            raise HarnessError(f"cannot write the history {path}: {error.strerror}") from error
        self._write([header, *self.records])

    def add(self, record: AnyRecord) -> None:
        self.add_all((record,))

    def add_all(self, records: Sequence[AnyRecord]) -> None:
        """Adds records that came about together, and tells each listener of them at once."""
        if self._sealed:
            return
        self.records += records
        if self._file is not None:
            self._write(records)
        for listener in self.listeners:
            listener(records)

    def seal(self, last: Sequence[AnyRecord] = ()) -> None:
        """Adds the last records, and ignores any later ones: teardown is not part of the run."""
        if self._sealed:
            return
        self._sealed = True
        last = [
            replace(record, records=before) if isinstance(record, End) else record
            for before, record in enumerate(last, len(self.records))
        ]
        self.records += last
        self._write(last)
        if self._file is not None:
            self._file.close()

    def _write(self, lines: Sequence[Header | AnyRecord]) -> None:
        if self._file is None or self.write_failure:
            return
        unwritten = b"".join(map(encode_line, lines))
        try:
            while unwritten:
                unwritten = unwritten[self._file.write(unwritten) :]
        except OSError as error:
            self.write_failure = f"cannot write the history {self._file.name}: {error.strerror}"
