"""Passing on the lines of the agent's log that the harness has asked for."""

import os
import re
from pathlib import Path

from simoom_node.journal import Journal


class LogWatch:
    def __init__(self, log: Path, pattern: str, journal: Journal) -> None:
        self._pattern = re.compile(pattern.encode())
        self._journal = journal
        self._log = open(os.open(log, os.O_RDONLY | os.O_CREAT, 0o644), "rb")  # noqa: PTH123, SIM115
        self._log.seek(0, os.SEEK_END)  # The rest is of earlier boots.
        self._unfinished = b""

    def look(self) -> None:
        *lines, self._unfinished = (self._unfinished + self._log.read()).split(b"\n")
        for line in filter(self._pattern.match, lines):
            self._journal.write("logged", line=line.decode(errors="replace"))
