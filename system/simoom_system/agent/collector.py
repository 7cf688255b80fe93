"""Client GC: removes the directories and DB records of finished allocs."""

from collections.abc import Sequence
from functools import partial

from simoom_system.agent.alloc_runner import AllocRunner
from simoom_system.agent.backlog import WriteOrder
from simoom_system.agent.context import Context
from simoom_system.agent.directories import alloc_directory
from simoom_system.agent.reports import Reporter

MAX_ALLOCS = 50


class Collector:
    def __init__(self, context: Context, reporter: Reporter) -> None:
        self._context = context
        self._reporter = reporter
        self._on_disk = 0
        self._collectable: dict[str, AllocRunner] = {}  # In the order in which they became so.

    def count_new_alloc(self) -> None:
        self._on_disk += 1
        self._trim()

    def consider(self, runner: AllocRunner) -> None:
        # Until the server knows that it finished, only this disk keeps it from running again.
        if runner.is_destroyed or not runner.is_finished:
            return
        if self._reporter.is_accepted(runner.status()):
            self._collectable[runner.alloc.id] = runner
            self._trim()

    def collect_all(self) -> None:
        self.destroy(list(self._collectable.values()))

    def destroy(self, runners: Sequence[AllocRunner]) -> None:
        remaining = [runner for runner in runners if not runner.is_destroyed]
        for runner in remaining:
            runner.is_destroyed = True
            self._collectable.pop(runner.alloc.id, None)
        self._on_disk -= len(remaining)
        self.erase([runner.alloc.id for runner in remaining])

    def erase(self, alloc_ids: Sequence[str]) -> None:
        if alloc_ids:
            self._context.database.delete_allocs(alloc_ids)
        remove = self._context.host.disk.remove
        for path in map(alloc_directory, alloc_ids):
            self._context.backlog.write(WriteOrder.REMOVAL, path, partial(remove, path))

    def _trim(self) -> None:
        if self._on_disk > MAX_ALLOCS:
            self.destroy(list(self._collectable.values())[: self._on_disk - MAX_ALLOCS])
