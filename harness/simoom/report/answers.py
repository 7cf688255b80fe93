"""A drill's answer: tables and remarks, stored so that the pages show what the terminal did."""

import hashlib
import textwrap
from itertools import zip_longest
from pathlib import Path

import msgspec
from msgspec import Struct

from simoom.engine.folder import file_name
from simoom.errors import BadInput
from simoom.printable import printable
from simoom.report.matrix import columns
from simoom.report.stored import Ending, replace_file

FORMAT = 1
ANSWERS_FOLDER = "drills"

_LINE_WIDTH = 100
_LONGEST_STEM = 40


class Row(Struct):
    cells: list[str]  # Each may have several lines.
    runs: dict[int, str] = {}  # By cell: the folder of its worst run, within the results.


class Table(Struct):
    headings: list[str]
    rows: list[Row]
    parts: list[tuple[str, int]] = []  # A title over the headings, and how many it spans.


class Answer(Struct, kw_only=True):
    format: int = FORMAT
    identity: str  # With the target, what a later answer must share to replace this one.
    target: str
    headline: str
    ending: Ending
    tables: list[Table]
    sections: dict[str, list[str]] = {}
    tested_nomad: bool = False
    finished_at: float  # Seconds since 1970.
    is_comparison: bool = False  # It has no verdict of its own.
    in_allure_results: bool = False


def format_answer(answer: Answer) -> str:
    tables = [format_table(table) for table in answer.tables if table.rows]
    width = max((len(line) for table in tables[:1] for line in table.split("\n")), default=0)
    rule = "-" * min(_LINE_WIDTH, width)
    sections = (_section(title, lines) for title, lines in answer.sections.items())
    parts = [printable(answer.headline), f"\n{rule}\n".join(tables), *sections]
    return "\n\n".join(filter(None, parts))


def format_table(table: Table) -> str:
    lines = [table.headings]
    for row in table.rows:
        lines += map(list, zip_longest(*(cell.split("\n") for cell in row.cells), fillvalue=""))
    if not table.parts:
        return columns(lines)
    blocks, start = [], 0
    for title, span in table.parts:
        block = [title, *columns([line[start : start + span] for line in lines]).split("\n")]
        blocks.append([f"| {line}" if start and (title or line) else line for line in block])
        start += span
    return columns(list(zip(*blocks, strict=True)))


def write_answer(results: Path, answer: Answer) -> None:
    key = hashlib.sha256(f"{answer.identity}\n{answer.target}".encode(errors="replace"))
    stem = file_name(Path(answer.identity).name[:_LONGEST_STEM])
    path = results / ANSWERS_FOLDER / f"{stem}-{key.hexdigest()[:12]}.json"
    path.parent.mkdir(parents=True, exist_ok=True)
    replace_file(path, msgspec.json.encode(_storable(msgspec.to_builtins(answer))))


def read_answer(path: Path) -> Answer:
    try:
        answer = msgspec.json.decode(path.read_text(encoding="utf-8-sig"), type=Answer)
    except (OSError, UnicodeDecodeError, msgspec.DecodeError) as error:
        raise BadInput(f"{path}: cannot read the drill's answer: {error}") from error
    if answer.format > FORMAT:
        raise BadInput(f"{path}: format {answer.format} is newer than this Simoom. Upgrade it.")
    return answer


def _storable(value: object) -> object:
    """A copy with no lone surrogate, which a file name may bring and JSON cannot hold."""
    if isinstance(value, dict):
        return {key: _storable(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_storable(item) for item in value]
    return "\n".join(map(printable, value.split("\n"))) if isinstance(value, str) else value


def _section(title: str, lines: list[str]) -> str:
    items = (
        textwrap.fill(
            printable(line),
            _LINE_WIDTH,
            initial_indent="- ",
            subsequent_indent="  ",
            break_long_words=False,
            break_on_hyphens=False,
        )
        for line in lines
    )
    return "\n".join([f"{title}:", *items])
