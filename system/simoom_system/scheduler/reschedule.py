"""The arithmetic of a reschedule policy. An alloc follows that of its own job version."""

from simoom_system.model.alloc import Allocation, RescheduleEvent, RescheduleTracker
from simoom_system.model.job import ReschedulePolicy

# With unlimited attempts, the tracker only serves to work out the next delay.
_EVENTS_KEPT_IF_UNLIMITED = 5


def reschedule_due(alloc: Allocation, failed_at: int) -> int | None:
    """When its replacement is due, or None if the attempts are spent."""
    policy = alloc.group.reschedule_policy
    if policy is None:
        return None
    events = _events(alloc)
    if not policy.unlimited and len(_recent(events, policy, failed_at)) >= policy.attempts:
        return None
    return failed_at + _delay(events, policy, failed_at)


def tracker_after(alloc: Allocation, now: int) -> RescheduleTracker:
    """The tracker that the alloc hands down to its replacement."""
    policy = alloc.group.reschedule_policy
    assert policy is not None
    events = _events(alloc)
    failed_at = alloc.failed_at or now
    event = RescheduleEvent(
        reschedule_time=now,
        prev_alloc_id=alloc.id,
        prev_node_id=alloc.node_id,
        delay=_delay(events, policy, failed_at),
    )
    if policy.unlimited:
        return RescheduleTracker(events=(*events[-_EVENTS_KEPT_IF_UNLIMITED:], event))
    return RescheduleTracker(events=(*_recent(events, policy, failed_at), event))


def _events(alloc: Allocation) -> tuple[RescheduleEvent, ...]:
    return alloc.reschedule_tracker.events if alloc.reschedule_tracker else ()


def _recent(
    events: tuple[RescheduleEvent, ...], policy: ReschedulePolicy, failed_at: int
) -> list[RescheduleEvent]:
    return [event for event in events if failed_at - event.reschedule_time < policy.interval]


def _delay(events: tuple[RescheduleEvent, ...], policy: ReschedulePolicy, failed_at: int) -> int:
    if not events or policy.delay_function == "constant":
        return policy.delay
    last = events[-1].delay
    if policy.delay_function == "exponential":
        delay = 2 * last
    elif len(events) == 1 or events[-2].delay > last:  # The series has just begun, or begun again.
        delay = policy.delay
    else:
        delay = last + events[-2].delay
    if delay <= policy.max_delay:
        return delay
    outlived_cap = failed_at - events[-1].reschedule_time > policy.max_delay
    return policy.delay if outlived_cap else policy.max_delay
