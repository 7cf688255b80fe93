"""A job file's text, and where it came from."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from pathlib import Path
from typing import Any, Self

from msgspec import to_builtins

from simoom.errors import BadInput

ApiJob = dict[str, Any]
# The way from a job to one of its values, such as ("TaskGroups", 0, "Count").
KeyPath = tuple[str | int, ...]

MAX_FILE_BYTES = 1024 * 1024
MAX_NESTING = 32


@dataclass(frozen=True)
class JobSource:
    """`name` and `first_line` place errors. `folder` is where `file()` looks first."""

    text: str
    name: str
    first_line: int = 1
    folder: Path = Path()
    variables: Mapping[str, Any] = field(default_factory=dict)
    var_files: Sequence[Path] = ()

    @classmethod
    def from_file(
        cls,
        path: Path,
        variables: Mapping[str, Any] | None = None,
        var_files: Sequence[Path] = (),
    ) -> Self:
        return cls(read_text(path), str(path), 1, path.parent, variables or {}, var_files)

    def clean_text(self) -> str:
        if len(self.text.encode(errors="replace")) > MAX_FILE_BYTES:
            raise BadInput(f"{self.name}:{self.first_line}: the job is larger than 1 MB")
        return _clean(self.text)


def read_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise BadInput(f"{path}: cannot be read: {error.strerror}") from None
    if len(content) > MAX_FILE_BYTES:
        raise BadInput(f"{path}: the file is larger than 1 MB")
    try:
        return _clean(content.decode("utf-8-sig"))
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise BadInput(f"{path}:{line}: the file is not UTF-8 text") from None


def _clean(text: str) -> str:
    return text.removeprefix("\N{BYTE ORDER MARK}").replace("\r\n", "\n").replace("\r", "\n")


def copy_of(job: ApiJob) -> ApiJob:
    """As `deepcopy`, which takes twenty times as long."""
    copy: ApiJob = to_builtins(job)
    return copy


def nearest(name: str, known: Iterable[str], cutoff: float = 0.6) -> str | None:
    by_lower_case = {option.lower(): option for option in known}
    close = get_close_matches(name.lower()[:100], by_lower_case, n=1, cutoff=cutoff)
    return by_lower_case[close[0]] if close else None


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """The end of a message: a suggestion, or nothing."""
    close = nearest(name, known)
    return f". Did you mean {close!r}?" if close else ""
