"""Draining nodes: marking their allocs for migration, a few at a time."""

from msgspec.structs import replace

from simoom_system.model.alloc import Allocation
from simoom_system.model.base import SECOND, from_datetime
from simoom_system.model.node import DrainStrategy, Node
from simoom_system.server.state import State
from simoom_system.server.store import Store
from simoom_system.server.write import Write

# A review reads whole jobs, so changes that come close together share one.
_REVIEW_DELAY = SECOND // 10


class Drainer:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._state = store.state
        self._draining = {
            node.id: None for node in self._state.nodes.values() if node.drain_strategy
        }
        self._reminder = store.reminder(self._review)
        store.observe(self._written)
        if self._draining:
            self._reminder.ring_by(store.clock.monotonic())

    def _written(self, write: Write) -> None:
        for node_id in write.nodes:
            if self._state.nodes[node_id].drain_strategy:
                self._draining[node_id] = None
        if self._draining and (write.nodes or write.allocs):
            self._reminder.ring_by(self._store.clock.monotonic() + _REVIEW_DELAY)

    def _review(self) -> None:
        budgets = _Budgets(self._state)
        with self._store.write("NodeDrain") as write:
            marked: list[Allocation] = []
            for node_id in list(self._draining):
                node = self._state.nodes.get(node_id)
                if node is None or node.drain_strategy is None:
                    del self._draining[node_id]
                else:
                    marked += self._advance(write, node, node.drain_strategy, budgets)
            for alloc in marked:
                flags = replace(
                    alloc.desired_transition,
                    migrate=True,
                    migrate_disable_placement=alloc.spec.runs_to_completion,
                )
                write.put_alloc(replace(alloc, desired_transition=flags))
            for job in {alloc.job_id: alloc.spec for alloc in marked}.values():
                write.evaluate(job, "node-drain")

    def _advance(
        self, write: Write, node: Node, drain: DrainStrategy, budgets: "_Budgets"
    ) -> list[Allocation]:
        """Returns the allocs to mark for migration now. The drain ends with the last of them."""
        left = [
            alloc
            for alloc in self._state.allocs_by_node.of(node.id)
            if not alloc.client_terminal
            and not (alloc.spec.on_every_node and drain.ignore_system_jobs)
        ]
        unmarked = [a for a in left if not a.server_terminal and not a.desired_transition.migrate]
        deadline = from_datetime(drain.force_deadline) if drain.force_deadline else None
        overdue = deadline is not None and deadline <= write.now
        if overdue or all(alloc.spec.type == "system" for alloc in left):
            write.put_node(replace(node, drain_strategy=None))
            return unmarked
        if deadline is not None:
            self._reminder.ring_by(self._store.clock.to_monotonic(deadline))
        return [a for a in unmarked if a.spec.type == "service" and not a.away and budgets.spend(a)]


class _Budgets:
    """How many more of each group may move, if `count - max_parallel` are to stay healthy."""

    def __init__(self, state: State) -> None:
        self._state = state
        self._left: dict[tuple[str, str], int] = {}

    def spend(self, alloc: Allocation) -> bool:
        key = alloc.job_id, alloc.task_group
        if key not in self._left:
            self._left[key] = self._budget(alloc)
        self._left[key] -= 1
        return self._left[key] >= 0

    def _budget(self, alloc: Allocation) -> int:
        job = self._state.jobs.get(alloc.job_id)
        group = job.group(alloc.task_group) if job else None
        if group is None or group.migrate is None:
            return 0  # An eval is on its way to stop it.
        healthy = sum(
            each.task_group == group.name
            and each.healthy is True
            and not (each.terminal or each.away or each.canary or each.desired_transition.migrate)
            for each in self._state.allocs_by_job.of(alloc.job_id)
        )
        return healthy - (group.count - group.migrate.max_parallel)
