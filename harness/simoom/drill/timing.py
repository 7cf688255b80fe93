"""How long each drill must last for the job's own policies to play out. All in seconds."""

import math
from dataclasses import dataclass

from simoom.drill.pace import Pace
from simoom.drill.subject import DrilledJob, main_task
from simoom.history.policy import GroupPolicy
from simoom.history.timing import RESTART_JITTER, orderly_stop_seconds

_MARGIN = 5.0  # For a placement to become a running process.
_LONGEST_SHORT_OUTAGE = 60.0


@dataclass(frozen=True, kw_only=True)
class Timing:
    """An outage is counted from when the server misses the node."""

    short_outage: float  # Until a replacement runs beside an original that may still return.
    long_outage: float  # Until every disconnect policy has run out.
    unattended: float  # From the fault: long, and until a replacement runs.
    replaced_within: float  # Of a node that never returns.
    restarted_within: float  # Of a task that crashed.
    drain_deadline: float
    client_stop_wait: (
        float  # A lost alloc waits this long to be replaced, even if its node returns.
    )
    stopping: float
    healthy: float
    longest_wait: float  # For anything that goes one copy at a time.
    noticed_within: float
    # For each group under `best_score`: when a replacement comes, and its `lost_after`.
    rival_windows: tuple[tuple[float, float], ...]

    def has_rival_on_return(self, seconds: float | None) -> bool:
        """Whether `best_score` surely has two copies to choose from when a node returns.

        It was away for `seconds` from the fault, or with None for a short outage.
        """
        least = seconds - self.noticed_within - _MARGIN if seconds else self.short_outage
        most = (seconds or self.short_outage) + 2 * self.noticed_within
        return any(wait < least and most < lost for wait, lost in self.rival_windows)


def timing_for(subject: DrilledJob, pace: Pace) -> Timing:
    groups = subject.groups
    waits = [wait for group in groups if (wait := _replacement_wait(group)) is not None]
    short = _MARGIN + max((wait for wait in waits if wait <= _LONGEST_SHORT_OUTAGE), default=0.0)
    replaced = _MARGIN + max(map(_lost_node_wait, groups))
    expired = _MARGIN + max(group.disconnect.lost_after or 0.0 for group in groups)
    stopping = max(map(_stopping, groups))
    healthy = max(
        (rule.min_healthy_time for g in groups for rule in (g.update, g.migrate) if rule),
        default=0.0,
    )
    one_at_a_time = max(group.count for group in groups) * (healthy + stopping + _MARGIN)
    longest_wait = 60.0 * math.ceil(5 + one_at_a_time / 60)
    # Such work moves only at the deadline, which therefore has to come soon.
    stays = subject.is_batch or any(g.migrate and not g.migrate.max_parallel for g in groups)
    return Timing(
        short_outage=short,
        long_outage=max(pace.long_outage, replaced, expired),
        unattended=max(pace.long_outage, pace.noticed_within + replaced),
        replaced_within=replaced,
        restarted_within=math.ceil(_MARGIN + max(map(_crash_wait, groups))),
        drain_deadline=min(60.0, pace.long_outage) if stays else longest_wait,
        client_stop_wait=max(map(_client_stop_wait, groups)),
        stopping=stopping,
        healthy=healthy,
        longest_wait=longest_wait,
        noticed_within=pace.noticed_within,
        rival_windows=tuple(
            (wait, group.disconnect.lost_after or 0.0)
            for group in groups
            if (wait := _replacement_wait(group)) is not None
            and group.disconnect.reconcile == "best_score"
        ),
    )


def reschedules(group: GroupPolicy) -> bool:
    return group.reschedule.unlimited or group.reschedule.attempts > 0


def _replacement_wait(group: GroupPolicy) -> float | None:
    """Returns how long an `unknown` alloc waits to be replaced, or None if it is not replaced."""
    policy = group.disconnect
    if policy.lost_after and policy.replace and reschedules(group):
        return min(group.reschedule.delay, policy.lost_after)
    return None


def _client_stop_wait(group: GroupPolicy) -> float:
    stop_after = group.disconnect.stop_on_client_after
    return (
        stop_after + max(_MARGIN, *(task.kill_timeout for task in group.tasks))
        if stop_after
        else 0.0
    )


def _lost_node_wait(group: GroupPolicy) -> float:
    if client_stop_wait := _client_stop_wait(group):
        return client_stop_wait
    wait = _replacement_wait(group)
    return (group.disconnect.lost_after or 0.0) if wait is None else wait


def _crash_wait(group: GroupPolicy) -> float:
    restart = main_task(group).restart
    if restart.attempts > 0:
        return restart.delay * RESTART_JITTER
    if restart.mode == "delay":
        return restart.interval
    return _stopping(group) + (group.reschedule.delay if reschedules(group) else 0.0)


def _stopping(group: GroupPolicy) -> float:
    """A stand-in obeys its signal, so `kill_timeout` plays no part."""
    return orderly_stop_seconds(group, obeys_signal=True)
