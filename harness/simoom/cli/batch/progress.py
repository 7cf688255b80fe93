"""What a batch is doing just now, on standard error."""

import sys
from contextlib import suppress

from simoom.cli.batch.runs import Run
from simoom.printable import printable

_LONGEST_STEP = 160


class Progress:
    """Steps scroll by. A terminal also has a count of runs on its last line."""

    def __init__(self, total: int, *, side_by_side: bool) -> None:
        self._total = total
        self._side_by_side = side_by_side
        self._on_terminal = sys.stderr.isatty()
        self._narrating: Run | None = None
        self._drawn = False

    def step(self, run: Run, line: str) -> None:
        self.erase()
        which = f"{run.label} on {run.options.target}, seed {run.options.seed}"
        if len(line) > _LONGEST_STEP:
            line = f"{line[:_LONGEST_STEP]}..."
        if self._side_by_side:
            line = f"[{which}] {line}"
        elif self._narrating is not run:
            self._narrating = run
            _write(f"{printable(which)}\n")
        _write(f"{printable(line)}\n")

    def count(self, finished: int) -> None:
        if self._on_terminal:
            self._drawn = True
            _write(f"\r\x1b[K{finished} of {self._total} runs done\r")

    def erase(self) -> None:
        if self._drawn:
            self._drawn = False
            _write("\r\x1b[K")


def _write(text: str) -> None:
    with suppress(OSError):  # Nobody is watching any more, which is no reason to fail a run.
        sys.stderr.write(text)
        sys.stderr.flush()
