"""A task's restart policy. The count lives in memory only, as in Nomad."""

from math import inf
from random import Random

from simoom_system.agent.clock import Wait, end_of_wait
from simoom_system.agent.records import TaskRecord
from simoom_system.host.interface import Host
from simoom_system.model.base import SECOND
from simoom_system.model.job import RestartPolicy

_JITTER = 0.25
# A task that cannot even start, with no delay in its policy, must still let time pass.
_MIN_DELAY_SECONDS = 0.05


class RestartTracker:
    def __init__(self, now: float) -> None:
        self._interval_began = now
        self._attempts = 0

    def next_delay(self, policy: RestartPolicy, now: float, random: Random) -> float | None:
        """Spend an attempt. Gives the seconds to wait, or None if the task has failed."""
        if now > self._interval_began + policy.interval / SECOND:
            self._interval_began, self._attempts = now, 0
        self._attempts += 1
        if self._attempts <= policy.attempts:
            delay = policy.delay / SECOND * (1 + random.uniform(0, _JITTER))
        elif policy.mode == "delay":
            delay = self._interval_began + policy.interval / SECOND - now
        else:
            return None
        return max(delay, _MIN_DELAY_SECONDS)


def restart_due(host: Host, record: TaskRecord, policy: RestartPolicy) -> float:
    """Returns when the delay that an earlier agent began ends, on the monotonic clock."""
    if not record.restart_at:
        return -inf
    longest = max(policy.delay * (1 + _JITTER), policy.interval) / SECOND
    wait = record.restart_wait or Wait(longest, boot_id="", monotonic_end=0.0)
    return end_of_wait(host, wait, record.restart_at)
