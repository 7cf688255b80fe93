"""One task of one alloc: at most one process at a time, restarted as its policy says."""

from collections.abc import Callable
from errno import EAGAIN, ECHILD, EMFILE, ENOMEM, ENOSPC
from math import inf
from signal import SIGINT, SIGKILL

from msgspec.structs import replace

from simoom_system.agent import environment
from simoom_system.agent.clock import begin_wait, monotonic
from simoom_system.agent.context import Context
from simoom_system.agent.recorded_task import RecordedTask
from simoom_system.agent.records import Handle, TaskRecord
from simoom_system.agent.restarts import RestartTracker, restart_due
from simoom_system.agent.task_events import exit_details
from simoom_system.alarm import Alarm, is_due
from simoom_system.host.interface import TaskProcess
from simoom_system.model.alloc import Allocation, TaskState
from simoom_system.model.base import SECOND, timestamp
from simoom_system.model.job import Task

_MAX_KILL_TIMEOUT_SECONDS = 30.0
_PASSING_ERRORS = (EAGAIN, ECHILD, EMFILE, ENOMEM, ENOSPC)  # After any other, a retry is futile.


class TaskRunner(RecordedTask):
    """Runs one task. The alloc runner says when it may start and when it must stop."""

    def __init__(
        self,
        context: Context,
        alloc: Allocation,
        task: Task,
        record: TaskRecord,
        on_change: Callable[[], None],
    ) -> None:
        super().__init__(context, alloc, task, record, on_change)
        self.has_process = False
        self.found_dead = False  # It has run, but had no process when this agent took it up.
        self.launched_at = -inf  # On the monotonic clock, if this agent launched its process.
        self._restarts = RestartTracker(monotonic())
        self._restart_due = restart_due(context.host, record, task.restart_policy)
        self._retired = False
        self._signal_due = False
        self._restart_alarm = Alarm(on_change)
        self._signal_alarm = Alarm(self._signal)
        self._kill_alarm = Alarm(self._kill)

    def recover(self, survivor: TaskProcess | None) -> None:
        """Bring the stored record into line with the processes and files on the machine."""
        if self.is_dead:
            if survivor is not None:
                self._context.survivors.stop(survivor)
            return
        self._directory.make(self._context.backlog)
        handle = self.record.handle
        if survivor is not None:
            self._adopt(survivor)
        elif self.state.failed:  # Only its note's name says so.
            self._note_that_it_ran()
            self._finish(failed=True)
        elif not self.record.launched:
            self.found_dead = self.state.started_at is not None
        elif handle is not None and self._is_alive(handle):
            self._supervise(handle)
        elif (exit_code := self._directory.exit_code()) is not None or self.record.signalled:
            self.found_dead = True
            self._note_that_it_ran()
            self._exited(exit_code)
        elif handle is not None or self._context.survivors.searched:
            self._died_unseen()
        # Otherwise nothing shows that its process is gone, so it is not started again.

    def start(self) -> None:
        """Launch a process, unless there is one, a restart delay runs or the disk is full."""
        if self.record.launched or self.is_dead or self._retired:
            return
        if not is_due(self._restart_due, monotonic()):
            self._restart_alarm.set(self._restart_due - monotonic())
        elif self._directory.note_launch(self._context.backlog, self.record):
            self.has_process, self.found_dead = True, False
            self.record = replace(self.record, launched=True)
            self._host.spawn(self._launch())

    @property
    def can_restart(self) -> bool:
        handle = self.record.handle
        is_ending = self._retired or self.record.signalled
        return not is_ending and handle is not None and self._host.processes.is_alive(handle.task)

    def restart(self, order_id: str) -> bool:
        """End the process, and launch another at once. False if the disk is too full for that."""
        before = self.record
        self.add_event("Restart Signaled")
        self._note(restarting=True, last_order=order_id)
        if not self._context.backlog.is_clear:
            self.record = before
            self._note()
            return False
        self._interrupt()
        self._commit()
        return True

    def retire(self) -> None:
        """Never start again. A live process runs on until `stop`."""
        self._retired = True
        self._restart_alarm.cancel()
        if not self.has_process and not self.is_dead:
            self._finish()

    def stop(self) -> None:
        """Signal the process after the task's `shutdown_delay`."""
        self.retire()
        if self.has_process and not self._signal_due and not self._signal_alarm.is_set:
            self._signal_alarm.set(self.task.shutdown_delay / SECOND)

    def silence(self) -> None:
        """Stop with no delay: the server waits only `kill_timeout` before it replaces the task."""
        if self.is_dead:
            return
        self.record = replace(self.record, silenced=True)
        self.retire()
        if self.has_process:
            self._signal()

    def clear_interruption(self) -> None:
        self._save(interrupted=False)

    def ended_as(self, state: TaskState) -> None:
        self._save(state=state, handle=None, launched=False)

    def _note_that_it_ran(self) -> None:
        """Give it a start time, so that the alloc's poststop tasks run."""
        if self.record.launched and self.state.started_at is None:
            self._save(state=replace(self.state, started_at=timestamp(self._host.now())))

    def _is_alive(self, handle: Handle) -> bool:
        is_alive = self._host.processes.is_alive
        return is_alive(handle.task) or (handle.executor is not None and is_alive(handle.executor))

    def _adopt(self, survivor: TaskProcess) -> None:
        handle = Handle(survivor.task, survivor.executor)
        self._supervise(handle)
        if self.record.handle is None or self.record.handle.task != handle.task:
            self._running(handle, survivor.started_at)

    def _died_unseen(self) -> None:
        """Its process is gone, most likely in a reboot. That spends no restart attempt."""
        self.found_dead = True
        pending = replace(self.state, state="pending")
        self._save(state=pending, handle=None, launched=False, interrupted=True, restarting=False)

    async def _launch(self) -> None:
        env = environment.task_environment(self.alloc, self.task, self._context.config.datacenter)
        try:
            command = environment.task_command(self.task)
            process = await self._host.processes.launch(command, env, self._directory.exit_file)
        except OSError as error:
            self._log(f"could not start: {error}")
            self.has_process = False
            self.add_event("Driver Failure")
            self._try_again(is_hopeless=error.errno not in _PASSING_ERRORS)
            return
        self._host.crash_point("after-task-start")
        self._log(f"started as process {process.task.pid}")
        self.launched_at = monotonic()
        handle = Handle(process.task, process.executor)
        self._running(handle, process.started_at)
        self._supervise(handle)

    def _running(self, handle: Handle, started_at: float) -> None:
        self.add_event("Started")
        state = replace(self.state, state="running", started_at=timestamp(started_at))
        self._save(state=state, handle=handle, launched=True)

    def _supervise(self, handle: Handle) -> None:
        self.has_process = True
        self._host.spawn(self._await_exit(handle))

    async def _await_exit(self, handle: Handle) -> None:
        processes = self._host.processes
        if (self._signal_due or self.record.signalled) and processes.is_alive(handle.task):
            self._signal()
        elif self.record.restarting:
            self._interrupt()
        if handle.executor is not None:
            await processes.ended(handle.executor)
        if self.runs_to_completion:
            # With no executor its success could not be told from failure, and finished work would
            # run again. Other tasks restart after any exit, so they can be left to run.
            processes.signal(handle.task, SIGKILL)
        await processes.ended(handle.task)
        self._host.crash_point("after-task-exit")
        self._exited(self._directory.exit_code())

    def _signal(self) -> None:
        self._signal_alarm.cancel()
        self._signal_due = True
        handle = self.record.handle
        if handle is None or (self.record.signalled and self._kill_alarm.is_set):
            return  # Still launching, or signalled already.
        if self._host.processes.is_alive(handle.task):
            self.add_event("Killing")
            self._note(signalled=True)
            self._interrupt()
            self._commit()

    def _interrupt(self) -> None:
        if self.record.handle is not None and not self._kill_alarm.is_set:
            self._host.processes.signal(self.record.handle.task, SIGINT)
            self._kill_alarm.set(min(self.task.kill_timeout / SECOND, _MAX_KILL_TIMEOUT_SECONDS))

    def _kill(self) -> None:
        if self.record.handle is not None:
            self._host.processes.signal(self.record.handle.task, SIGKILL)

    def _exited(self, exit_code: int | None) -> None:
        self._log(f"ended with exit code {'unknown' if exit_code is None else exit_code}")
        self.has_process = False
        self._signal_alarm.cancel()
        self._kill_alarm.cancel()
        self.add_event("Terminated", **exit_details(exit_code))
        was_asked = self.record.signalled or self.record.restarting
        if exit_code == 0 and self.runs_to_completion and not was_asked:
            self._finish(succeeded=True)
        else:
            self._try_again()

    def _try_again(self, *, is_hopeless: bool = False) -> None:
        was_ordered = self.record.restarting
        self.record = replace(self.record, interrupted=True, restarting=False)
        if self._retired or self.record.signalled:
            self.add_event("Killed")
            self._finish()
        elif was_ordered:
            self._restart_after(0.0)
        elif not is_hopeless and (delay := self._spend_an_attempt()) is not None:
            self._restart_after(delay)
        else:
            self.add_event("Not Restarting")
            self._finish(failed=True)

    def _spend_an_attempt(self) -> float | None:
        random = self._host.random("restart-jitter")
        return self._restarts.next_delay(self.task.restart_policy, monotonic(), random)

    def _restart_after(self, delay: float) -> None:
        self.add_event("Restarting")
        state = replace(self.state, state="pending", restarts=self.state.restarts + 1)
        wait, wall_end = begin_wait(self._host, delay), self._host.now() + delay
        self._restart_due = wait.monotonic_end
        self._save(state=state, handle=None, launched=False, restart_at=wall_end, restart_wait=wait)
