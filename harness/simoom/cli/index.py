"""Commands that make runs end by bringing the index of their results up to date."""

import os
from collections.abc import Callable
from functools import wraps
from typing import Any


def refreshing_the_index(command: Callable[..., int]) -> Callable[..., int]:
    @wraps(command)
    def refreshing(**options: Any) -> int:
        code = command(**options)
        if os.path.isdir(options["out"]):  # noqa: PTH112  # `Path.is_dir` can raise.
            from simoom.report.index import refresh_index

            refresh_index(options["out"])
        return code

    return refreshing
