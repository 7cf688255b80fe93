"""The steps of a batch as they start, and how many of its runs are done."""

from simoom.cli.batch.runs import Run
from simoom.cli.status import Status

_LONGEST_STEP = 160


class Progress(Status):
    def __init__(self, total: int, *, side_by_side: bool) -> None:
        super().__init__()
        self._total = total
        self._side_by_side = side_by_side
        self._last_shown: Run | None = None

    def step(self, run: Run, line: str) -> None:
        which = f"{run.label} on {run.options.target}, seed {run.options.seed}"
        if len(line) > _LONGEST_STEP:
            line = f"{line[:_LONGEST_STEP]}..."
        if self._side_by_side:
            line = f"[{which}] {line}"
        elif self._last_shown is not run:
            self._last_shown = run
            self.say(which)
        self.say(line)

    def count(self, finished: int) -> None:
        self.draw(f"{finished} of {self._total} runs done")
