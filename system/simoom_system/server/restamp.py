"""Moving the moments in the state to another wall clock. A task's times are its agent's."""

from datetime import datetime, timedelta
from typing import TypeVar

from msgspec import Struct
from msgspec.structs import replace

from simoom_system.model.alloc import Allocation
from simoom_system.model.base import SECOND
from simoom_system.model.node import Node
from simoom_system.server.write import Write

T = TypeVar("T", bound=Struct)

_STAMPS = ("create_time", "modify_time")


def restamp(write: Write, by: int) -> None:
    """Move every stored moment by the jump. No object gets a new index."""
    state = write.state
    for node in list(state.nodes.values()):
        write.nodes[node.id] = node
        state.fleet.put(_node(node, by))
    for job in list(state.jobs.values()):
        write.jobs[job.id] = None
        state.set_job(job.id, _moved(job, by, "submit_time"))
    for alloc in list(state.allocs.values()):
        write.allocs[alloc.id] = alloc
        state.put_alloc(_alloc(alloc, by))
    for evaluation in list(state.evals.values()):
        write.evals[evaluation.id] = None
        state.put_eval(_moved(evaluation, by, *_STAMPS, "wait_until"))
    for deployment in list(state.deployments.values()):
        write.deployments[deployment.id] = None
        groups = {
            name: _moved(group, by, "require_progress_by")
            for name, group in deployment.task_groups.items()
        }
        state.put_deployment(replace(_moved(deployment, by, *_STAMPS), task_groups=groups))


def _node(node: Node, by: int) -> Node:
    drain = node.drain_strategy
    return replace(
        node,
        status_updated_at=node.status_updated_at + round(by / SECOND),
        drain_strategy=drain and _moved(drain, by, "force_deadline", "started_at"),
    )


def _alloc(alloc: Allocation, by: int) -> Allocation:
    if tracker := alloc.reschedule_tracker:
        events = tuple(_moved(event, by, "reschedule_time") for event in tracker.events)
        alloc = replace(alloc, reschedule_tracker=replace(tracker, events=events))
    return _moved(alloc, by, *_STAMPS, "failed_at", "replace_at", "expires_at", "fenced_until")


def _moved(value: T, by: int, *fields: str) -> T:
    """Returns the moment moved by the jump, unless it is not set."""
    step = timedelta(microseconds=by // 1000)
    moved = {
        name: moment + step if isinstance(moment, datetime) else moment + by
        for name in fields
        if (moment := getattr(value, name))
    }
    return replace(value, **moved)
