"""A history on disk: JSON Lines, a header and then one record a line."""

import codecs
import hashlib
import json
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO, TypeVar

import msgspec

from simoom.errors import BadInput
from simoom.history.history import History
from simoom.history.holes import records_of_damage
from simoom.history.records import FORMAT, Aborted, AnyRecord, Header
from simoom.text_files import not_utf_8

Line = TypeVar("Line", bound=Header | AnyRecord)

LONGEST_LINE_BYTES = 64 * 2**20
_LONGEST_SECONDS = 1e15  # Far past any run, and sums of such times are still finite.

_encoder = msgspec.json.Encoder()
_record_decoder: msgspec.json.Decoder[AnyRecord] = msgspec.json.Decoder(AnyRecord)
_whole_decoder = msgspec.json.Decoder(tuple[Header, list[AnyRecord]])
_UNREADABLE = (msgspec.DecodeError, ValueError, RecursionError)


class _Preamble(msgspec.Struct):
    """What the header of every format has."""

    type: str
    format: int


def encode_line(line: Header | AnyRecord) -> bytes:
    return _encoder.encode(line) + b"\n"


def digest(history: History) -> str:
    """Returns a hash that is the same for a run in memory and for its file, however saved."""
    # Reading it back turns a 3 that stands for a float into 3.0, as reading the file would.
    written = msgspec.json.encode((history.header, history.records), order="deterministic")
    as_read = _whole_decoder.decode(written)
    # Not as JSON: whether that leaves out a default depends on the value's identity.
    return hashlib.sha256(ascii(as_read).encode()).hexdigest()


def read_history(path: Path | str) -> History:
    """A file that is cut off in mid-line is read up to there, and marked as aborted.

    One that lacks lines before its last is marked with a gap.
    """
    try:
        with Path(path).open("rb") as file:
            lines = _numbered_lines(path, file)
            header, records = _read_header(path, lines), _read_records(path, lines)
    except OSError as error:
        raise BadInput(f"{path}: cannot read the history: {error.strerror}") from error
    return History(header, [*records, *records_of_damage(header, records)])


def _numbered_lines(path: Path | str, file: BinaryIO) -> Iterator[tuple[int, bytes]]:
    for number, line in enumerate(iter(lambda: file.readline(LONGEST_LINE_BYTES + 1), b""), 1):
        if len(line) > LONGEST_LINE_BYTES:
            raise BadInput(f"{path}:{number}: the line is longer than the limit of 64 MB")
        if number == 1:
            line = line.removeprefix(codecs.BOM_UTF8)
        if line.strip():
            yield number, line


def _read_header(path: Path | str, lines: Iterator[tuple[int, bytes]]) -> Header:
    number, line = next(lines, (1, b""))
    try:
        preamble = msgspec.json.decode(line.decode(), type=_Preamble)
    except UnicodeDecodeError:
        raise BadInput(f"{path}:{number}: {not_utf_8(line)}") from None
    except _UNREADABLE:
        preamble = None
    if preamble is None or preamble.type != "header" or preamble.format < 1:
        cause = "it does not start with a header" if line else "it is empty"
        raise BadInput(f"{path}:{number}: this is not a Simoom history: {cause}")
    if preamble.format > FORMAT:
        raise BadInput(
            f"{path}:{number}: the history has format {preamble.format}, which is newer than "
            f"this Simoom reads (up to {FORMAT}). Upgrade Simoom."
        )
    try:
        return _unambiguous(msgspec.json.decode(line, type=Header), line)
    except _UNREADABLE as error:
        raise BadInput(f"{path}:{number}: bad header: {error}") from error


def _read_records(path: Path | str, lines: Iterator[tuple[int, bytes]]) -> list[AnyRecord]:
    records: list[AnyRecord] = []
    for number, line in lines:
        try:
            records.append(_record(line))
        except _UNREADABLE as error:
            if line.endswith(b"\n"):
                raise BadInput(f"{path}:{number}: bad record: {error}") from error
            at = max((record.at for record in records), default=0.0)
            message = f"the history is cut off in line {number}"
            records.append(Aborted(at=at, outcome="inconclusive", message=message))
    return records


def _record(line: bytes) -> AnyRecord:
    record = _record_decoder.decode(line)
    if abs(record.at) + abs(record.slack) > _LONGEST_SECONDS:
        raise ValueError("its time is out of range")
    return _unambiguous(record, line)


def _unambiguous(decoded: Line, line: bytes) -> Line:
    """Returns `decoded`, unless the line repeats a key, of which msgspec takes the last."""
    if _encoder.encode(decoded) != line.rstrip():
        json.loads(line, object_pairs_hook=_refuse_repeats)
    return decoded


def _refuse_repeats(members: list[tuple[str, object]]) -> None:
    for key, times in Counter(key for key, _ in members).items():
        if times > 1:
            raise ValueError(f"{key!r} is set twice")
