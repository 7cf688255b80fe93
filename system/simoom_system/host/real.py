"""The host on a real Linux machine."""

import asyncio
import os
import signal
import sys
import time
import traceback
from collections.abc import Coroutine
from datetime import UTC, datetime
from pathlib import Path
from random import Random
from typing import Any

from simoom_system.host.files import FileDisk
from simoom_system.host.interface import CrashPoint, Network
from simoom_system.host.linux import LinuxProcesses


class RealHost:
    shared_log = None

    def __init__(self, data_dir: Path, network: Network, crash_file: Path | None = None) -> None:
        self.disk = FileDisk(data_dir.resolve())
        self.network = network
        self.processes = LinuxProcesses(data_dir.resolve())
        self._crash_file = crash_file
        self._random = Random()
        self._background: set[asyncio.Task[None]] = set()  # The loop holds tasks only weakly.

    async def run(self, program: Coroutine[Any, Any, None]) -> int:
        """Run until the program ends, fails anywhere, or is asked to stop. Gives the exit code."""
        loop = asyncio.get_running_loop()
        crashed: asyncio.Future[None] = loop.create_future()

        def on_error(_: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
            self.log(context["message"])
            if "exception" in context and not crashed.done():
                traceback.print_exception(context["exception"])
                crashed.set_result(None)

        loop.set_exception_handler(on_error)
        main = self.spawn(program)
        for stop_signal in (signal.SIGTERM, signal.SIGINT):
            loop.add_signal_handler(stop_signal, main.cancel)
        await asyncio.wait([main, crashed], return_when=asyncio.FIRST_COMPLETED)
        return 1 if crashed.done() else 0

    @property
    def monotonic_clock_id(self) -> str:
        return self.processes.boot_id

    def now(self) -> float:
        return time.time()

    def random(self, purpose: str) -> Random:
        return self._random

    def spawn(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        task = asyncio.create_task(work)
        self._background.add(task)
        task.add_done_callback(self._reap)
        return task

    def _reap(self, task: asyncio.Task[None]) -> None:
        self._background.discard(task)
        if not task.cancelled() and (error := task.exception()):
            task.get_loop().call_exception_handler({"message": "crashed", "exception": error})

    def log(self, message: str) -> None:
        moment = datetime.now(UTC).isoformat(timespec="milliseconds")
        print(moment, message, file=sys.stderr, flush=True)

    def crash_point(self, point: CrashPoint) -> None:
        if self._crash_file is None:
            return
        try:
            # Opened without creating it, so that counting down cannot undo a disarming.
            with self._crash_file.open("r+") as file:
                armed, _, skip = file.read().strip().partition(" ")
                if armed != point:
                    return
                if int(skip or 0) > 0:
                    file.seek(0)
                    file.write(f"{point} {int(skip) - 1}")
                    file.truncate()
                    return
            self._crash_file.unlink()
        except FileNotFoundError:
            return
        self.log(f"dying at the crash point {point}")
        os.kill(os.getpid(), signal.SIGKILL)
