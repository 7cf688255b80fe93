"""Users' regular expressions, in RE2's syntax, which is Go's."""

import time
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from simoom.jobspec.hcl.budget import Runaway
from simoom.jobspec.hcl.values import Lacking, Unfit

_SECONDS_IN_ALL = 0.2
_LONGEST_PATTERN = 10_000
# One search cannot be interrupted. At worst it takes a step for each character and instruction.
_MOST_STEPS_IN_A_SEARCH = 10**8
_TOO_SLOW = "the regular expression takes too long"


class Patterns:
    """Matches within one allowance of time."""

    def __init__(self) -> None:
        self._seconds_left = _SECONDS_IN_ALL

    def matches(self, pattern: str, text: str) -> Iterator[Any]:
        """Raises Unfit or Runaway."""
        compiled = _compiled(pattern)
        if compiled.programsize * len(text) > _MOST_STEPS_IN_A_SEARCH:
            raise Runaway(_TOO_SLOW)
        found, end = compiled.finditer(text), None
        while match := self._next(found):
            if match.end() != end:  # Go skips an empty match that touches the one before.
                yield match
            end = match.end()

    def _next(self, found: Iterator[Any]) -> Any:
        if self._seconds_left < 0:
            raise Runaway(_TOO_SLOW)
        started = time.process_time()
        match = next(found, None)
        self._seconds_left -= time.process_time() - started
        return match


@lru_cache(maxsize=64)
def _compiled(pattern: str) -> Any:
    import re2  # Seldom needed.

    if len(pattern) > _LONGEST_PATTERN:
        raise Lacking("the regular expression is too long")
    options = re2.Options()
    options.log_errors = False
    options.max_mem = 2**20  # This bounds the time that compiling takes, too.
    try:
        return re2.compile(pattern, options)
    except re2.error as error:
        cause = error.args[0].decode(errors="replace")[:200]
        raise Unfit(f"not a regular expression: {cause}") from None
