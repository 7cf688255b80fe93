"""Task processes that an earlier agent left running, until a runner adopts them."""

import asyncio
from collections.abc import Callable
from functools import partial
from signal import SIGINT, SIGKILL

from msgspec.structs import replace

from simoom_system.agent import environment
from simoom_system.agent.backlog import Backlog
from simoom_system.agent.directories import TaskDirectory
from simoom_system.agent.heartbeat_stop import HeartbeatStop
from simoom_system.agent.records import TaskRecord
from simoom_system.config import AgentConfig
from simoom_system.defects import Defect
from simoom_system.host.interface import Host, TaskProcess

# Without its job there is no `kill_timeout` to obey, so a stray gets the default.
_KILL_TIMEOUT_SECONDS = 5.0


class Survivors:
    def __init__(
        self,
        host: Host,
        config: AgentConfig,
        backlog: Backlog,
        heartbeat_stop: HeartbeatStop,
        on_strays_gone: Callable[[], None],
    ) -> None:
        self.searched = Defect.IGNORE_SURVIVING_TASKS not in config.defects
        self.dying = 0
        self._host = host
        self._backlog = backlog
        self._heartbeat_stop = heartbeat_stop
        self._on_strays_gone = on_strays_gone
        self._unclaimed: dict[str, dict[str, TaskProcess]] = {}

    def search(self, node_id: str) -> None:
        for process in self._host.processes.tasks() if self.searched else ():
            if process.env.get(environment.NODE_ID) != node_id:
                self.stop(process)  # It is the node's that this machine was before a wipe.
                continue
            alloc_id, task = process.env[environment.ALLOC_ID], process.env[environment.TASK_NAME]
            tasks = self._unclaimed.setdefault(alloc_id, {})
            if task in tasks:
                self.stop(tasks[task])
            tasks[task] = process
            # After a wipe, its executor needs somewhere to leave the exit code.
            TaskDirectory(self._host.disk, alloc_id, task).make(self._backlog)
            limit_seconds = float(process.env[environment.SILENCE_LIMIT])
            self._heartbeat_stop.watch(alloc_id, limit_seconds, partial(self._silence, alloc_id))

    def holds(self, alloc_id: str) -> bool:
        return alloc_id in self._unclaimed

    def claim(self, alloc_id: str) -> dict[str, TaskProcess]:
        """Returns the alloc's processes by task. They may have ended since the search."""
        self._heartbeat_stop.forget(alloc_id)
        return self._unclaimed.pop(alloc_id, {})

    def stop_unclaimed(self, is_wanted: Callable[[str], bool]) -> None:
        for alloc_id in list(self._unclaimed):
            if not is_wanted(alloc_id):
                for process in self.claim(alloc_id).values():
                    self.stop(process)

    def stop(self, process: TaskProcess) -> None:
        self._host.log(f"stopping the stray process {process.task.pid}")
        self.dying += 1
        self._host.processes.signal(process.task, SIGINT)
        self._host.spawn(self._see_off(process))

    async def _see_off(self, process: TaskProcess) -> None:
        processes = self._host.processes
        kill = asyncio.get_running_loop().call_later(
            _KILL_TIMEOUT_SECONDS, processes.signal, process.task, SIGKILL
        )
        await processes.ended(process.task)
        kill.cancel()
        if process.executor is not None:
            await processes.ended(process.executor)
        self.dying -= 1
        if not self.dying:
            self._on_strays_gone()

    def _silence(self, alloc_id: str) -> None:
        for task, process in self._unclaimed[alloc_id].items():
            if self._host.processes.is_alive(process.task):
                directory = TaskDirectory(self._host.disk, alloc_id, task)
                note = directory.note() or TaskRecord()
                note = replace(note, launched=True, signalled=True, silenced=True)
                directory.write_note(self._backlog, note)
                self.stop(process)
