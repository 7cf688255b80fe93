"""When a group surely fitted somewhere. A blocked eval is not taken for proof that it did not."""

from collections.abc import Iterator

from simoom.history.history import History
from simoom.history.objects import CLIENT_TERMINAL, Alloc, Job
from simoom.history.policy import Constraint, GroupPolicy
from simoom.history.records import AllocChanged, NodeChanged
from simoom.history.spans import NEVER, Span, Spans

Size = tuple[int, int]  # CPU and memory.


def _size(group: GroupPolicy) -> Size:
    return sum(task.cpu for task in group.tasks), sum(task.memory for task in group.tasks)


def _holds_resources(state: AllocChanged) -> bool:
    return state.status not in CLIENT_TERMINAL


def _meets(node: NodeChanged, rule: Constraint) -> bool | None:
    """None for a rule that is not understood here."""
    value = {
        "${node.unique.name}": node.node,
        "${attr.unique.hostname}": node.node,
        "${node.unique.id}": node.id,
        "${node.datacenter}": "dc1",
        "${attr.kernel.name}": "linux",
        "${attr.driver.raw_exec}": "1",
    }.get(rule.attribute)
    if value is None:
        return None
    items = {item.strip() for item in rule.value.split(",")}
    return {
        "=": value == rule.value,
        "!=": value != rule.value,
        "is_set": True,
        "set_contains": items == {value},
        "set_contains_any": value in items,
    }.get(rule.operator)


class Room:
    def __init__(self, history: History) -> None:
        self._history = history
        self._allocs_on: dict[str, list[Alloc]] = {}
        for alloc in history.allocs.values():
            self._allocs_on.setdefault(alloc.node_id, []).append(alloc)
        self._free: dict[tuple[str, Size], Spans] = {}
        self._anywhere: dict[object, Spans] = {}

    def anywhere(self, job: Job, group: GroupPolicy) -> Spans:
        key = (_size(group), (job, group.name, group.constraints) if group.constraints else None)
        if key not in self._anywhere:
            nodes = self._history.nodes
            self._anywhere[key] = Spans(span for id in nodes for span in self.on(id, job, group))
        return self._anywhere[key]

    def on(self, node_id: str, job: Job, group: GroupPolicy) -> Spans:
        node = self._history.nodes.get(node_id)
        if node is None:
            return NEVER
        key = (node_id, _size(group))
        if key not in self._free:
            is_open = node.surely(lambda n: n.status == "ready" and n.eligible and not n.draining)
            self._free[key] = is_open - Spans(self._too_full(*key))
        room, allocs = self._free[key], self._allocs_on.get(node_id, [])
        for rule in group.constraints:
            if rule.operator == "distinct_hosts":
                for alloc in allocs:
                    if alloc.first.job == job.id:
                        room -= alloc.possibly(_holds_resources)
            elif not (met := _meets(node.first, rule)):
                # An alloc that was placed here under the same rule shows that the node meets it.
                placed = (p for alloc in allocs if (p := alloc.policy(alloc.first.at)))
                if met is False or not any(rule in policy.constraints for policy in placed):
                    return NEVER
        return room

    def _too_full(self, node_id: str, size: Size) -> Iterator[Span]:
        shape = self._history.header.cluster
        edges = [(0.0, 0, 0)]
        for alloc in self._allocs_on.get(node_id, ()):
            cpu, memory = max(map(_size, alloc.policies()), default=(shape.cpu, shape.memory))
            for start, end in alloc.possibly(_holds_resources):
                edges += [(start, cpu, memory), (end, -cpu, -memory)]
        edges.sort()
        cpu, memory = size
        ends = [*(edge[0] for edge in edges[1:]), float("inf")]
        for (start, more_cpu, more_memory), end in zip(edges, ends, strict=True):
            cpu, memory = cpu + more_cpu, memory + more_memory
            if cpu > shape.cpu or memory > shape.memory:
                yield start, end
