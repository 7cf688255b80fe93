"""What is known of one task, and how each change of that is written down."""

from collections.abc import Callable
from functools import partial
from typing import Any

from msgspec.structs import replace

from simoom_system.agent.context import Context
from simoom_system.agent.directories import TaskDirectory
from simoom_system.agent.records import TaskRecord
from simoom_system.agent.task_events import with_event
from simoom_system.model.alloc import Allocation, TaskEventType, TaskState
from simoom_system.model.base import timestamp
from simoom_system.model.job import Task


class RecordedTask:
    def __init__(
        self,
        context: Context,
        alloc: Allocation,
        task: Task,
        record: TaskRecord,
        on_change: Callable[[], None],
    ) -> None:
        self.alloc = alloc
        self.task = task
        self.record = record
        self._context = context
        self._host = context.host
        self._on_change = on_change
        self._directory = TaskDirectory(context.host.disk, alloc.id, task.name)
        if not (self.state.events or self.is_dead):
            self.add_event("Received")

    @property
    def state(self) -> TaskState:
        return self.record.state

    @property
    def is_dead(self) -> bool:
        return self.record.state.state == "dead"

    @property
    def is_running(self) -> bool:
        return self.record.state.state == "running"

    @property
    def hook(self) -> str | None:
        return self.task.lifecycle.hook if self.task.lifecycle else None

    @property
    def is_sidecar(self) -> bool:
        return bool(self.task.lifecycle and self.task.lifecycle.sidecar) and self.hook != "poststop"

    @property
    def runs_to_completion(self) -> bool:
        if self.hook is not None:
            return not self.is_sidecar
        return self.alloc.spec.runs_to_completion

    def add_event(self, kind: TaskEventType, **details: int) -> None:
        """Add a task event, which is stored and reported with the next change."""
        state = with_event(self.state, self._host.now(), kind, **details)
        self.record = replace(self.record, state=state)

    def _finish(self, *, failed: bool = False, succeeded: bool = False) -> None:
        dead = partial(replace, self.state, state="dead", finished_at=timestamp(self._host.now()))
        self._save(state=dead(failed=failed, succeeded=succeeded), handle=None, launched=False)

    def _note(self, **changes: Any) -> None:
        self.record = replace(self.record, **changes)
        self._directory.write_note(self._context.backlog, self.record)

    def _commit(self) -> None:
        self._context.database.save_task(self.alloc.id, self.task.name, self.record)
        self._on_change()

    def _save(self, **changes: Any) -> None:
        self._note(**changes)
        self._commit()

    def _log(self, message: str) -> None:
        self._host.log(
            f"task {self.task.name} of {self.alloc.name} ({self.alloc.id[:8]}) {message}"
        )
