"""Where the job's live allocs will be if the plan is applied, and what that does to room."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from simoom_system.model.alloc import Allocation
from simoom_system.scheduler.fleet import Fleet, Size, size_of


class Occupancy:
    def __init__(self) -> None:
        # Beyond what the fleet holds now, by node ID.
        self.extra: dict[str, Size] = {}
        self.extra_ports: Counter[tuple[str, int]] = Counter()
        self.of_job: Counter[str] = Counter()
        self.of_group: dict[str, Counter[str]] = defaultdict(Counter)

    def count(self, alloc: Allocation, times: int) -> None:
        self.of_job[alloc.node_id] += times
        self.of_group[alloc.task_group][alloc.node_id] += times

    def reserve(self, alloc: Allocation, times: int) -> None:
        group, extra = alloc.group, self.extra.get(alloc.node_id, Size())
        self.extra[alloc.node_id] = extra.plus(size_of(group), times)
        for port in group.static_ports:
            self.extra_ports[alloc.node_id, port] += times

    def occupy(self, alloc: Allocation, times: int) -> None:
        self.count(alloc, times)
        self.reserve(alloc, times)

    def fit(self, fleet: Fleet, node_id: str, size: Size, ports: Sequence[int]) -> float | None:
        """Returns the node's score with one more alloc, or None if it lacks room or a port."""
        for port in ports:
            if fleet.ports[node_id, port] + self.extra_ports[node_id, port] > 0:
                return None
        return fleet.room(node_id).fit(self.extra.get(node_id, Size()).plus(size))
