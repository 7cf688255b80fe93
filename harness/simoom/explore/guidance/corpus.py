"""The recipes that reached something new, kept in a folder from one exploration to the next.

    FOLDER/SETTING/entries/NAME.json    {"format": 1, "recipe": ..., "cost": N, "points": [...]}
    FOLDER/SETTING/runs/NAME.json       {"format": 1, "runs": N}, one for each exploration

What `sim` has reached says nothing of Nomad, so each setting has a folder of its own. Every file is
written whole and then renamed, and no two explorations write different things to one name. So an
interrupt leaves no half of a file, explorations side by side need no lock, and two corpora are
merged by copying one over the other.
"""

import codecs
import hashlib
import os
import uuid
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Annotated, TypeVar

import msgspec
from msgspec import Meta, Struct

from simoom.errors import BadInput
from simoom.explore.recipe import Recipe
from simoom.text_files import MAX_FILE_BYTES

FORMAT = 1


class _File(Struct, frozen=True, kw_only=True):
    format: int


class Entry(_File, frozen=True, kw_only=True):
    format: int = FORMAT
    recipe: Recipe
    cost: Annotated[int, Meta(ge=1, le=10**9)]  # Records on `sim`, and seconds on containers.
    steps: Annotated[int, Meta(ge=0, le=10**9)] = 0
    points: frozenset[int]


class _Runs(_File, frozen=True, kw_only=True):
    format: int = FORMAT
    runs: Annotated[int, Meta(ge=0)]


F = TypeVar("F", bound=_File)


class Corpus:
    """With no folder it begins empty and writes nothing."""

    def __init__(
        self, folder: Path | None = None, warn: Callable[[str], None] = lambda line: None
    ) -> None:
        self.folder = folder
        self.entries: list[Entry] = []  # Those that it held at first.
        self.earlier_runs = 0
        self._warn = warn
        self._own_name = uuid.uuid4().hex
        self._is_writable = folder is not None
        if folder is not None:
            for part in ("entries", "runs"):
                _prepare(folder / part)
            self.entries = list(self._read_all(folder / "entries", Entry))
            self.earlier_runs = sum(each.runs for each in self._read_all(folder / "runs", _Runs))

    def add(self, entry: Entry) -> None:
        self._write("entries", _name_of(entry.recipe), entry)

    def remove(self, recipe: Recipe) -> None:
        if self.folder is not None:
            with suppress(OSError):  # Another exploration has removed it, or the next one will.
                (self.folder / "entries" / f"{_name_of(recipe)}.json").unlink()

    def note_runs(self, runs: int) -> None:
        """How many this exploration has made so far. The next one then draws other recipes."""
        self._write("runs", self._own_name, _Runs(runs=runs))

    def _write(self, part: str, name: str, content: _File) -> None:
        if self.folder is None or not self._is_writable:
            return
        unfinished = self.folder / part / f".{self._own_name}.part"
        try:
            unfinished.write_bytes(msgspec.json.encode(content, order="deterministic") + b"\n")
            unfinished.replace(self.folder / part / f"{name}.json")
        except OSError as error:
            self._is_writable = False
            self._warn(f"{self.folder}: the corpus is no longer being saved: {error.strerror}")
        finally:
            with suppress(OSError):
                unfinished.unlink()

    def _read_all(self, folder: Path, kind: type[F]) -> Iterator[F]:
        for path in sorted(folder.glob("[!.]*.json")):
            try:
                yield _read(path, kind)
            except FileNotFoundError:  # Another exploration has just removed it.
                continue
            except OSError as error:
                self._warn(f"{path}: left out of the corpus: {error.strerror}")
            except (ValueError, RecursionError, msgspec.MsgspecError) as error:
                self._warn(f"{path}: left out of the corpus, and safe to delete: {error}")


def _read(path: Path, kind: type[F]) -> F:
    if path.stat().st_size > MAX_FILE_BYTES:
        raise ValueError("the file is larger than 1 MB")
    content = path.read_bytes().removeprefix(codecs.BOM_UTF8)
    if (format := msgspec.json.decode(content, type=_File).format) != FORMAT:
        raise BadInput(
            f"{path}: the corpus has format {format}, and this Simoom reads format {FORMAT}. "
            "Upgrade Simoom, or give --corpus another folder"
        )
    return msgspec.json.decode(content, type=kind)


def _prepare(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise BadInput(f"--corpus: cannot make the folder {folder}: {error.strerror}") from None
    if not os.access(folder, os.R_OK | os.W_OK | os.X_OK):
        raise BadInput(f"--corpus: cannot read and write in {folder}")


def _name_of(recipe: Recipe) -> str:
    return hashlib.sha256(msgspec.json.encode(recipe)).hexdigest()[:16]
