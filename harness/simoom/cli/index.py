"""Commands that make runs end by bringing the index of their results up to date."""

from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any


def refreshing_the_index(command: Callable[..., int]) -> Callable[..., int]:
    @wraps(command)
    def refreshing(**options: Any) -> int:
        code = command(**options)
        if _has_entries(options["out"]):  # The index is slow to load.
            from simoom.report.index import refresh_index

            refresh_index(options["out"])
        return code

    return refreshing


def _has_entries(folder: Path) -> bool:
    try:
        return any(folder.iterdir())
    except OSError:
        return False
