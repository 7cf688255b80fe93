"""A full disk for one process: a limit of nothing on the size of the files that it writes.

Mounting a small file system would take a privilege, and filling the real one would harm the host.
Under the limit every write to a file fails, with EFBIG. Pipes and sockets are not files.
"""

import os
import resource
from contextlib import suppress

from simoom_node import procfs


def impose(pid: int) -> None:
    """On the calling process, if `pid` is 0."""
    resource.prlimit(pid, resource.RLIMIT_FSIZE, (0, _usual()[1]))


def lift(pid: int) -> None:
    resource.prlimit(pid, resource.RLIMIT_FSIZE, _usual())


def is_imposed(pid: int) -> bool:
    return resource.prlimit(pid, resource.RLIMIT_FSIZE)[0] == 0


def inheritors(agent: int | None) -> list[int]:
    """The other processes below init that have the limit, having inherited it from an agent."""
    found = []
    for pid in procfs.pids():
        with suppress(OSError):
            if pid != agent and is_imposed(pid) and _is_below_init(pid):
                found.append(pid)
    return found


def _is_below_init(pid: int) -> bool:
    while process := procfs.live_process(pid):
        if (pid := process.parent) == os.getpid():
            return True
    return False


def _usual() -> tuple[int, int]:
    return resource.getrlimit(resource.RLIMIT_FSIZE)
