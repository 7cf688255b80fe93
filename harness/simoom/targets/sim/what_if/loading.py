"""The reference server's state, filled from a description instead of by agents."""

from collections.abc import Collection, Iterable
from typing import Any, NamedTuple

from msgspec.structs import replace

from simoom.errors import BadInput
from simoom.history.records import ClientShape, ClusterShape
from simoom.targets.reference_config import agent_config
from simoom_system.agent.identity import registration
from simoom_system.model.alloc import Allocation
from simoom_system.model.job import Job
from simoom_system.model.node import Node
from simoom_system.model.submission import read_job
from simoom_system.model.validation import InvalidJob
from simoom_system.scheduler.fleet import Fleet, Room, Size
from simoom_system.scheduler.slots import alloc_name
from simoom_system.server.nodes import registered
from simoom_system.server.state import State


class GroupKey(NamedTuple):
    job: str
    group: str


class Placed(NamedTuple):
    group: GroupKey
    number: int  # The index in its name.
    client: str


class _SpreadingRoom(Room, frozen=True):
    def fit(self, extra: Size) -> float | None:
        packed = super().fit(extra)
        return None if packed is None else round(1 - packed, 6)


class _SpreadingFleet(Fleet):
    """For `scheduler_algorithm = "spread"`, under which the emptiest node scores best."""

    def room(self, node_id: str) -> Room:
        room = super().room(node_id)
        return _SpreadingRoom(room.total, room.used)


def state_of(shape: ClusterShape, ineligible: Collection[str], *, spreads: bool) -> State:
    """Returns a state with every client ready. The ID of each node is its name."""
    state = State()
    if spreads:
        state.fleet = _SpreadingFleet()
        state.nodes = state.fleet.nodes
    for client in shape.client_shapes:
        node = _node(shape, client)
        is_closed = client.name in ineligible
        state.fleet.put(replace(node, scheduling_eligibility="ineligible") if is_closed else node)
    return state


def _node(shape: ClusterShape, client: ClientShape) -> Node:
    request = registration(client.name, agent_config(shape, client, ()))
    return replace(registered(request), status="ready")


def job_of(adapted: dict[str, Any], source: str) -> Job:
    """Returns the job with no `update` block, since its allocs are taken to be healthy."""
    try:
        job = read_job(adapted)
    except InvalidJob as error:
        raise BadInput(f"{source}: {error}") from None
    return replace(job, task_groups=tuple(replace(each, update=None) for each in job.task_groups))


def put_running(state: State, allocs: Iterable[Placed]) -> None:
    for position, (key, number, client) in enumerate(allocs):
        job = state.jobs[key.job]
        state.put_alloc(
            Allocation(
                id=str(position),
                name=alloc_name(job, key.group, number),
                node_id=client,
                node_name=client,
                job_id=job.id,
                job=job,
                task_group=key.group,
                client_status="running",
                create_index=state.index,
            )
        )
