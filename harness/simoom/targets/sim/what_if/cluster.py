"""A cluster at rest, of which any nodes can be lost, again and again."""

from collections import Counter
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from simoom.history.records import ClusterShape
from simoom.targets.sim.what_if.loading import GroupKey, Placed, job_of, put_running, state_of
from simoom.targets.sim.what_if.reasons import held_by_policy, no_place
from simoom.targets.sim.what_if.scheduling import START, Scheduling
from simoom_system.model.alloc import Allocation
from simoom_system.model.base import nanoseconds
from simoom_system.model.constraints import group_constraints, resolve, suits
from simoom_system.model.job import Job, TaskGroup
from simoom_system.scheduler.fleet import Room, Size, size_of
from simoom_system.scheduler.preemption import may_evict


class Shortfall(NamedTuple):
    group: GroupKey
    missing: int
    why: str
    by_policy: bool = False


class PoolRoom(NamedTuple):
    """The free and total resources of the nodes in a pool that take allocs."""

    free_cpu: int
    free_memory: int
    cpu: int
    memory: int


@dataclass(frozen=True)
class Aftermath:
    stranded: list[Shortfall]
    evicted: Counter[tuple[GroupKey, str]]  # With the job that took the room.
    moved: Counter[tuple[GroupKey, str]]  # With the node that took it.
    on_new_homes: dict[str, Counter[GroupKey]]  # All that runs on those nodes.
    cannot_launch: dict[GroupKey, str]
    room: dict[str, PoolRoom]


class WhatIf:
    def __init__(
        self,
        shape: ClusterShape,
        jobs: Mapping[str, dict[str, Any]],
        running: Iterable[Placed],
        *,
        ineligible: Collection[str],
        preempting: Collection[str],
        spreads: bool,
    ) -> None:
        """`jobs` are adapted, under the names of their files. What does not run is placed."""
        self._state = state = state_of(shape, ineligible, spreads=spreads)
        self._preempting = preempting
        for source, adapted in jobs.items():
            state.set_job(adapted["ID"], job_of(adapted, source))
        put_running(state, running)
        first = Scheduling(state, preempting, seed=0)
        for job in sorted(state.jobs.values(), key=lambda j: (not j.on_every_node, -j.priority)):
            first.evaluate([job.id], until=START)
        self.placed_first = Counter(map(_key, filter(self._runs, self._new_allocs(first))))
        self.running = Counter(map(_key, filter(self._runs, state.allocs.values())))

    def unplaced(self) -> Iterator[Shortfall]:
        """Yields the groups that lack a place even with every node up."""
        for job in self._state.jobs.values():
            for group in job.task_groups if job.type != "sysbatch" else ():
                key = GroupKey(job.id, group.name)
                if (missing := self._wanted(job, group) - self.running[key]) > 0:
                    yield Shortfall(key, missing, no_place(self._state, job, group, "node"))

    def cannot_launch(self, key: GroupKey, noun: str = "node") -> str | None:
        """Why a new alloc of the group would find no place, even once batch work has ended."""
        job = self._state.jobs[key.job]
        group = job.group(key.group)
        assert group
        nodes = (node for node in self._state.nodes.values() if node.takes_allocs)
        if any(suits(node, job, group) and self._frees_up(node.id, job, group) for node in nodes):
            return None
        return no_place(self._state, job, group, noun)

    def work_on(self, node_id: str) -> Counter[GroupKey]:
        return Counter(map(_key, filter(self._runs, self._state.allocs_by_node.of(node_id))))

    def kind_of(self, node_id: str) -> Hashable:
        """Returns a key that is equal for nodes that hold the same work and look alike to jobs."""
        node, room = self._state.nodes[node_id], self._state.fleet.room(node_id)
        return (
            (node.datacenter, node.node_pool, node.takes_allocs, room.total),
            frozenset(node.host_volumes),
            tuple(resolve(target, node) for target in self._targets),
            frozenset(self.work_on(node_id).items()),
        )

    def lose(
        self,
        node_ids: Collection[str],
        seed: int,
        wait_seconds: float,
        launched: Iterable[GroupKey],
    ) -> Aftermath:
        """Returns how things stand that long after the nodes went down, and undoes it all."""
        state = self._state
        lost = [a for node in node_ids for a in state.allocs_by_node.of(node) if self._runs(a)]
        scheduling = Scheduling(state, self._preempting, seed)
        for node_id in node_ids:
            scheduling.take_down(node_id)
        movable = dict.fromkeys(each.job_id for each in lost if not each.spec.on_every_node)
        scheduling.evaluate(movable, until=START + nanoseconds(wait_seconds))

        changed = [state.allocs[alloc_id] for alloc_id in scheduling.allocs_before]
        evicted = [alloc for alloc in changed if alloc.desired_status == "evict"]
        affected: dict[GroupKey, list[Allocation]] = {}
        for alloc in (*lost, *evicted):
            affected.setdefault(_key(alloc), []).append(state.allocs[alloc.id])
        shortfalls = (self._shortfall(allocs, scheduling.now) for allocs in affected.values())
        moved = list(filter(self._runs, self._new_allocs(scheduling)))
        aftermath = Aftermath(
            stranded=list(filter(None, shortfalls)),
            evicted=Counter(
                (_key(alloc), state.allocs[alloc.preempted_by_allocation].job_id)
                for alloc in evicted
            ),
            moved=Counter((_key(alloc), alloc.node_id) for alloc in moved),
            on_new_homes={alloc.node_id: self.work_on(alloc.node_id) for alloc in moved},
            cannot_launch={
                key: why for key in launched if (why := self.cannot_launch(key, "other node"))
            },
            room=self._room(),
        )
        scheduling.undo()
        return aftermath

    def _runs(self, alloc: Allocation) -> bool:
        return not alloc.terminal and self._state.nodes[alloc.node_id].status == "ready"

    def _frees_up(self, node_id: str, job: Job, group: TaskGroup) -> bool:
        """Whether the group fits beside the work that neither ends nor gives way to it."""
        evicts = job.type in self._preempting
        used, ports = Size(), set[int]()
        for alloc in filter(self._runs, self._state.allocs_by_node.of(node_id)):
            gives_way = evicts and may_evict(job, alloc)
            if not (alloc.spec.runs_to_completion or gives_way):
                used = used.plus(size_of(alloc.group))
                ports.update(alloc.group.static_ports)
        room = Room(self._state.fleet.room(node_id).total, used)
        return room.fit(size_of(group)) is not None and ports.isdisjoint(group.static_ports)

    def _new_allocs(self, scheduling: Scheduling) -> Iterator[Allocation]:
        before = scheduling.allocs_before
        return (self._state.allocs[alloc_id] for alloc_id in before if before[alloc_id] is None)

    def _wanted(self, job: Job, group: TaskGroup) -> int:
        if not job.on_every_node or not group.count:
            return group.count
        nodes = self._state.nodes.values()
        return max(1, sum(node.takes_allocs and suits(node, job, group) for node in nodes))

    def _shortfall(self, affected: list[Allocation], now: int) -> Shortfall | None:
        """Returns what one group lacks, given its allocs that were lost or evicted."""
        key, job, group = _key(affected[0]), affected[0].spec, affected[0].group
        of_job = self._state.allocs_by_job.of(job.id)
        left = sum(alloc.task_group == key.group and self._runs(alloc) for alloc in of_job)
        evicted = sum(alloc.desired_status == "evict" for alloc in affected)
        missing = self.running[key] - left
        if job.on_every_node and (left or job.runs_to_completion):
            missing -= len(affected) - evicted  # Each node has its own, so a lost one needs none.
        if missing <= 0:
            return None
        held = (held_by_policy(alloc, now) for alloc in affected if not job.on_every_node)
        if policy := next(filter(None, held), None):
            return Shortfall(key, missing, policy, by_policy=True)
        why = no_place(self._state, job, group, "other node")
        return Shortfall(key, missing, f"it was evicted, and {why}" if evicted else why)

    @cached_property
    def _targets(self) -> list[str]:
        """Every node attribute that some job's constraints, affinities or spreads name."""
        targets: set[str] = set()
        for job in self._state.jobs.values():
            for group in job.task_groups:
                rules = [*job.constraints, *job.affinities, *group.affinities]
                rules += group_constraints(group)
                rules += (each for task in group.tasks for each in task.affinities)
                targets.update(side for rule in rules for side in (rule.l_target, rule.r_target))
                targets.update(spread.attribute for spread in (*job.spreads, *group.spreads))
        return sorted(target for target in targets if target.startswith("${"))

    def _room(self) -> dict[str, PoolRoom]:
        sums = {node.node_pool: [0, 0, 0, 0] for node in self._state.nodes.values()}
        for room, node_ids in self._state.fleet.open_by_room.items():
            total, used = room.total, room.used
            free = max(0, total.cpu - used.cpu), max(0, total.memory - used.memory)
            for node_id in node_ids:
                pool = sums[self._state.nodes[node_id].node_pool]
                for position, amount in enumerate((*free, total.cpu, total.memory)):
                    pool[position] += amount
        return {pool: PoolRoom(*sums[pool]) for pool in sorted(sums)}


def _key(alloc: Allocation) -> GroupKey:
    return GroupKey(alloc.job_id, alloc.task_group)
