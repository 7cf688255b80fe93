"""Commands that make runs end by bringing the index of their results up to date."""

from collections.abc import Callable
from functools import wraps
from typing import Any


def refreshing_the_index(command: Callable[..., int]) -> Callable[..., int]:
    @wraps(command)
    def refreshing(**options: Any) -> int:
        code = command(**options)
        from simoom.report.index import refresh_index

        refresh_index(options["out"])
        return code

    return refreshing
