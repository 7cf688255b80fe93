"""Whether this host can shift a clock and fill a disk, tried on a process that does nothing else.

Each trial raises an `OSError` that says why not.
"""

import os
import signal
import socket
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from simoom_node import wall_clock, write_limit
from simoom_node.launch import Condition, launch

ANSWER_WITHIN_SECONDS = 10.0
DAY_SECONDS = 86400.0
ROUNDING_SECONDS = 0.001

_TELL_THE_TIME = "import os, time\nwhile os.read(0, 1): os.write(1, b'%f' % time.time())"
_TRY_TO_WRITE = """
import os, sys
file = os.open(sys.argv[1], os.O_WRONLY | os.O_CREAT)
os.unlink(sys.argv[1])
while os.read(0, 1):
    try:
        written = os.write(file, b"?")
    except OSError:
        written = 0
    os.write(1, b"%d" % written)
"""


def try_clock() -> None:
    with _subject(Condition(clock_offset=DAY_SECONDS), _TELL_THE_TIME) as (pid, ask):

        def expect(offset: float) -> None:
            before, told, after = time.time(), ask(), time.time()
            if not before - ROUNDING_SECONDS <= told - offset <= after + ROUNDING_SECONDS:
                raise OSError("a process whose vDSO was rewritten still reads the true time")

        expect(DAY_SECONDS)
        wall_clock.shift_running(pid, -DAY_SECONDS, is_paused=False)
        expect(-DAY_SECONDS)


def try_disk(home: Path) -> None:
    with _subject(Condition(disk_is_full=True), _TRY_TO_WRITE, str(home / "trial")) as (pid, ask):
        if ask():
            raise OSError("the kernel does not enforce a limit on the size of files")
        write_limit.lift(pid)
        if not ask():
            raise OSError("a limit on the size of files cannot be lifted again")


@contextmanager
def _subject(condition: Condition, *program: str) -> Iterator[tuple[int, Callable[[], float]]]:
    ours, theirs = socket.socketpair()
    with ours:
        with theirs:
            command = ["python3", "-I", "-S", "-c", *program]
            pid = launch(command, None, condition, theirs.fileno(), theirs.fileno())

        def ask() -> float:
            ours.sendall(b"?")
            answer = ours.recv(4096)
            try:
                return float(answer)
            except ValueError:
                words = answer.decode(errors="replace").strip() or "it died"
                raise OSError(f"a process did not bear it: {words}") from None

        try:
            ours.settimeout(ANSWER_WITHIN_SECONDS)
            yield pid, ask
        finally:
            os.kill(pid, signal.SIGKILL)
            os.waitpid(pid, 0)
