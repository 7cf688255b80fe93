"""Users' regular expressions. Go's engine takes linear time and ours does not, hence the bounds."""

import math
import re
import time
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from simoom.jobspec.hcl.budget import Runaway
from simoom.jobspec.hcl.values import Unfit

_SECONDS_IN_ALL = 0.2
_LONGEST_PATTERN = 10_000
_MOST_REPEATS = 10_000
_COUNT = re.compile(r"([)}]?)\{(\d+)")


class Patterns:
    """Matches within one allowance of time."""

    def __init__(self) -> None:
        self._seconds_left = _SECONDS_IN_ALL

    def matches(self, pattern: str, text: str) -> Iterator[Any]:
        """Raises Unfit or Runaway."""
        started = time.process_time()
        try:
            yield from _compiled(pattern).finditer(text, timeout=max(self._seconds_left, 1e-6))
        except TimeoutError:
            raise Runaway("the regular expression takes too long") from None
        finally:
            self._seconds_left -= time.process_time() - started


@lru_cache(maxsize=64)
def _compiled(pattern: str) -> Any:
    import regex  # Slow to load, and seldom needed.

    if len(pattern) > _LONGEST_PATTERN:
        raise Unfit("the regular expression is too long")
    # Compiling unrolls counted repeats, and those of groups may multiply.
    counts = [(bool(group), int(count[:9]) or 1) for group, count in _COUNT.findall(pattern)]
    widest = max((count for of_group, count in counts if not of_group), default=1)
    if widest * math.prod(count for of_group, count in counts if of_group) > _MOST_REPEATS:
        raise Unfit("the regular expression repeats too often")
    try:
        return regex.compile(pattern, regex.ASCII)  # As in Go, `\w` and `\d` match only ASCII.
    except (regex.error, RecursionError, OverflowError, KeyError, ValueError) as error:
        raise Unfit(f"not a regular expression: {error}") from None
