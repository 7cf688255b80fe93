"""PID 1 of a node. Because the agent is not, its tasks outlive it, as on a real machine.

Init takes commands on standard input and prints records on standard output, one JSON object a
line. Both are reached through the engine alone, so no port is opened and no link fault is in the
way. A command is `{"id", "do", "with"}`. Its reply is a record too, and follows a fresh look at the
machine: whoever has the reply has all that happened before it.

An attended node starts no agent until it is told to, and halts when its commands stop coming, so
that a harness that was killed leaves nothing running. An unattended one looks after itself.
"""

import json
import os
import selectors
import signal
import sys
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NoReturn

from simoom_node import layout, pids, procfs, proxy
from simoom_node.agent import Agent
from simoom_node.conditions import Conditions
from simoom_node.datagrams import Relay
from simoom_node.disk import Disk, is_full, replace_file
from simoom_node.journal import Journal
from simoom_node.log_watch import LogWatch
from simoom_node.processor_waits import ProcessorWaits
from simoom_node.runs import Runs

LOOK_EVERY_SECONDS = 0.025  # The usual slack. Events wake init at once; this bounds their past.
TICK_EVERY_SECONDS = 0.25
REGISTER_WITHIN_SECONDS = 2.0
UNATTENDED_FILE = "unattended.json"

Command = dict[str, Any]


class Init:
    """`settings` has `name`, and any of `toxiproxy`, `datagrams`, `watched_lines`,
    `lease_seconds` and `launch`.
    """

    def __init__(self, home: Path, settings: Mapping[str, Any]) -> None:
        if os.getpid() == 1:
            pids.skip_used(home)
        self._home = home
        self._selector = selectors.PollSelector()
        self._journal = Journal(sys.stdout.buffer)
        self._runs = Runs(home, settings["name"], self._journal, self._selector)
        self._agent = Agent(home, self._journal)
        self._conditions = Conditions(home, self._agent)
        self._processor_waits = ProcessorWaits(self._journal)
        self._toxiproxy = None
        if "toxiproxy" in settings:
            self._toxiproxy = proxy.start_toxiproxy(home, settings["toxiproxy"])
        relay = Relay(settings.get("datagrams", ()))
        self._log_watch = None
        if "watched_lines" in settings:
            log = self._agent.log.file
            self._log_watch = LogWatch(log, settings["watched_lines"], self._journal)
        self._launch = settings.get("launch")
        self._lease_seconds: float | None = settings.get("lease_seconds")
        if (home / UNATTENDED_FILE).exists():
            self._launch = json.loads((home / UNATTENDED_FILE).read_text())
            self._lease_seconds = None
        self._heard_at = self._ticked_at = time.monotonic()
        self._unread = bytearray()
        self._held: list[tuple[float, Command]] = []
        self._told_to_halt = self._disk_has_filled = False
        self._listen_to_signals()
        if self._lease_seconds is not None:
            self._selector.register(sys.stdin, selectors.EVENT_READ)

        disk = Disk(home / layout.DATA)
        self._quick: dict[str, Callable[..., object]] = {
            "clocks": _read_clocks,
            "runs": self._runs.describe,
            "start_agent": self._start_agent,
            "signal_agent": self._agent.signal,
            "arm_crash": self._agent.arm_crash,
            "disarm_crash": self._agent.disarm_crash,
            "kill": self._kill,
            "is_alive": lambda pid: procfs.live_process(pid) is not None,
            "exists": lambda path: Path(path).exists(),
            "listens": proxy.listens,
            "treat_datagrams": relay.treat,
            "release": self._release,
            "halt": self._halt,
            **self._conditions.quick_commands,
        }
        # These get a thread, so that init keeps watching meanwhile.
        self._slow: dict[str, Callable[..., object]] = {
            "connections": lambda **ends: proxy.connections(self._agent.pid, **ends),
            "probe": proxy.probe,
            "probe_datagrams": relay.probe,
            "read_database": disk.read_database,
            "write_database": disk.write_database,
            "folders": disk.folders,
            "empty": disk.empty,
            **self._conditions.slow_commands,
        }

    def run(self) -> NoReturn:
        if self._launch:
            self._agent.start(**self._launch)
        self._look()  # A child may have ended before its signal could wake us.
        while not self._told_to_halt:
            quiet_until = time.monotonic() + LOOK_EVERY_SECONDS
            ready = [key.fileobj for key, _ in self._selector.select(LOOK_EVERY_SECONDS)]
            if self._wakeups in ready:
                os.read(self._wakeups, 4096)
            self._tick()  # First, so that a stall is known before anything that came of it.
            if ready:
                self._look()
            else:  # Every start, end and signal would have woken us.
                self._poll()
                self._journal.looked_at = quiet_until
            if sys.stdin in ready:
                self._read_commands()
            self._answer_held()
            self._watch_lease()
        self._halt("it was stopped from outside")

    def _look(self) -> None:
        started_at = time.monotonic()
        if not self._disk_has_filled and is_full(self._home):
            self._disk_has_filled = True
            self._journal.write("disk-full")
        self._poll()
        self._runs.look()
        self._reap()
        self._journal.looked_at = started_at

    def _poll(self) -> None:
        """These change without waking init."""
        self._agent.log.catch_up()
        if self._log_watch:
            self._log_watch.look()
        self._conditions.look()

    def _reap(self) -> None:
        with suppress(ChildProcessError):
            while True:
                pid, status = os.waitpid(-1, os.WNOHANG | os.WUNTRACED | os.WCONTINUED)
                if pid == 0:
                    return
                if pid == self._agent.pid:
                    self._agent.changed(status)
                elif self._toxiproxy and pid == self._toxiproxy.pid:
                    self._toxiproxy_changed(status)

    def _toxiproxy_changed(self, status: int) -> None:
        assert self._toxiproxy
        if os.WIFSTOPPED(status):
            self._journal.write("toxiproxy-failed", detail="it was frozen")
        elif not os.WIFCONTINUED(status):
            self._journal.write("toxiproxy-failed", detail=self._toxiproxy.describe_exit(status))
            self._toxiproxy = None

    def _watch_lease(self) -> None:
        if self._lease_seconds and time.monotonic() - self._heard_at > self._lease_seconds:
            self._halt(f"no word from the harness for {self._lease_seconds:g}s")

    def _tick(self) -> None:
        now = time.monotonic()
        if self._lease_seconds is not None and now - self._ticked_at >= TICK_EVERY_SECONDS:
            self._journal.write("tick", late=now - self._ticked_at - TICK_EVERY_SECONDS)
            self._ticked_at = now
            self._processor_waits.measure()

    def _read_commands(self) -> None:
        received = os.read(sys.stdin.fileno(), 1 << 20)
        if not received:
            if self._lease_seconds is not None:
                self._halt("the harness has gone")
            self._selector.unregister(sys.stdin)
        self._heard_at = time.monotonic()
        self._unread += received
        if b"\n" in received:
            *lines, self._unread = self._unread.split(b"\n")
            for line in lines:
                self._take(json.loads(line))

    def _take(self, command: Command) -> None:
        if command["do"] in self._slow:
            threading.Thread(target=self._answer_slow, args=(command,), daemon=True).start()
        elif command["do"] == "runs":
            self._held.append((time.monotonic() + REGISTER_WITHIN_SECONDS, command))
        else:
            self._answer(command)

    def _answer_held(self) -> None:
        """The scheduler calls a task running some milliseconds before it can have registered."""
        if not self._held:
            return
        starting = self._runs.some_are_starting()
        while self._held and (not starting or self._held[0][0] < time.monotonic()):
            self._answer(self._held.pop(0)[1])

    def _answer(self, command: Command) -> None:
        outcome = _attempt(self._quick[command["do"]], command)
        self._look()
        self._journal.write("reply", id=command["id"], **outcome)

    def _answer_slow(self, command: Command) -> None:
        outcome = _attempt(self._slow[command["do"]], command)
        self._journal.write("reply", id=command["id"], **outcome)

    def _start_agent(self, **launch: Any) -> None:
        self._agent.start(**launch)
        self._launch = launch

    def _kill(self, pid: int) -> None:
        if pid == self._agent.pid:
            self._agent.signal(signal.SIGKILL)
        elif pid > 1:
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)

    def _release(self) -> None:
        """Carry on without the harness, also after a `docker restart`."""
        replace_file(self._home / UNATTENDED_FILE, json.dumps(self._launch).encode())
        self._lease_seconds = None

    def _halt(self, reason: str | None = None) -> NoReturn:
        """A power cut. Doing it here dates it closely, and shows that no record was lost."""
        self._look()
        self._agent.signal(signal.SIGKILL)  # First, so that it cannot report its tasks' ends.
        if os.getpid() == 1:
            with suppress(ProcessLookupError):
                os.kill(-1, signal.SIGKILL)
            with suppress(OSError):
                pids.remember_used(self._home)
        elif self._toxiproxy:
            self._kill(self._toxiproxy.pid)
        with suppress(OSError):
            self._journal.write("halted", reason=reason)
        os._exit(0)

    def _listen_to_signals(self) -> None:
        self._wakeups, waker = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
        self._selector.register(self._wakeups, selectors.EVENT_READ)
        signal.set_wakeup_fd(waker, warn_on_full_buffer=False)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, lambda *_: setattr(self, "_told_to_halt", True))


def _attempt(action: Callable[..., object], command: Command) -> dict[str, Any]:
    try:
        return {"result": action(**command["with"])}
    except OSError as error:
        return {"error": str(error)}


def _read_clocks() -> dict[str, float]:
    before = time.monotonic()
    return {"before": before, "unix": time.time(), "after": time.monotonic()}
