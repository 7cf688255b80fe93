"""What a long command is doing just now, on standard error."""

import sys
import time
from contextlib import suppress

from simoom.printable import printable

_REDRAW_SECONDS = 0.2
_LOG_EVERY_SECONDS = 10.0
_ERASE_LINE = "\r\x1b[K"


class Status:
    """Prints lines that stay (`say`) and, on a terminal, one status line that is redrawn."""

    def __init__(self) -> None:
        self._on_terminal = sys.stderr.isatty()
        self._is_drawn = False
        self._updated_at = time.monotonic()

    def say(self, line: str) -> None:
        self.erase()
        _write(f"{printable(line)}\n")

    def draw(self, line: str) -> None:
        if self._on_terminal:
            self._is_drawn = True
            _write(f"{_ERASE_LINE}{printable(line)}\r")

    def update(self, line: str) -> None:
        """Like `draw`, but rate-limited. Without a terminal, it prints the line every 10 s."""
        every = _REDRAW_SECONDS if self._on_terminal else _LOG_EVERY_SECONDS
        if time.monotonic() - self._updated_at >= every:
            self._updated_at = time.monotonic()
            (self.draw if self._on_terminal else self.say)(line)

    def erase(self) -> None:
        if self._is_drawn:
            self._is_drawn = False
            _write(_ERASE_LINE)


def _write(text: str) -> None:
    with suppress(OSError):  # Nobody is watching any more, which is no reason to stop.
        sys.stderr.write(text)
        sys.stderr.flush()
