"""Changes of a node's status, eligibility and drain, each with the evals that it calls for."""

from msgspec.structs import replace

from simoom_system.model.base import SECOND, to_datetime
from simoom_system.model.node import DrainStrategy, Eligibility, Node, NodeStatus
from simoom_system.server.write import Write


def set_status(write: Write, node: Node, status: NodeStatus) -> None:
    write.put_node(
        replace(
            node,
            status=status,
            status_updated_at=write.now // SECOND,
            sync_index=write.index if status == "initializing" else node.sync_index,
        )
    )
    if status != "initializing":  # Nothing is decided until the node has reported.
        evaluate_jobs_of(write, node)


def set_eligibility(write: Write, node: Node, eligibility: Eligibility) -> list[str]:
    write.put_node(replace(node, scheduling_eligibility=eligibility))
    reopened = eligibility == "eligible" and node.scheduling_eligibility != "eligible"
    return evaluate_jobs_of(write, node) if reopened else []


def start_drain(write: Write, node: Node, deadline: int, ignore_system_jobs: bool) -> None:
    drain = DrainStrategy(
        deadline=deadline,
        ignore_system_jobs=ignore_system_jobs,
        force_deadline=to_datetime(write.now + max(deadline, 0)) if deadline else None,
        started_at=to_datetime(write.now),
    )
    write.put_node(replace(node, drain_strategy=drain, scheduling_eligibility="ineligible"))


def evaluate_jobs_of(write: Write, node: Node) -> list[str]:
    """One eval for each job with allocs on the node, and for each that wants one on every node.

    The finished work of children is left out, since a periodic job leaves so much of it.
    """
    jobs = {
        alloc.job_id: alloc.spec
        for alloc in write.state.allocs_by_node.of(node.id)
        if not (alloc.spec.parent_id and alloc.client_terminal and not alloc.away)
    }
    jobs |= write.state.jobs_on_every_node
    return [write.evaluate(job, "node-update", node_id=node.id) for job in jobs.values()]
