"""The clock that the agent measures by. The wall clock can jump, so it only dates reports."""

import asyncio

from msgspec import Struct

from simoom_system.host.interface import Host


def monotonic() -> float:
    """Returns the time on a clock that all agents of a machine share, until it reboots."""
    return asyncio.get_running_loop().time()


class Wait(Struct, frozen=True):
    """A wait that a later agent can finish."""

    seconds: float
    boot_id: str
    monotonic_end: float


def begin_wait(host: Host, seconds: float) -> Wait:
    return Wait(seconds, host.processes.boot_id, monotonic() + seconds)


def end_of_wait(host: Host, wait: Wait, wall_end: float) -> float:
    """Returns its monotonic end. After a reboot the wall clock may shorten it, not lengthen it."""
    if wait.boot_id == host.processes.boot_id:
        return wait.monotonic_end
    return monotonic() + min(wall_end - host.now(), wait.seconds)
