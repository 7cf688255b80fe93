"""Taking in what an agent says of its allocs."""

from msgspec.structs import replace

from simoom_system.model.alloc import Allocation, DeploymentStatus
from simoom_system.model.base import from_datetime
from simoom_system.model.evaluation import Trigger
from simoom_system.model.job import Job
from simoom_system.model.node import Node
from simoom_system.scheduler.reschedule import reschedule_due
from simoom_system.server.nodes import set_status
from simoom_system.server.state import State
from simoom_system.server.store import Store
from simoom_system.server.write import Write
from simoom_system.wire import Accepted, AllocUpdate, Refused, Report


class Reports:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._latest: dict[tuple[str, str], tuple[float, int]] = {}

    def take(self, node: Node, report: Report) -> Accepted | Refused:
        if node.away:
            return Refused(f"the node is {node.status}")
        boot, position = (node.id, report.boot_id), (report.life, report.sequence)
        if boot in self._latest and position <= self._latest[boot]:
            return Accepted()  # A repeat, or one that a later report has overtaken.
        self._latest[boot] = position

        state = self._store.state
        with self._store.write("AllocationUpdated") as write:
            evals: dict[tuple[str, Trigger], Job] = {}
            for update in report.updates:
                old = state.allocs.get(update.id)
                if old and old.node_id == node.id and (trigger := take_update(write, old, update)):
                    evals[old.job_id, trigger] = old.spec
            for (_, trigger), job in evals.items():
                write.evaluate(job, trigger)
            ends_sync = node.status == "initializing" and report.synced_index is not None
            is_stale = ends_sync and (report.synced_index or 0) < node.sync_index
            if ends_sync and not is_stale:
                set_status(write, node, "ready")
        return Accepted(was_ready=node.status == "ready", sync_was_stale=is_stale)


def take_update(write: Write, old: Allocation, update: AllocUpdate) -> Trigger | None:
    """Returns the reason for an eval, if it calls for one."""
    alloc = _updated(write.state, old, update, write.now)
    if alloc == old:
        return None
    write.put_alloc(alloc, for_agent=False)
    return _trigger(write.state, old, alloc)


def _updated(state: State, old: Allocation, update: AllocUpdate, now: int) -> Allocation:
    # An end is final, though the other tasks of a failed alloc may still have theirs to report.
    revived = old.client_status == "failed" and update.client_status != "failed"
    if old.client_status == "complete" or revived:
        return old
    alloc = replace(old, client_status=update.client_status, task_states=update.task_states)
    if old.away:
        alloc = replace(
            alloc,
            reconnect="none" if old.server_terminal else "reported",
            lived_through=old.lived_through and update.lived_through,
        )
    # An update in place may have overtaken a verdict on the alloc's earlier deployment.
    healthy = update.healthy if update.deployment_id == old.deployment_id else None
    if alloc.client_status == "failed" and not old.failed_at:
        ends = (task.finished_at for task in alloc.task_states.values())
        failed_at = max((from_datetime(end) for end in ends if end), default=now)
        # That is by the agent's clock, which may be plainly wrong.
        alloc = replace(alloc, failed_at=failed_at if old.create_time <= failed_at <= now else now)
        if _in_active_deployment(state, alloc):
            healthy = False
            flags = replace(alloc.desired_transition, reschedule=True)
            alloc = replace(alloc, desired_transition=flags)
    if healthy is not None and old.healthy is None:
        status = DeploymentStatus(healthy=healthy, canary=old.canary)
        alloc = replace(alloc, deployment_status=status)
    return alloc


def _in_active_deployment(state: State, alloc: Allocation) -> bool:
    deployment = state.deployments.get(alloc.deployment_id)
    return deployment is not None and deployment.active


def _trigger(state: State, old: Allocation, alloc: Allocation) -> Trigger | None:
    ended = alloc.client_terminal and not old.client_terminal
    if alloc.job_id not in state.jobs:
        return "job-deregister" if ended else None
    if alloc.server_terminal:
        return None
    if old.reconnect != "none" or (ended and _holds_up_a_choice(state, alloc)):
        return "reconnect"
    if ended and (alloc.restored or _is_owed_replacement(alloc)):
        return "alloc-failure"
    if alloc.spec.on_every_node and (ended or not alloc.healthy):
        return None  # Any eval replaces a system alloc that has ended, so this would never rest.
    if (alloc.healthy != old.healthy or ended) and _in_active_deployment(state, alloc):
        return "deployment-watcher"
    return None


def _holds_up_a_choice(state: State, ended: Allocation) -> bool:
    """Whether the ended alloc's original has reconnected, and waits for its own restart."""
    others = state.allocs_by_job.of(ended.job_id) if ended.previous_allocation else ()
    return any(each.name == ended.name and each.reconnect == "restarting" for each in others)


def _is_owed_replacement(ended: Allocation) -> bool:
    if ended.client_status == "failed":
        return reschedule_due(ended, ended.failed_at) is not None
    # Such as one that its agent stopped for lack of heartbeats.
    return not ended.spec.on_every_node and not (ended.spec.runs_to_completion and ended.succeeded)
