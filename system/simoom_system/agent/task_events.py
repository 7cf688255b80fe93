"""A task's recent events, under Nomad's names."""

from msgspec.structs import replace

from simoom_system.model.alloc import TaskEvent, TaskEventType, TaskState
from simoom_system.model.base import nanoseconds

_KEPT = 10
_UNKNOWN_EXIT_CODE = -1
_SIGNAL_BASE = 128  # As a shell reports a death by signal.


def with_event(state: TaskState, now: float, kind: TaskEventType, **details: int) -> TaskState:
    event = TaskEvent(type=kind, time=nanoseconds(now), **details)
    return replace(state, events=(*state.events[1 - _KEPT :], event))


def exit_details(exit_code: int | None) -> dict[str, int]:
    """Returns an event's fields for an exit code, a negated signal, or None if unknown."""
    if exit_code is None:
        return {"exit_code": _UNKNOWN_EXIT_CODE}
    if exit_code < 0:
        return {"exit_code": _SIGNAL_BASE - exit_code, "signal": -exit_code}
    return {"exit_code": exit_code}
