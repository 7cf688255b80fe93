"""A machine's process table: executors, and the stand-in task. It is the truth about what ran."""

import asyncio
import errno
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache, partial
from signal import Signals
from typing import Literal

import msgspec

from simoom.history.policy import Behaviour, Script
from simoom.history.records import RunEnded, RunSignalled, RunStarted
from simoom.targets.sim.disk import SimDisk
from simoom.targets.sim.kernel import Handle
from simoom.targets.sim.loop import Killed, Loop
from simoom.targets.sim.world import World
from simoom_system.host.interface import ProcessId, TaskProcess

STAND_IN = "/opt/simoom/bin/stand-in"
LAUNCH_SECONDS = (0.02, 0.06)
STOP_SECONDS = (0.001, 0.005)  # From the signal to the exit.
REAP_SECONDS = 0.001  # From a task's end until its executor has written the exit file.
_FIRST_PID = 10
_ASKS_TO_STOP = ("SIGINT", "SIGTERM")
_HARMLESS = ("SIGCHLD", "SIGCONT", "SIGURG", "SIGWINCH")

Cause = Literal["exited", "stopped", "killed", "power"]


class Process:
    def __init__(self, identity: ProcessId) -> None:
        self.id = identity
        self.timers: list[Handle] = []
        self.watchers: dict[asyncio.Future[None], None] = {}


class StandIn(Process):
    run: str
    behaviour: Behaviour
    env: Mapping[str, str]
    started_at: float
    executor: Process
    exit_file: str


class ProcessTable:
    def __init__(self, world: World, node: str, disk: SimDisk) -> None:
        self._world = world
        self._node = node
        self._disk = disk
        self._live: dict[int, Process] = {}
        self._next_pid = _FIRST_PID
        self._births = 0
        self._runs = 0
        self.boots = 0

    def by_pid(self, pid: int) -> Process | None:
        return self._live.get(pid)

    def find(self, identity: ProcessId) -> Process | None:
        process = self._live.get(identity.pid)
        return process if process is not None and process.id == identity else None

    def tasks(self) -> list[TaskProcess]:
        return [self._describe(each) for each in self._live.values() if isinstance(each, StandIn)]

    def launch(
        self,
        script: Script,
        env: Mapping[str, str],
        exit_file: str,
        now: Callable[[], float],
        started: Callable[[TaskProcess], None],
    ) -> None:
        """Start an executor. It starts the task a moment later, whatever becomes of the agent."""
        if script.on(self._node).fails_to_start:
            raise FileNotFoundError(errno.ENOENT, "The task is scripted to fail to start")
        executor = Process(self._new_id())
        self._live[executor.id.pid] = executor
        start = partial(self._start, executor, script, dict(env), exit_file, now, started)
        self._after(executor, self._draw(LAUNCH_SECONDS), start)

    def signal(self, process: Process, signal: Signals) -> None:
        if signal.name in _HARMLESS:
            return
        if not isinstance(process, StandIn):
            self._remove(process)
        elif signal.name not in _ASKS_TO_STOP:
            self._end(process, "killed", -signal)
        else:
            self._world.record(RunSignalled(at=self._world.now(), run=process.run))
            if not process.behaviour.ignores_stop:
                stop = partial(self._end, process, "stopped", 0)
                self._after(process, process.behaviour.stops_after + self._draw(STOP_SECONDS), stop)

    def lose_power(self) -> None:
        for process in list(self._live.values()):
            self._remove(process)
            if isinstance(process, StandIn):
                self._world.record(RunEnded(at=self._world.now(), run=process.run, cause="power"))
        self.boots += 1
        self._next_pid = _FIRST_PID

    def _start(
        self,
        executor: Process,
        script: Script,
        env: Mapping[str, str],
        exit_file: str,
        now: Callable[[], float],
        started: Callable[[TaskProcess], None],
    ) -> None:
        self._runs += 1
        behaviour = script.on(self._node)
        task = StandIn(self._new_id())
        task.run, task.started_at = f"{self._node}/{self._runs}", now()
        task.behaviour, task.env, task.executor, task.exit_file = (
            behaviour,
            env,
            executor,
            exit_file,
        )
        self._live[task.id.pid] = task
        if behaviour.runs_for is not None:
            finish = partial(self._end, task, "exited", behaviour.exit_code)
            self._after(task, behaviour.runs_for, finish)
        self._world.record(
            RunStarted(
                at=self._world.now(),
                run=task.run,
                node=self._node,
                pid=task.id.pid,
                alloc=env.get("NOMAD_ALLOC_ID", ""),
                name=env.get("NOMAD_ALLOC_NAME", ""),
                job=env.get("NOMAD_JOB_ID", ""),
                group=env.get("NOMAD_GROUP_NAME", ""),
                task=env.get("NOMAD_TASK_NAME", ""),
                found_mark=self._leave_mark(exit_file) if script.marks else None,
            )
        )
        started(self._describe(task))

    def _leave_mark(self, exit_file: str) -> bool:
        """Leave a mark in the alloc's data folder. Returns whether an earlier run had left one."""
        alloc_directory, task, _ = exit_file.rsplit("/", 2)
        mark = f"{alloc_directory}/alloc/data/mark-{task}"
        found = self._disk.exists(mark)
        with suppress(OSError):  # The disk may be full.
            self._disk.make_directory(mark.rpartition("/")[0])
            self._disk.write(mark, b"")
        return found

    def _end(self, task: StandIn, cause: Cause, status: int) -> None:
        self._remove(task)
        exit_code = None if cause == "killed" else status
        self._world.record(
            RunEnded(at=self._world.now(), run=task.run, cause=cause, exit_code=exit_code)
        )
        if self.find(task.executor.id):
            self._after(task.executor, REAP_SECONDS, partial(self._reap, task, status))

    def _reap(self, task: StandIn, status: int) -> None:
        if self._disk.exists(task.exit_file.rpartition("/")[0]):
            self._disk.write(task.exit_file, b"%d" % status)
        self._remove(task.executor)

    def _remove(self, process: Process) -> None:
        del self._live[process.id.pid]
        for timer in process.timers:
            timer.cancel()
        for watcher in process.watchers:
            if not watcher.done():
                watcher.set_result(None)

    def _describe(self, task: StandIn) -> TaskProcess:
        executor = task.executor.id if self.find(task.executor.id) else None
        return TaskProcess(task.id, executor, task.started_at, task.env)

    def _after(self, process: Process, seconds: float, action: Callable[[], None]) -> None:
        """Run the action after so long, unless the process has ended by then."""
        process.timers.append(self._world.loop.call_later(seconds, action))

    def _draw(self, bounds: tuple[float, float]) -> float:
        return self._world.random(self._node, "sim/processes").uniform(*bounds)

    def _new_id(self) -> ProcessId:
        self._next_pid += 1
        self._births += 1
        return ProcessId(self._next_pid, str(self._births))


class SimProcesses:
    """One agent process's access to the table."""

    def __init__(self, loop: Loop, table: ProcessTable, now: Callable[[], float]) -> None:
        self._loop = loop
        self._table = table
        self._now = now
        self.boot_id = str(table.boots)

    async def launch(
        self, command: Sequence[str], env: Mapping[str, str], exit_file: str
    ) -> TaskProcess:
        if self._loop.is_closed():
            raise Killed
        launched: asyncio.Future[TaskProcess] = self._loop.create_future()

        def started(process: TaskProcess) -> None:
            if not launched.done():
                launched.set_result(process)

        self._table.launch(_script(*command[:2]), env, exit_file, self._now, started)
        return await launched

    def tasks(self) -> list[TaskProcess]:
        return self._table.tasks()

    def is_alive(self, process: ProcessId) -> bool:
        return self._table.find(process) is not None

    async def ended(self, process: ProcessId) -> None:
        if (found := self._table.find(process)) is not None:
            watcher = self._loop.create_future()
            found.watchers[watcher] = None
            try:
                await watcher
            finally:
                del found.watchers[watcher]

    def signal(self, process: ProcessId, signal: Signals) -> None:
        if not self._loop.is_closed() and (found := self._table.find(process)) is not None:
            self._table.signal(found, signal)


@lru_cache(maxsize=256)
def _script(program: str, script: str = "{}") -> Script:
    if program != STAND_IN:
        raise FileNotFoundError(errno.ENOENT, "A simulated machine has only the stand-in", program)
    try:
        return msgspec.json.decode(script, type=Script)
    except msgspec.DecodeError as error:
        raise OSError(errno.EINVAL, f"The stand-in cannot read its script: {error}") from error
