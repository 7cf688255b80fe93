"""Running evals until the scheduler has nothing left to do, in a way that can be taken back."""

import heapq
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from copy import copy
from random import Random

from msgspec.structs import replace

from simoom_system.model.alloc import Allocation
from simoom_system.model.base import SECOND, from_datetime
from simoom_system.model.constraints import suits
from simoom_system.model.evaluation import Evaluation
from simoom_system.model.job import Job
from simoom_system.model.node import Node
from simoom_system.scheduler.fleet import Fleet, size_of
from simoom_system.scheduler.plan import Snapshot
from simoom_system.scheduler.schedule import schedule
from simoom_system.server.applier import apply_plan
from simoom_system.server.state import State
from simoom_system.server.write import Write

START = 1_000_000_000 * SECOND  # Any moment but 0, which stands for never.

_FEWEST_COMPARED = 2  # As for batch work. For a service it is the logarithm of the cluster's size.


class Scheduling:
    """One of the orders in which evals may run and choose nodes.

    Nomad's workers take evals side by side, and each placement compares only a few nodes, drawn
    at random. On a tight cluster that decides what still fits, so both are drawn here too.
    """

    def __init__(self, state: State, preempting: Collection[str], seed: int) -> None:
        self.now = START
        self.allocs_before: dict[str, Allocation | None] = {}  # Each that changed. None if new.
        self._nodes_before: list[Node] = []
        self._state = state
        self._preempting = preempting
        self._random = Random(seed)
        self._due: list[tuple[int, float, Evaluation]] = []
        self._blocked: dict[str, None] = {}
        self._ids = 0

    def take_down(self, node_id: str) -> None:
        node = self._state.nodes[node_id]
        self._nodes_before.append(node)
        self._state.fleet.put(replace(node, status="down"))

    def evaluate(self, job_ids: Iterable[str], until: int) -> None:
        """Evaluate these jobs, and run every eval that follows up to that moment."""
        for job_id in job_ids:
            self._queue(self._new_eval(job_id))
        while self._due and self._due[0][0] <= until:
            self.now, _, evaluation = heapq.heappop(self._due)
            self._run(evaluation)

    def undo(self) -> None:
        for alloc_id, before in reversed(self.allocs_before.items()):
            ended = replace(self._state.allocs[alloc_id], client_status="complete")
            self._state.put_alloc(before or ended)
            if before is None:
                self._state.remove_alloc(ended)
        for node in self._nodes_before:
            self._state.fleet.put(node)

    def _new_id(self) -> str:
        self._ids += 1
        return f"{self._state.index}-{self._ids}"

    def _new_eval(self, job_id: str) -> Evaluation:
        job = self._state.jobs[job_id]
        return Evaluation(
            id=self._new_id(), job_id=job_id, type=job.type, triggered_by="node-update"
        )

    def _queue(self, evaluation: Evaluation) -> None:
        due = from_datetime(evaluation.wait_until) if evaluation.wait_until else self.now
        if evaluation.type != "sysbatch":  # Nomad places such a job again only when it changes.
            heapq.heappush(self._due, (due, self._random.random(), evaluation))

    def _run(self, evaluation: Evaluation) -> None:
        state, job = self._state, self._state.jobs[evaluation.job_id]
        self._blocked.pop(job.id, None)
        for fleet, is_whole in self._fleets(job):
            plan = schedule(
                Snapshot(
                    evaluation=evaluation,
                    job=job,
                    allocs=state.allocs_by_job.of(job.id),
                    fleet=fleet,
                    now=self.now,
                    new_id=self._new_id,
                    preempts=is_whole and job.type in self._preempting,
                    allocs_on=state.allocs_by_node.of,
                )
            )
            write = Write(state, self.now, self._new_id, "PlanResult")
            refused = apply_plan(write, plan)
            assert not refused, "nothing changes between a plan and its application"
            self._follow(write)
            if not plan.unplaced:
                return
        self._blocked[job.id] = None

    def _fleets(self, job: Job) -> Iterator[tuple[Fleet, bool]]:
        """Yields a fleet of a few nodes for each missing alloc, then the whole fleet."""
        if not job.on_every_node:
            yield self._fleet_of(self._draw(job)), False
        yield self._fleet_of(self._state.nodes), True

    def _draw(self, job: Job) -> Iterator[str]:
        fleet = self._state.fleet
        nodes = [node for node in fleet.nodes.values() if node.takes_allocs]
        compared = max(_FEWEST_COMPARED, (len(nodes) - 1).bit_length() * (job.type == "service"))
        running = Counter(
            alloc.task_group
            for alloc in self._state.allocs_by_job.of(job.id)
            if not alloc.terminal and not fleet.nodes[alloc.node_id].away
        )
        for group in job.task_groups:
            size, wanted = size_of(group), compared * (group.count - running[group.name])
            for node in self._shuffled(nodes):
                if wanted <= 0:
                    break
                if suits(node, job, group) and fleet.room(node.id).fit(size) is not None:
                    wanted -= 1
                    yield node.id

    def _shuffled(self, nodes: list[Node]) -> Iterator[Node]:
        """Yields the nodes in random order, one by one: mostly the first few are enough."""
        for last in reversed(range(len(nodes))):
            drawn = self._random.randrange(last + 1)
            nodes[drawn], nodes[last] = nodes[last], nodes[drawn]
            yield nodes[last]

    def _fleet_of(self, node_ids: Iterable[str]) -> Fleet:
        """The fleet with only these to choose from, in an order that no earlier loss affects."""
        fleet = copy(self._state.fleet)
        fleet.open_by_room = {}
        for node_id in node_ids:
            if fleet.nodes[node_id].takes_allocs:
                fleet.open_by_room.setdefault(fleet.room(node_id), {})[node_id] = None
        return fleet

    def _follow(self, write: Write) -> None:
        """Do at once what the agents and the broker would do about a plan."""
        state = self._state
        state.index = write.index
        has_made_room = False
        for alloc_id, before in write.allocs.items():
            self.allocs_before.setdefault(alloc_id, before)
            alloc = state.allocs[alloc_id]
            if state.nodes[alloc.node_id].status == "ready" and not alloc.client_terminal:
                has_made_room |= alloc.server_terminal
                state.put_alloc(
                    replace(alloc, client_status="complete" if alloc.server_terminal else "running")
                )
        for eval_id in write.evals:
            self._queue(state.evals[eval_id])
            state.put_eval(done := replace(state.evals[eval_id], status="complete"))
            state.remove_eval(done)
        while has_made_room and self._blocked:
            self._queue(self._new_eval(self._blocked.popitem()[0]))
