"""The scheduler's process: starting it, signalling it, and telling a crash from an asked exit."""

import os
import signal
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from simoom_node import layout
from simoom_node.agent_log import AgentLog
from simoom_node.children import Child, spawn
from simoom_node.disk import empty_folder, replace_file
from simoom_node.journal import Journal
from simoom_node.launch import Condition, launch


class Agent:
    def __init__(self, home: Path, journal: Journal) -> None:
        self._home = home
        self._journal = journal
        self._crash_file = home / layout.CRASH
        self._crash_is_armed = self._crash_file.exists()
        self._child: Child | None = None
        self._asked_to_exit = False
        self.is_paused = False  # From when it is told to, which is before it has stopped.
        self.condition = Condition()  # The next one starts under it.
        self.log = AgentLog(home / layout.AGENT_LOG)

    @property
    def pid(self) -> int | None:
        return self._child.pid if self._child else None

    def start(
        self,
        command: Sequence[str],
        files: Mapping[str, str],
        environment: Mapping[str, str] | None = None,
    ) -> None:
        if self._child:
            return
        config = self._home / layout.CONFIG
        empty_folder(config)
        for name, text in files.items():
            (config / name).write_text(text, encoding="utf-8")
        (self._home / layout.DATA).mkdir(exist_ok=True)
        since = time.monotonic()
        self._child = Child(command, environment or {}, self.log.file, self._spawn)
        self._asked_to_exit = self.is_paused = False
        self._journal.write("agent", since=since, state="up")

    def _spawn(self, command: Sequence[str], environment: Mapping[str, str], _: int) -> int:
        if self.condition == Condition():
            return spawn(command, environment, self.log.pipe)
        return launch(command, environment, self.condition, self.log.pipe)

    def signal(self, number: int) -> None:
        if self._child:  # Until it is reaped, its PID cannot be anyone else's.
            self._asked_to_exit |= number in (signal.SIGKILL, signal.SIGTERM)
            if number in (signal.SIGSTOP, signal.SIGCONT):
                self.is_paused = number == signal.SIGSTOP
            os.kill(self._child.pid, number)

    def arm_crash(self, point: str, skip: int) -> None:
        replace_file(self._crash_file, f"{point} {skip}".encode())
        self._crash_is_armed = True

    def disarm_crash(self) -> bool:
        try:
            self._crash_file.unlink()
        except FileNotFoundError:
            return False  # If it has just fired, the exit to come is still an asked one.
        self._crash_is_armed = False
        return True

    def changed(self, status: int) -> None:
        """Record what `waitpid` said."""
        assert self._child
        if os.WIFSTOPPED(status):
            self._journal.write("agent", state="paused")
        elif os.WIFCONTINUED(status):
            self._journal.write("agent", state="up")
        else:
            self.log.catch_up()
            asked = self._crash_point_fired(status) or self._asked_to_exit
            crash = None if asked else self._child.describe_exit(status)
            self._child = None
            self._journal.write("agent", state="down", crash=crash)

    def _crash_point_fired(self, status: int) -> bool:
        if not self._crash_is_armed or self._crash_file.exists():
            return False
        self._crash_is_armed = False
        return os.waitstatus_to_exitcode(status) == -signal.SIGKILL
