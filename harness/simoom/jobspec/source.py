"""A job file's text, and where it came from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from msgspec import to_builtins

from simoom.errors import BadInput
from simoom.text_files import MAX_FILE_BYTES, read_text, with_plain_line_ends

ApiJob = dict[str, Any]
# The way from a job to one of its values, such as ("TaskGroups", 0, "Count").
KeyPath = tuple[str | int, ...]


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
        return with_plain_line_ends(self.text.removeprefix("\N{BYTE ORDER MARK}"))


def copy_of(job: ApiJob) -> ApiJob:
    """Returns a deep copy, twenty times as fast as `deepcopy`."""
    copy: ApiJob = to_builtins(job)
    return copy


def with_surroundings(paths: tuple[KeyPath, ...]) -> list[KeyPath]:
    """Where to look for a problem's line: its paths, then the blocks around the first."""
    return [*paths, *(paths[0][:length] for length in reversed(range(len(paths[0]))))]
