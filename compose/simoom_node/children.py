"""Starting init's own children, whose output goes to a log and never near the records."""

import os
import signal
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

END_OF_LOG_LINES = 12
END_OF_LOG_BYTES = 4 * 1024 * 1024  # A fatal error in Go prints every goroutine after its cause.


def spawn(command: Sequence[str], environment: Mapping[str, str], output: int) -> int:
    return os.posix_spawnp(
        command[0],
        list(command),
        environment,
        file_actions=[
            (os.POSIX_SPAWN_OPEN, 0, os.devnull, os.O_RDONLY, 0),
            (os.POSIX_SPAWN_DUP2, output, 1),
            (os.POSIX_SPAWN_DUP2, output, 2),
        ],
        setsid=True,
        setsigdef=(signal.SIGPIPE, signal.SIGXFSZ),  # Python ignores these.
    )


class Child:
    def __init__(
        self,
        command: Sequence[str],
        environment: Mapping[str, str],
        log: Path,
        spawn: Callable[[Sequence[str], Mapping[str, str], int], int] = spawn,
    ) -> None:
        self._log = log
        with log.open("ab") as output:
            self._log_start = output.tell()
            self.pid = spawn(command, {**os.environ, **environment}, output.fileno())

    def describe_exit(self, status: int) -> str:
        code = os.waitstatus_to_exitcode(status)
        how = f"exit code {code}" if code >= 0 else f"killed by signal {-code}"
        words = self._end_of_log()
        return f"{how}: {words}" if words else how

    def _end_of_log(self) -> str:
        try:
            with self._log.open("rb") as log:
                log.seek(max(self._log_start, log.seek(0, os.SEEK_END) - END_OF_LOG_BYTES))
                lines = log.read().decode(errors="replace").strip().splitlines()
        except OSError:
            return ""
        # Go names the cause first and prints long stacks after it; Python names it last.
        for number, line in enumerate(lines):
            if line.startswith(("panic:", "fatal error:")):
                return "\n".join(lines[number : number + END_OF_LOG_LINES])
        return "\n".join(lines[-END_OF_LOG_LINES:])
