"""When a group surely fitted somewhere. A blocked eval is not taken for proof that it did not."""

from collections.abc import Iterable, Iterator
from functools import partial
from math import inf
from typing import NamedTuple

from simoom.checks.facts.constraints import DISTINCT, most_alike, resolve, surely_suits
from simoom.history.history import History
from simoom.history.objects import CLIENT_TERMINAL, Alloc, Job
from simoom.history.policy import Constraint, GroupPolicy, TaskPolicy
from simoom.history.records import AllocChanged, JobChanged, NodeChanged
from simoom.history.series import Series
from simoom.history.spans import NEVER, Span, Spans, crowded

LEAST_PRIORITY_GAP = 10  # Between a job and what it evicts.


class Size(NamedTuple):
    cpu: int
    memory: int
    cores: int = 0  # Reserved whole. Each takes its node's `core_mhz` besides `cpu`.


_ALL_THERE_IS = Size(2**40, 2**40)  # The size of an alloc whose job is unknown.
_Edge = tuple[float, int, int, int, int]  # When a node's `Size` and its allocs rose by so much.


def total(parts: Iterable[Size | TaskPolicy]) -> Size:
    cpu = memory = cores = 0
    for part in parts:
        cpu, memory, cores = cpu + part.cpu, memory + part.memory, cores + part.cores
    return Size(cpu, memory, cores)


def size_of(group: GroupPolicy) -> Size:
    """Returns what one alloc needs: the most of its prestart, main and poststop phases."""
    if len(group.tasks) == 1:
        return total(group.tasks)
    phases: dict[str | None, list[TaskPolicy]] = {None: [], "prestart": [], "poststop": []}
    always = []
    for task in group.tasks:
        if task.sidecar and task.hook == "prestart":
            always.append(task)
        else:
            phases[None if task.hook == "poststart" else task.hook].append(task)
    return total([*always, Size(*map(max, zip(*map(total, phases.values()), strict=True)))])


def capacity(history: History, node: NodeChanged) -> Size:
    offer = node.offer or history.header.cluster
    return Size(offer.cpu, offer.memory, node.offer.cores if node.offer else 0)


def on_node(node: NodeChanged, size: Size) -> Size:
    """Returns the size with the MHz of its reserved cores added to `cpu`."""
    if size.cores and node.offer:
        return size._replace(cpu=size.cpu + size.cores * node.offer.core_mhz)
    return size


def why_overfull(history: History, node: NodeChanged, groups: list[GroupPolicy]) -> str | None:
    """Says what the node would lack with one alloc of each of these groups, if anything."""
    used, limit = on_node(node, total(map(size_of, groups))), capacity(history, node)
    most = history.header.settings.max_allocs_per_node
    ports = [port for group in groups for port in group.static_ports]
    if used.cores > limit.cores > 0:
        return f"{used.cores} of its {limit.cores} cores taken"
    if used.cpu > limit.cpu:
        return f"{used.cpu} of its {limit.cpu} MHz taken"
    if used.memory > limit.memory:
        return f"{used.memory} of its {limit.memory} MB taken"
    if most is not None and len(groups) > most:
        return f"more than its {most} allocs"
    return "a static port taken twice" if len(set(ports)) < len(ports) else None


def allocs_by_node(history: History) -> dict[str, list[Alloc]]:
    """Returns each node's allocs in the order of placement, by node ID."""
    allocs: dict[str, list[Alloc]] = {}
    for alloc in history.allocs.values():
        allocs.setdefault(alloc.node_id, []).append(alloc)
    return allocs


def holds_resources(state: AllocChanged) -> bool:
    return state.status not in CLIENT_TERMINAL


def is_open(node: NodeChanged) -> bool:
    return node.status == "ready" and node.eligible and not node.draining


def priorities(alloc: Alloc) -> list[int]:
    """Returns each priority that the alloc's job has had. Format 1 records none."""
    versions = alloc.job.milestones if alloc.job else ()
    return [version.priority for version in versions if version.priority is not None]


class Room:
    """When a node surely had room for a group, counting what the job may preempt as free."""

    def __init__(self, history: History) -> None:
        self._history = history
        self._allocs_on = history.view(allocs_by_node)
        self._free: dict[tuple[str, Size, Alloc | None, object], Spans] = {}
        self._anywhere: dict[tuple[Job, int, str], Spans] = {}

    def anywhere(self, job: Job, version: JobChanged, group: GroupPolicy) -> Spans:
        key = (job, version.version, group.name)
        if key not in self._anywhere:
            rooms = (self.on(id, job, version, group) for id in self._history.nodes)
            self._anywhere[key] = Spans(span for room in rooms for span in room)
        return self._anywhere[key]

    def on(
        self,
        node_id: str,
        job: Job,
        version: JobChanged,
        group: GroupPolicy,
        in_place_of: Alloc | None = None,
    ) -> Spans:
        node, settings = self._history.nodes.get(node_id), self._history.header.settings
        if node is None or settings.limits_disk:
            return NEVER
        priority = (version.priority or 0) if job.kind in settings.preempting else 0
        key = (node_id, size_of(group), in_place_of, priority and (job.id, priority))
        if key not in self._free:
            taken = list(self._taken(node_id, job, priority, in_place_of))
            self._free[key] = node.surely(is_open) - self._too_full(node, size_of(group), taken)
        room = self._free[key] & node.surely(lambda state: surely_suits(state, version, group))
        for spans in self._in_the_way(node, job, group, in_place_of) if room else ():
            room -= spans
        return room

    def _in_the_way(
        self, node: Series[NodeChanged], job: Job, group: GroupPolicy, leaving: Alloc | None
    ) -> Iterator[Spans]:
        for rule in group.constraints:
            if rule.operator in DISTINCT:
                for state in {
                    resolve(each, rule.attribute): each for each in node.changes
                }.values():
                    spans = (
                        span
                        for other in alike_nodes(self._history, state, rule)
                        for alloc in self._allocs_on.get(other, ())
                        if alloc.first.job == job.id
                        and alloc is not leaving
                        and (alloc.group == group.name or rule.whole_job is not False)
                        for span in alloc.possibly(holds_resources)
                    )
                    yield crowded(spans, most_alike(rule) - 1)
        for alloc in self._allocs_on.get(node.first.id, ()) if group.static_ports else ():
            ports = (port for other in alloc.policies() for port in other.static_ports)
            if alloc is not leaving and any(port in group.static_ports for port in ports):
                yield alloc.possibly(holds_resources)

    def _taken(
        self, node_id: str, job: Job, priority: int, leaving: Alloc | None
    ) -> Iterator[_Edge]:
        for alloc in self._allocs_on.get(node_id, ()):
            if alloc is leaving:
                continue
            cpu, memory, cores = max(map(size_of, alloc.policies()), default=_ALL_THERE_IS)
            for start, end in alloc.possibly(holds_resources):
                yield from ((start, cpu, memory, cores, 1), (end, -cpu, -memory, -cores, -1))
            gap = priority - max(priorities(alloc), default=priority) if priority else 0
            if gap >= LEAST_PRIORITY_GAP and alloc.first.job != job.id:
                for start, end in alloc.surely(_is_evictable):
                    # Nomad evicts for no core.
                    yield from ((start, -cpu, -memory, 0, 0), (end, cpu, memory, 0, 0))

    def _too_full(self, node: Series[NodeChanged], size: Size, taken: list[_Edge]) -> Spans:
        """Returns when the node had no room for that size. Its capacity may change at a restart."""
        sized = partial(capacity, self._history)
        limits = set(map(sized, node.changes))
        most = self._history.header.settings.max_allocs_per_node or inf
        edges = sorted([(-inf, *size, 1), *taken])
        core_mhz = max(state.offer.core_mhz if state.offer else 0 for state in node.changes)
        full = NEVER
        for limit in limits:
            spans = Spans(_above(edges, limit, core_mhz, most))
            if len(limits) > 1:
                spans &= node.possibly(lambda state: sized(state) == limit)  # noqa: B023
            full |= spans
        return full


def _is_evictable(state: AllocChanged) -> bool:
    return state.desired == "run" and state.status in ("pending", "running")


def _above(edges: list[_Edge], limit: Size, core_mhz: int, most_allocs: float) -> Iterator[Span]:
    cpu = memory = cores = allocs = 0
    ends = [*(edge[0] for edge in edges[1:]), inf]
    for (start, more_cpu, more_memory, more_cores, more), end in zip(edges, ends, strict=True):
        cpu += more_cpu + more_cores * core_mhz
        memory, cores, allocs = memory + more_memory, cores + more_cores, allocs + more
        if cpu > limit.cpu or cores > limit.cores or memory > limit.memory or allocs > most_allocs:
            yield start, end


def alike_nodes(
    history: History, node: NodeChanged, rule: Constraint, index: int | None = None
) -> list[str]:
    """Returns the IDs of the nodes that a `distinct_*` constraint counts with this one.

    That is as of the write with that index or, with none, at any time.
    """
    if rule.operator == "distinct_hosts":
        return [node.id]
    value = resolve(node, rule.attribute)
    return [
        id
        for id, other in history.nodes.items()
        if any(
            resolve(state, rule.attribute) == value
            for state in (other.changes if index is None else other.between(index, index))
        )
    ]
