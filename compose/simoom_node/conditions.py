"""The agent's wrong clock and full disk. They are kept on disk, and so outlast it and a reboot."""

import json
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from simoom_node import trials, vdso, wall_clock, write_limit
from simoom_node.agent import Agent
from simoom_node.disk import replace_file
from simoom_node.launch import Condition

CONDITION_FILE = "condition.json"
# A child that was being forked as the limit was lifted has it, and is not yet to be seen.
SWEEP_AFTERWARDS_SECONDS = 1.0


class Conditions:
    def __init__(self, home: Path, agent: Agent) -> None:
        self._file = home / CONDITION_FILE
        self._agent = agent
        self._sweep_until = 0.0
        self._trials: dict[str, Callable[[], None]] = {
            "clock": trials.try_clock,
            "disk": partial(trials.try_disk, home),
        }
        self._passed: set[str] = set()
        with suppress(FileNotFoundError):
            agent.condition = Condition(*json.loads(self._file.read_bytes()))
        self.quick_commands: dict[str, Callable[..., object]] = {
            "try_condition": self._refusal,
            "shift_clock": self._shift_clock,
            "fill_disk": self._fill_disk,
            "shows_disk": self._shows_disk,
        }
        self.slow_commands: dict[str, Callable[..., object]] = {"shows_clock": self._shows_clock}

    def look(self) -> None:
        """Frees what the agent has launched, since the fault is the agent's alone."""
        if self._agent.condition.disk_is_full or time.monotonic() < self._sweep_until:
            for pid in write_limit.inheritors(self._agent.pid):
                with suppress(OSError):
                    write_limit.lift(pid)

    def _refusal(self, of: str) -> str | None:
        """Why this host cannot change a `clock`, or a `disk`."""
        if of not in self._passed:
            try:
                self._trials[of]()
            except TimeoutError:
                raise  # The host is slow, which says nothing of what it can do.
            except OSError as error:
                return str(error)
            self._passed.add(of)
        return None

    def _shift_clock(self, offset: float) -> dict[str, Any]:
        shift = partial(wall_clock.shift_running, seconds=offset, is_paused=self._agent.is_paused)
        return self._change("clock", shift, self._agent.condition._replace(clock_offset=offset))

    def _fill_disk(self, full: bool) -> dict[str, Any]:
        act = write_limit.impose if full else write_limit.lift
        outcome = self._change("disk", act, self._agent.condition._replace(disk_is_full=full))
        self._sweep_until = time.monotonic() + SWEEP_AFTERWARDS_SECONDS
        return outcome

    def _change(self, of: str, act: Callable[[int], None], to: Condition) -> dict[str, Any]:
        """Says why it was `refused`, or else between which two times it happened."""
        if refusal := self._refusal(of):
            return {"refused": refusal}
        since = time.monotonic()
        try:
            self._on_agent(act)
        except PermissionError as error:
            return {"refused": f"the kernel keeps init from the agent's process: {error}"}
        at = time.monotonic()
        self._agent.condition = to
        replace_file(self._file, json.dumps(to).encode())
        return {"since": since, "at": at}

    def _shows_clock(self, port: int) -> bool:
        """By the agent's own word where it answers, and by its memory too."""
        offset = self._agent.condition.clock_offset
        if offset and self._on_agent(partial(vdso.is_shifted_by, seconds=offset)) is False:
            return False
        if self._agent.pid is None or self._agent.is_paused:
            return True
        served = wall_clock.served_offsets(port)
        return served is None or served[0] <= offset <= served[1]

    def _shows_disk(self) -> bool:
        is_as_set = self._on_agent(write_limit.is_imposed) in (
            None,
            self._agent.condition.disk_is_full,
        )
        return is_as_set and not write_limit.inheritors(self._agent.pid)

    def _on_agent(self, act: Callable[[int], bool | None]) -> bool | None:
        """None if there is no agent, or if it ends meanwhile."""
        if (pid := self._agent.pid) is None:
            return None
        try:
            return act(pid)
        except OSError:
            if _is_ending(pid):
                return None
            raise


def _is_ending(pid: int) -> bool:
    """A process gives up its memory, and so its command line, some time before it has ended."""
    try:
        return not Path(f"/proc/{pid}/cmdline").read_bytes()
    except (FileNotFoundError, ProcessLookupError):
        return True
