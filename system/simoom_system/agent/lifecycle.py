"""The order in which tasks start and stop (poststop aside), and the status they add up to."""

from collections.abc import Sequence

from simoom_system.agent.task_runner import TaskRunner
from simoom_system.model.alloc import ClientStatus, TaskEventType


def client_status(tasks: Sequence[TaskRunner]) -> ClientStatus:
    phases = set()
    for task in tasks:
        state = task.record.state
        if state.failed:
            return "failed"
        phases.add(state.state)
    if "running" in phases:
        return "running"
    return "pending" if "pending" in phases else "complete"


def has_its_turn(task: TaskRunner, tasks: Sequence[TaskRunner]) -> bool:
    """Whether the tasks that must come before this one have started or ended."""
    if task.state.started_at is not None and not task.found_dead:
        return True  # A restart waits for no other task.
    if task.hook == "prestart":
        return True
    prestarts = (other for other in tasks if other.hook == "prestart")
    if not all(other.is_running if other.is_sidecar else other.is_dead for other in prestarts):
        return False
    mains = (other for other in tasks if other.hook is None)
    return task.hook is None or all(other.is_running or other.is_dead for other in mains)


def is_over(tasks: Sequence[TaskRunner]) -> bool:
    """Whether the tasks' own states mean that the rest must stop."""
    has_work_left = False
    for task in tasks:
        record, is_dead = task.record, task.is_dead
        # One that was signalled shows that an earlier agent had begun.
        if record.state.failed or record.signalled or (is_dead and task.task.leader):
            return True
        has_work_left = has_work_left or not (is_dead or task.is_sidecar)
    return not has_work_left


def cause_of_end(tasks: Sequence[TaskRunner]) -> TaskEventType | None:
    """Returns the event for the other tasks, or None if it is the server that stops them."""
    if any(task.state.failed for task in tasks):
        return "Sibling Task Failed"
    if any(task.record.signalled for task in tasks):
        return None
    if any(task.task.leader and task.is_dead for task in tasks):
        return "Leader Task Dead"
    return "Main Tasks Dead" if is_over(tasks) else None


def stop_order(tasks: Sequence[TaskRunner]) -> list[TaskRunner]:
    """Returns the live tasks to stop now: the leader, then the others, then sidecars."""
    alive = [task for task in tasks if not task.is_dead]
    leaders = [task for task in alive if task.task.leader]
    return leaders or [task for task in alive if not task.is_sidecar] or alive
