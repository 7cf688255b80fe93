"""The agent's output reaches its log through init, so that a full disk does not silence it."""

import fcntl
import os
from contextlib import suppress
from pathlib import Path

PIPE_BYTES = 256 * 1024  # What the agent can print between two of init's looks without waiting.


class AgentLog:
    def __init__(self, file: Path) -> None:
        self.file = file
        self._printed, self.pipe = os.pipe()
        os.set_blocking(self._printed, False)
        with suppress(OSError):  # A user has only so much room for pipes.
            fcntl.fcntl(self.pipe, fcntl.F_SETPIPE_SZ, PIPE_BYTES)

    def catch_up(self) -> None:
        # Either nothing was printed, or the host's own disk is full, which init reports.
        with suppress(OSError):
            printed = os.read(self._printed, PIPE_BYTES)
            with self.file.open("ab") as log:
                log.write(printed)
