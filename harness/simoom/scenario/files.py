"""Which files are scenarios, and what each is called."""

import os
import re
from collections.abc import Collection, Iterator
from pathlib import Path

from simoom.errors import BadInput

_SCENARIO_SUFFIX = re.compile(r"\.chaos\.ya?ml\Z", re.IGNORECASE)
_ANY_SUFFIX = re.compile(r"(?<=.)(\.chaos)?\.ya?ml\Z", re.IGNORECASE)


def is_scenario_file(path: Path) -> bool:
    """Whether the name is a scenario's. Hidden files are not: editors and macOS leave those."""
    return bool(_SCENARIO_SUFFIX.search(path.name)) and not path.name.startswith(".")


def scenario_name(path: Path) -> str:
    # A name that is not UTF-8 could not be written to the history.
    return _ANY_SUFFIX.sub("", os.fsencode(path.name).decode(errors="replace"))


def find_scenarios(folder: Path, leave_out: Collection[Path] = ()) -> Iterator[Path]:
    return filter(is_scenario_file, find_files(folder, leave_out))


def find_files(folder: Path, leave_out: Collection[Path] = ()) -> Iterator[Path]:
    """Yields the files at any depth in order, but none in hidden folders or in `leave_out`.

    Links to folders are followed, as pytest follows them. No folder is searched twice.
    """

    def refuse(error: OSError) -> None:
        raise BadInput(f"{error.filename}: {error.strerror}")

    unwanted = {path.resolve() for path in leave_out}
    searched: set[Path] = set()
    for parent, folders, files in os.walk(folder, onerror=refuse, followlinks=True):
        if (real := Path(parent).resolve()) in searched:
            folders.clear()
            continue
        searched.add(real)
        folders[:] = sorted(
            name
            for name in folders
            if not name.startswith(".") and Path(parent, name).resolve() not in unwanted
        )
        yield from (Path(parent, name) for name in sorted(files))
