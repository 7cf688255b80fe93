"""Task processes on Linux, found through /proc and watched through pidfds."""

import asyncio
import errno
import marshal
import os
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from signal import Signals, pidfd_send_signal
from typing import NamedTuple

from simoom_system.host.interface import ProcessId, TaskProcess

_EXECUTOR = Path(__file__).with_name("executor.py")

# In each task's environment. The first keeps agents that share a machine apart.
_OWNER = "SIMOOM_DATA_DIR"
_STARTED_AT = "SIMOOM_STARTED_AT"


class _Stat(NamedTuple):
    pid: int
    alive: bool
    parent: int
    session: int
    start_ticks: int

    @classmethod
    def parse(cls, line: bytes) -> "_Stat":
        fields = line.rpartition(b")")[2].split()  # The name before it may hold anything.
        alive = fields[0] not in (b"Z", b"X")
        return cls(int(line.split()[0]), alive, int(fields[1]), int(fields[3]), int(fields[19]))


class LinuxProcesses:
    def __init__(self, data_dir: Path) -> None:
        self._data_dir = data_dir
        self.boot_id = Path("/proc/sys/kernel/random/boot_id").read_text().strip()

    async def launch(
        self, command: Sequence[str], env: Mapping[str, str], exit_file: str
    ) -> TaskProcess:
        started_at = time.time()
        marks = {_OWNER: str(self._data_dir), _STARTED_AT: repr(started_at)}
        env = {"PATH": os.environ.get("PATH", os.defpath), **env, **marks}
        orders = (os.getpid(), list(command), env, str(self._data_dir / exit_file))
        # Not asyncio's subprocess, which kills its child when it is collected.
        executor = subprocess.Popen(
            [sys.executable, "-I", "-S", _EXECUTOR],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        executor_id = self._identify(_Stat.parse(_proc_file(executor.pid, "stat")))
        _reap_when_done(executor)
        assert executor.stdin and executor.stdout
        with executor.stdout:
            with executor.stdin:
                executor.stdin.write(marshal.dumps(orders))
            await _readable(executor.stdout.fileno())
            answer = executor.stdout.read()
        if not answer:
            raise OSError(errno.ECHILD, "the executor died")
        if answer.startswith(b"!"):
            number, _, message = answer[1:].decode(errors="replace").partition(" ")
            raise OSError(int(number), message.removeprefix(f"[Errno {number}] "))
        return TaskProcess(self._identify(_Stat.parse(answer)), executor_id, started_at, env)

    def tasks(self) -> list[TaskProcess]:
        pids = (int(entry.name) for entry in Path("/proc").iterdir() if entry.name.isdigit())
        found = (task for pid in pids if (task := self._task(pid)))
        # By the ticks in its birth, since the wall clock may have jumped.
        return sorted(found, key=lambda each: (int(each.task.birth.split("/")[1]), each.task.pid))

    def _task(self, pid: int) -> TaskProcess | None:
        stat = _live_stat(pid)
        if stat is None or stat.session != pid:  # A task's children share its environment.
            return None
        settings = os.fsdecode(_proc_file(pid, "environ")).split("\0")
        env = dict(setting.split("=", 1) for setting in settings if "=" in setting)
        if env.get(_OWNER) != str(self._data_dir) or _STARTED_AT not in env:
            return None
        parent = _live_stat(stat.parent)
        supervised = _proc_file(stat.parent, "cmdline").endswith(f"/{_EXECUTOR.name}\0".encode())
        executor = self._identify(parent) if parent and supervised else None
        return TaskProcess(self._identify(stat), executor, float(env[_STARTED_AT]), env)

    def is_alive(self, process: ProcessId) -> bool:
        stat = _live_stat(process.pid)
        return stat is not None and self._identify(stat) == process

    async def ended(self, process: ProcessId) -> None:
        with self._pidfd(process) as pidfd:
            if pidfd is not None:
                await _readable(pidfd)

    def signal(self, process: ProcessId, signal: Signals) -> None:
        with self._pidfd(process) as pidfd, suppress(ProcessLookupError):
            if pidfd is not None:
                pidfd_send_signal(pidfd, signal)

    def _identify(self, stat: _Stat) -> ProcessId:
        return ProcessId(stat.pid, f"{self.boot_id}/{stat.start_ticks}")

    @contextmanager
    def _pidfd(self, process: ProcessId) -> Iterator[int | None]:
        try:
            pidfd = os.pidfd_open(process.pid)
        except OSError:
            # Which error it is varies: by now the number may be free, or a thread's.
            if self.is_alive(process):
                raise
            yield None
            return
        try:
            # Checked after opening, so that the PID cannot change hands in between.
            yield pidfd if self.is_alive(process) else None
        finally:
            os.close(pidfd)


def _proc_file(pid: int, name: str) -> bytes:
    """Empty if the process is gone, or is another user's."""
    try:
        return Path(f"/proc/{pid}/{name}").read_bytes()
    except (FileNotFoundError, ProcessLookupError, PermissionError):
        return b""


def _live_stat(pid: int) -> _Stat | None:
    line = _proc_file(pid, "stat")
    return stat if line and (stat := _Stat.parse(line)).alive else None


def _reap_when_done(child: "subprocess.Popen[bytes]") -> None:
    loop = asyncio.get_running_loop()
    pidfd = os.pidfd_open(child.pid)

    def reap() -> None:
        loop.remove_reader(pidfd)
        os.close(pidfd)
        child.wait()

    loop.add_reader(pidfd, reap)


async def _readable(descriptor: int) -> None:
    loop = asyncio.get_running_loop()
    ready = asyncio.Event()
    loop.add_reader(descriptor, ready.set)
    try:
        await ready.wait()
    finally:
        loop.remove_reader(descriptor)
