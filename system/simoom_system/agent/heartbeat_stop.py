"""Stops work whose `stop_on_client_after` has passed without a good heartbeat."""

import math
from collections.abc import Callable
from typing import NamedTuple

from simoom_system.agent.clock import monotonic
from simoom_system.alarm import Alarm, is_due
from simoom_system.config import AgentConfig
from simoom_system.defects import Defect

# So that a healthy link never looks silent for as long as the shortest limit.
_HEARTBEATS_PER_LIMIT = 3
# A shorter limit could pass between two good heartbeats. Each alloc would then be stopped as it
# starts, and replaced at once, without end.
_LEAST_LIMIT_SECONDS = 0.3


class _Watch(NamedTuple):
    limit_seconds: float
    since: float
    stop: Callable[[], None]


class HeartbeatStop:
    def __init__(self, config: AgentConfig, set_pace: Callable[[float], None]) -> None:
        self.last_contact: float | None = None
        self._grace_inverted = Defect.STARTUP_GRACE_INVERTED in config.defects
        self._set_pace = set_pace
        self._watches: dict[str, _Watch] = {}
        self._alarm = Alarm(self.enforce)

    def watch(self, key: str, limit_seconds: float, stop: Callable[[], None]) -> None:
        """Start the clock, or start it again. A limit of 0 is none."""
        if limit_seconds:
            self._watches[key] = _Watch(max(limit_seconds, _LEAST_LIMIT_SECONDS), monotonic(), stop)
            self._alarm.set(0)
        else:
            self.forget(key)

    def forget(self, key: str) -> None:
        self._watches.pop(key, None)

    def enforce(self) -> None:
        now = monotonic()
        for key, watch in list(self._watches.items()):
            if self._has_run_out(watch, now):
                self.forget(key)
                watch.stop()
        watches = self._watches.values()
        shortest = min((watch.limit_seconds for watch in watches), default=math.inf)
        self._set_pace(shortest / _HEARTBEATS_PER_LIMIT)
        # Heartbeats do not move the alarm: it rings at the old deadline and finds the new one.
        if watches:
            self._alarm.set(min(map(self._deadline, watches)) - now)

    def _deadline(self, watch: _Watch) -> float:
        return max(watch.since, self.last_contact or 0.0) + watch.limit_seconds

    def _has_run_out(self, watch: _Watch, now: float) -> bool:
        passed = is_due(self._deadline(watch), now)
        in_startup_grace = self.last_contact is None and not passed
        return passed or (in_startup_grace and self._grace_inverted)
