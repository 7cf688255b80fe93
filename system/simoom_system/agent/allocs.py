"""The node's alloc runners: restored from disk, then kept in step with the server's list."""

from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from simoom_system import wire
from simoom_system.agent.alloc_runner import AllocRunner
from simoom_system.agent.collector import Collector
from simoom_system.agent.context import Context
from simoom_system.agent.database import StoredState
from simoom_system.agent.directories import alloc_directory
from simoom_system.agent.records import TaskRecord
from simoom_system.agent.reports import Reporter
from simoom_system.agent.restore import task_records
from simoom_system.alarm import Alarm
from simoom_system.config import ALLOC_DIRECTORY
from simoom_system.defects import Defect
from simoom_system.model.alloc import Allocation

SAVE_INTERVAL_SECONDS = 60.0


class Allocs:
    def __init__(self, context: Context, reporter: Reporter) -> None:
        self.runners: dict[str, AllocRunner] = {}
        self.collector = Collector(context, reporter)
        self._context = context
        self._defects = context.config.defects
        self._reporter = reporter
        self._not_yet_fetched: dict[str, None] = {}  # Restored, and not fetched since.
        self._interrupted: dict[str, AllocRunner] = {}
        self._evictors: dict[str, list[str]] = {}  # By the ID of the alloc that they wait for.
        # What the disk holds of allocs with no runner, kept until the first pull has its say.
        self._leftovers: dict[str, Mapping[str, TaskRecord]] = {}
        self._save_alarm = Alarm(self._save_all)

    def restore(self, state: StoredState) -> None:
        disk = self._context.host.disk
        self._leftovers = {alloc_id: {} for alloc_id in disk.entries(ALLOC_DIRECTORY)}
        self._leftovers.update(state.tasks)
        for alloc in sorted(state.allocs.values(), key=lambda alloc: alloc.create_index):
            stored = state.tasks.get(alloc.id)
            if stored is None:  # Only under restore-without-local-state.
                self._add(alloc, {}).confirm(replace(alloc, waits_for=""))
                continue
            records = task_records(disk, alloc, stored)
            finished = all(record.state.state == "dead" for record in records.values())
            if not finished or disk.exists(alloc_directory(alloc.id)):
                runner = self._add(alloc, records)
                if not runner.is_finished:
                    self._not_yet_fetched[alloc.id] = None

    def drop_unlisted(self, entries: Sequence[wire.AllocEntry]) -> None:
        listed = {entry.id for entry in entries}
        self._context.survivors.stop_unclaimed(listed.__contains__)
        for alloc_id, runner in self.runners.items():
            if alloc_id not in listed:
                runner.forget()

    def holds(self, alloc_id: str) -> bool:
        return alloc_id in self.runners or self._context.survivors.holds(alloc_id)

    def needs(self, entry: wire.AllocEntry) -> bool:
        if runner := self.runners.get(entry.id):
            is_newer = entry.alloc_modify_index > runner.alloc.alloc_modify_index
            return is_newer or entry.id in self._not_yet_fetched
        if self._context.survivors.holds(entry.id):
            return True
        return not entry.client_terminal or Defect.PULL_TERMINAL_ALLOCS in self._defects

    def take(self, alloc: Allocation) -> None:
        runner = self.runners.get(alloc.id)
        if runner is None or not runner.is_destroyed:
            self._context.database.save_allocs([alloc])
        if runner is None:
            stored = self._leftovers.get(alloc.id, {})
            runner = self._add(alloc, task_records(self._context.host.disk, alloc, stored))
        self._not_yet_fetched.pop(alloc.id, None)
        runner.adopt_reported_ends(alloc.task_states)
        runner.confirm(alloc)
        status = runner.status()
        known = alloc.client_status, alloc.task_states, alloc.healthy
        if (status.client_status, status.task_states, status.healthy) != known:
            self._reporter.report(status)
        elif runner.is_finished:
            self._reporter.assume_known(status)

    def restart(self, order: wire.Restart) -> str:
        """Restart an alloc's tasks. Returns why that cannot be done, or an empty string."""
        runner = self.runners.get(order.alloc_id)
        return runner.restart(order) if runner else "Unknown allocation"

    def sweep(self) -> None:
        """After a pull: remove what an earlier agent left that the server has no use for."""
        self._context.survivors.stop_unclaimed(lambda _: False)
        self.collector.erase(list(self._leftovers))
        self._leftovers.clear()

    def report_all(self, entries: Sequence[wire.AllocEntry]) -> None:
        for entry in entries:
            if not entry.client_terminal and (runner := self.runners.get(entry.id)):
                self._reporter.report(runner.status())

    def accepted(self, alloc_ids: Sequence[str]) -> None:
        for alloc_id in alloc_ids:
            if runner := self.runners.get(alloc_id):
                self.collector.consider(runner)

    def note_good_contact(self, since: float) -> None:
        for runner in self._interrupted.values():
            runner.note_good_contact(since)

    def wake_all(self) -> None:
        for runner in self.runners.values():
            runner.wake()

    def _add(self, alloc: Allocation, records: Mapping[str, TaskRecord]) -> AllocRunner:
        self._leftovers.pop(alloc.id, None)
        runner = AllocRunner(self._context, alloc, records, self._changed, self._is_unfinished)
        self.runners[alloc.id] = runner
        for evicted in alloc.preempted_allocations:
            self._evictors.setdefault(evicted, []).append(alloc.id)
        self.collector.count_new_alloc()
        if not self._save_alarm.is_set:
            self._save_alarm.set(SAVE_INTERVAL_SECONDS)
        return runner

    def _is_unfinished(self, alloc_id: str) -> bool:
        runner = self.runners.get(alloc_id)
        return not runner.is_finished if runner else self._context.survivors.holds(alloc_id)

    def _changed(self, runner: AllocRunner) -> None:
        alloc_id, is_finished = runner.alloc.id, runner.is_finished
        if is_finished:
            for evictor in filter(None, map(self.runners.get, self._evictors.pop(alloc_id, ()))):
                evictor.wake()
        if not is_finished and runner.was_interrupted:
            self._interrupted[alloc_id] = runner
        else:
            self._interrupted.pop(alloc_id, None)
        if not runner.is_forgotten:
            self._reporter.report_if_changed(runner.status())
            self.collector.consider(runner)
        elif is_finished:
            self.collector.destroy([runner])
            self._reporter.forget(alloc_id)
            self._not_yet_fetched.pop(alloc_id, None)
            self.runners.pop(alloc_id, None)

    def _save_all(self) -> None:
        save_destroyed = Defect.PERSIST_DESTROYED_ALLOC in self._defects
        runners = self.runners.values()
        allocs = [runner.alloc for runner in runners if save_destroyed or not runner.is_destroyed]
        if allocs:
            self._context.database.save_allocs(allocs)
        if self.runners:
            self._save_alarm.set(SAVE_INTERVAL_SECONDS)
