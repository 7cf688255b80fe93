"""A node's registration, and changes of its status, eligibility and drain, with their evals."""

from msgspec.structs import replace

from simoom_system.model.base import SECOND, to_datetime
from simoom_system.model.job import Resources
from simoom_system.model.node import (
    DrainStrategy,
    DriverInfo,
    Eligibility,
    HostVolume,
    Node,
    NodeStatus,
    ReservedResources,
)
from simoom_system.server.write import Write
from simoom_system.wire import Register


def registered(request: Register, known: Node | None = None) -> Node:
    """Returns the node as its agent describes it, with the rest from the one that is known."""
    return replace(
        known or Node(id=request.node_id, name="", resources=Resources()),
        name=request.name,
        datacenter=request.datacenter,
        node_pool=request.pool,
        node_class=request.node_class,
        meta=request.meta,
        attributes=request.attributes,
        host_volumes={name: HostVolume(name=name) for name in request.host_volumes},
        drivers=dict.fromkeys(request.drivers, DriverInfo()),
        reserved_resources=ReservedResources.of(
            request.reserved_cpu_mhz, request.reserved_memory_mb
        ),
        resources=Resources(cpu=request.cpu_mhz, memory_mb=request.memory_mb),
    )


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
