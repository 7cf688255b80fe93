"""How long things may take by Nomad's own settings. Checks, waits and drills all go by these."""

from simoom.history.policy import GroupPolicy, TaskPolicy

RESTART_JITTER = 1.25  # A restart delay is stretched at random, by up to this factor.

_LEADER, _OTHERS, _SIDECARS = range(3)


def longest_ttl(min_heartbeat_ttl: float) -> float:
    """The server grants each heartbeat a random TTL of up to twice the minimum."""
    return 2 * min_heartbeat_ttl


def stop_phase(task: TaskPolicy) -> int:
    """Tasks stop in three phases: the leader, then the others together, then the sidecars."""
    return _LEADER if task.leader else _SIDECARS if task.sidecar else _OTHERS


def orderly_stop_seconds(
    group: GroupPolicy, task_name: str | None = None, *, obeys_signal: bool = False
) -> float:
    """The longest from the order to stop an alloc until that task, or every task, has ended.

    With `obeys_signal`, no task waits for its `kill_timeout`. Poststop tasks are not counted.
    """
    last = next((stop_phase(task) for task in group.tasks if task.name == task_name), _SIDECARS)
    phases = [0.0, 0.0, 0.0]
    for task in group.tasks:
        phase = stop_phase(task)
        if task.hook != "poststop" and (phase < last or task_name in (None, task.name)):
            seconds = task.shutdown_delay + (0.0 if obeys_signal else task.kill_timeout)
            phases[phase] = max(phases[phase], seconds)
    return group.shutdown_delay + sum(phases)
