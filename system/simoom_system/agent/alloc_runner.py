"""One alloc on this node. Each change, of the server's or of a task's, leads to `_advance`."""

import asyncio
from collections.abc import Callable, Mapping
from functools import partial
from operator import attrgetter

from simoom_system.agent import lifecycle
from simoom_system.agent.backlog import WriteOrder
from simoom_system.agent.context import Context
from simoom_system.agent.directories import alloc_directory
from simoom_system.agent.environment import silence_limit_seconds
from simoom_system.agent.health import HealthWatch
from simoom_system.agent.records import TaskRecord
from simoom_system.agent.task_runner import TaskRunner
from simoom_system.alarm import Alarm
from simoom_system.model.alloc import Allocation, TaskState
from simoom_system.model.base import SECOND
from simoom_system.wire import AllocUpdate, Restart

_is_dead = attrgetter("is_dead")
_was_interrupted = attrgetter("record.interrupted")


class AllocRunner:
    def __init__(
        self,
        context: Context,
        alloc: Allocation,
        records: Mapping[str, TaskRecord],
        on_change: Callable[["AllocRunner"], None],
        is_unfinished: Callable[[str], bool],
    ) -> None:
        self.alloc = alloc
        self.is_forgotten = False  # By the server.
        self.is_destroyed = False
        self._context = context
        self._loop = asyncio.get_running_loop()
        self._on_change = on_change
        self._is_unfinished = is_unfinished
        self._confirmed = False
        self._woken = False
        self._stopping = False
        self._silenced = any(record.silenced for record in records.values())
        self._shutdown_delay = Alarm(self.wake)
        self._health = HealthWatch(self.wake)
        self._tasks = [
            TaskRunner(context, alloc, task, records.get(task.name, TaskRecord()), self.wake)
            for task in alloc.group.tasks
        ]
        self._mains = [task for task in self._tasks if task.hook is None]
        self._poststop = [task for task in self._tasks if task.hook == "poststop"]
        self._workers = [task for task in self._tasks if task.hook != "poststop"]
        path = alloc_directory(alloc.id)
        context.backlog.write(
            WriteOrder.FILE, path, partial(context.host.disk.make_directory, path)
        )
        survivors = context.survivors.claim(alloc.id)
        for task in self._tasks:
            task.recover(survivors.get(task.task.name))
        self._was_running = any(task.has_process for task in self._tasks)
        self._watch_for_silence()
        self.wake()

    @property
    def is_finished(self) -> bool:
        return all(map(_is_dead, self._tasks))

    @property
    def was_interrupted(self) -> bool:
        return any(map(_was_interrupted, self._mains))

    @property
    def _is_unwanted(self) -> bool:
        return self.alloc.terminal or self.is_forgotten

    @property
    def _waiting(self) -> bool:
        """Whether it must wait for its predecessor, or for the allocs that it evicted, to end."""
        if self._confirmed and self.alloc.waits_for:
            return True
        return any(map(self._is_unfinished, self.alloc.preempted_allocations))

    def status(self) -> AllocUpdate:
        return AllocUpdate(
            id=self.alloc.id,
            client_status=lifecycle.client_status(self._tasks),
            task_states={task.task.name: task.record.state for task in self._tasks},
            healthy=self._health.healthy,
            lived_through=not self.was_interrupted,
            deployment_id=self.alloc.deployment_id,
        )

    def confirm(self, alloc: Allocation) -> None:
        """Take the server's current version of the alloc."""
        self.alloc, self._confirmed = alloc, True
        self.is_forgotten = False  # A snapshot can bring it back.
        specs = {task.name: task for task in alloc.group.tasks}
        for task in self._tasks:
            task.alloc, task.task = alloc, specs.get(task.task.name, task.task)
        self._health.follow(alloc)
        self._watch_for_silence()
        self.wake()

    def adopt_reported_ends(self, reported: Mapping[str, TaskState]) -> None:
        """Mark as dead each task that an earlier agent reported so, but could not store."""
        for task in self._tasks:
            state = reported.get(task.task.name)
            if state and state.state == "dead" and not (task.is_dead or task.has_process):
                task.ended_as(state)

    def restart(self, order: Restart) -> str:
        """Restart its tasks. Returns why that cannot be done, or an empty string."""
        named = [task for task in self._tasks if order.request.task_name in ("", task.task.name)]
        if any(task.record.last_order == order.id for task in named):
            return ""
        running = [task for task in named if task.can_restart]
        if not running or self._stopping or self._silenced:
            return "Task not running"
        if order.request.all_tasks and any(task.is_dead for task in named):
            return "the reference agent does not run a finished task again"
        return "" if all(task.restart(order.id) for task in running) else "the disk is full"

    def forget(self) -> None:
        self.is_forgotten = True
        self.wake()

    def note_good_contact(self, since: float) -> None:
        """The node was `ready` after `since`, so earlier deaths have no bearing on a reconnect."""
        if not self._confirmed or self.alloc.reconnect != "none":
            return
        for task in self._tasks:
            if task.record.interrupted and task.is_running and task.launched_at < since:
                task.clear_interruption()

    def wake(self) -> None:
        if not self._woken:
            self._woken = True
            self._loop.call_soon(self._advance)

    def _watch_for_silence(self) -> None:
        if not self.is_finished:
            limit_seconds = silence_limit_seconds(self.alloc)
            self._context.heartbeat_stop.watch(self.alloc.id, limit_seconds, self._silence)

    def _silence(self) -> None:
        if not all(map(_is_dead, self._workers)):  # Poststop tasks may finish.
            self._context.host.log(f"stopping {self.alloc.name}: the server is silent")
            self._silenced = True
            self.wake()

    def _advance(self) -> None:
        self._woken = False
        if self._silenced:
            for task in self._tasks:
                task.silence()
        elif self._stopping or self._is_unwanted or lifecycle.is_over(self._workers):
            self._wind_down()
        else:
            for task in self._workers:
                if self._may_start(task) and lifecycle.has_its_turn(task, self._workers):
                    task.start()
        if self._confirmed and not (self._waiting or self.alloc.terminal or self._silenced):
            self._health.judge(self.alloc, self._workers)
        if self.is_finished:
            self._context.heartbeat_stop.forget(self.alloc.id)
        self._on_change(self)

    def _may_start(self, task: TaskRunner) -> bool:
        if self._context.survivors.dying:
            return False
        # A system alloc is wanted on every node, so it need not wait to hear so.
        wanted = self._confirmed or self.alloc.spec.type == "system"
        if task.found_dead:
            return wanted and self.alloc.reconnect in ("none", "restarting")
        return self._was_running or (wanted and not self._waiting)

    def _wind_down(self) -> None:
        if not self._stopping:
            self._stopping = True
            cause = lifecycle.cause_of_end(self._workers)
            for task in self._workers:
                if cause and not task.is_dead:
                    task.add_event(cause)
                task.retire()
            if delay := self.alloc.group.shutdown_delay:
                self._shutdown_delay.set(delay / SECOND)
        alive = lifecycle.stop_order(self._workers)
        if not alive:
            self._shutdown_delay.cancel()
            self._clean_up()
        elif not self._shutdown_delay.is_set:
            for task in alive:
                task.stop()

    def _clean_up(self) -> None:
        """Start the poststop tasks: as in Nomad, even if no other ran, unless it ended long ago."""
        was_tried = any(task.state.started_at or task.state.failed for task in self._workers)
        for task in self._poststop:
            if self.is_forgotten or (self.alloc.client_terminal and not was_tried):
                task.stop()
            elif (self._confirmed or self._was_running) and (was_tried or not self._waiting):
                task.start()
