"""Starting a program whose clock is wrong, or whose disk is full, from its first instruction."""

import subprocess
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from simoom_node import wall_clock, write_limit


class Condition(NamedTuple):
    clock_offset: float = 0.0
    disk_is_full: bool = False


def launch(
    command: Sequence[str],
    environment: Mapping[str, str] | None,
    condition: Condition,
    output: int,
    input: int = subprocess.DEVNULL,
) -> int:
    """Returns its PID, which the caller must reap."""

    def prepare() -> None:
        if condition.disk_is_full:
            write_limit.impose(0)
        if condition.clock_offset:
            wall_clock.stop_at_exec()

    try:
        child = subprocess.Popen(
            command,
            env=environment,
            stdin=input,
            stdout=output,
            stderr=output,
            start_new_session=True,
            preexec_fn=prepare,  # It takes no lock that another thread could hold.
        )
    except subprocess.SubprocessError:
        refused = "ptrace" if condition.clock_offset else "a limit on the size of files"
        raise OSError(f"the engine refuses {refused} to a container") from None
    child.returncode = 0  # Or Python would reap it, and init would never learn how it ended.
    if condition.clock_offset:
        wall_clock.shift_at_exec(child.pid, condition.clock_offset)
    return child.pid
