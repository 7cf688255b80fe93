"""The nodes and their room. The store keeps this up to date, and the scheduler only reads it."""

from collections import Counter

from msgspec import Struct

from simoom_system.model.job import TaskGroup
from simoom_system.model.node import Node


class Size(Struct, frozen=True):
    cpu: int = 0
    memory: int = 0

    def plus(self, other: "Size", times: int = 1) -> "Size":
        return Size(self.cpu + times * other.cpu, self.memory + times * other.memory)


class Room(Struct, frozen=True):
    total: Size
    used: Size

    def fit(self, extra: Size) -> float | None:
        """Returns a score from 0 to 1, higher for a fuller node, or None if there is no room."""
        free_cpu = self.total.cpu - self.used.cpu - extra.cpu
        free_memory = self.total.memory - self.used.memory - extra.memory
        if free_cpu < 0 or free_memory < 0:
            return None
        spare = 10.0 ** (free_cpu / self.total.cpu) + 10.0 ** (free_memory / self.total.memory)
        return round(float(20 - spare) / 18, 6)


def size_of(group: TaskGroup) -> Size:
    """Returns the group's size: its sidecars, plus the largest of its lifecycle phases."""
    if len(group.tasks) == 1:
        return Size(group.tasks[0].resources.cpu, group.tasks[0].resources.memory_mb)
    sidecars, phases = Size(), dict[str, Size]()
    for task in group.tasks:
        size = Size(task.resources.cpu, task.resources.memory_mb)
        phase = task.lifecycle.hook if task.lifecycle else "poststart"  # Beside the main ones.
        if task.lifecycle and task.lifecycle.sidecar and phase != "poststart":
            sidecars = sidecars.plus(size)
        else:
            phases[phase] = size.plus(phases[phase]) if phase in phases else size
    cpu = memory = 0
    for size in phases.values():
        cpu, memory = max(cpu, size.cpu), max(memory, size.memory)
    return sidecars.plus(Size(cpu, memory))


class Fleet:
    def __init__(self) -> None:
        self.nodes: dict[str, Node] = {}
        # The nodes that take allocs, grouped so that all with the same room are scored at once.
        self.open_by_room: dict[Room, dict[str, None]] = {}
        self.ports: Counter[tuple[str, int]] = Counter()  # The static ones in use, by node ID.
        self._used: dict[str, Size] = {}
        self._totals: dict[str, Size] = {}

    def room(self, node_id: str) -> Room:
        return Room(self._totals[node_id], self._used.get(node_id, Size()))

    def put(self, node: Node) -> None:
        self._unfile(node.id)
        self.nodes[node.id] = node
        own, reserved = node.resources, node.reserved_resources
        self._totals[node.id] = Size(
            own.cpu - reserved.cpu.cpu_shares, own.memory_mb - reserved.memory.memory_mb
        )
        self._file(node.id)

    def remove(self, node_id: str) -> None:
        self._unfile(node_id)
        del self.nodes[node_id], self._totals[node_id]
        self._used.pop(node_id, None)

    def use(self, node_id: str, group: TaskGroup, times: int) -> None:
        self._unfile(node_id)
        self._used[node_id] = self._used.get(node_id, Size()).plus(size_of(group), times)
        for port in group.static_ports:
            self.ports[node_id, port] += times
        self._file(node_id)

    def _is_open(self, node_id: str) -> bool:
        return node_id in self.nodes and self.nodes[node_id].takes_allocs

    def _file(self, node_id: str) -> None:
        if self._is_open(node_id):
            self.open_by_room.setdefault(self.room(node_id), {})[node_id] = None

    def _unfile(self, node_id: str) -> None:
        if self._is_open(node_id):
            room = self.room(node_id)
            del self.open_by_room[room][node_id]
            if not self.open_by_room[room]:
                del self.open_by_room[room]
