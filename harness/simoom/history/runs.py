"""The lives of task processes: what really ran."""

from collections.abc import Iterable
from math import inf

from simoom.history.records import AnyRecord, RunEnded, RunSignalled, RunStarted


class Run:
    """One process of one task. It surely lived from `start` to `end`."""

    def __init__(self, started: RunStarted, position: int) -> None:
        self.started = started
        self.signalled: RunSignalled | None = None
        self.ended: RunEnded | None = None
        self.id = started.run
        self.node = started.node
        self.alloc = started.alloc
        self.name = started.name
        self.job = started.job
        self.group = started.group
        self.task = started.task
        self.start = started.at
        self.end = inf
        self.gone_by = inf
        # Places in the history, which order the runs of one machine exactly.
        self.start_position = position
        self.end_position = inf

    def __repr__(self) -> str:
        return f"<Run {self.id} of {self.name}, {self.start} to {self.end}>"

    @property
    def signal_or_kill(self) -> RunSignalled | RunEnded | None:
        """The first sign that something meant to end it."""
        if self.signalled is None and self.ended and self.ended.cause in ("stopped", "killed"):
            return self.ended
        return self.signalled

    @property
    def succeeded(self) -> bool:
        """Whether it exited 0 by itself."""
        return self.ended is not None and self.ended.cause == "exited" and not self.ended.exit_code

    @property
    def finished(self) -> bool:
        """Whether it succeeded unsignalled. After a signal, exit 0 may only mean that it obeyed."""
        return self.succeeded and self.signalled is None


def collect_runs(records: Iterable[AnyRecord]) -> list[Run]:
    runs: dict[str, Run] = {}
    for position, record in enumerate(records):
        if type(record) is RunStarted:
            runs[record.run] = Run(record, position)
        elif type(record) is RunSignalled and (run := runs.get(record.run)):
            run.signalled = run.signalled or record
        elif type(record) is RunEnded and (run := runs.get(record.run)) and not run.ended:
            run.ended, run.end_position = record, position
            run.end, run.gone_by = record.earliest, record.at
    return list(runs.values())
