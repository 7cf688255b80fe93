"""Which eval runs next: one at a time for each job, by priority and then by age.

The queues are only in memory, and are rebuilt from the stored evals in each term.
"""

import asyncio
import heapq
from itertools import count

from msgspec.structs import replace

from simoom_system.model.base import MINUTE, from_datetime
from simoom_system.model.evaluation import Evaluation
from simoom_system.server.store import Store
from simoom_system.server.write import Write


class Broker:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._state = store.state
        self._order = count()
        self._ready: list[tuple[int, int, str]] = []
        self._has_ready = asyncio.Event()
        # Each job that has an eval ready or running, and the evals queued behind that one.
        self._behind: dict[str, dict[str, None]] = {}
        self._delayed: list[tuple[int, int, str]] = []  # By the monotonic clock.
        self._reminder = store.reminder(self._release_due)
        store.observe(self._written)
        for evaluation in self._state.evals.values():
            self._admit(evaluation)
        self._release_blocked()

    async def take(self) -> Evaluation:
        """Returns the next eval. No other of its job is handed out until `done`."""
        while not self._ready:
            self._has_ready.clear()
            await self._has_ready.wait()
        self._store.follow_wall_clock()
        return self._state.evals[heapq.heappop(self._ready)[-1]]

    def done(self, job_id: str) -> None:
        """Queue one of the job's waiting evals and cancel the rest: each does the whole job."""
        self._store.follow_wall_clock()
        known = (self._state.evals.get(eval_id) for eval_id in self._behind.pop(job_id))
        queued = [each for each in known if each and not each.finished]
        if not queued:
            return
        # A delayed eval cannot stand in for another, since it may not start a delay.
        chosen = max(
            reversed(queued), key=lambda each: (not each.delayed, each.status != "blocked")
        )
        self._enqueue(chosen)
        with self._store.write("EvaluationUpdated") as write:
            for each in queued:
                if each is not chosen and each.status == "pending":
                    reason = "canceled after more recent eval was processed"
                    write.put_eval(replace(each, status="canceled", status_description=reason))

    def _written(self, write: Write) -> None:
        if self._state.blocked_evals and _makes_room(write):
            self._release_blocked()
        for eval_id in write.evals:
            self._admit(self._state.evals[eval_id])

    def _admit(self, evaluation: Evaluation) -> None:
        if evaluation.status == "pending" and evaluation.wait_until:
            self._delay(evaluation, from_datetime(evaluation.wait_until))
        elif evaluation.status == "pending":
            self._enqueue(evaluation)
        elif evaluation.status == "blocked" and evaluation.triggered_by == "max-plan-attempts":
            self._delay(evaluation, evaluation.modify_time + MINUTE)

    def _enqueue(self, evaluation: Evaluation) -> None:
        if evaluation.job_id in self._behind:
            self._behind[evaluation.job_id][evaluation.id] = None
        else:
            self._behind[evaluation.job_id] = {}
            heapq.heappush(self._ready, (-evaluation.priority, next(self._order), evaluation.id))
            self._has_ready.set()

    def _delay(self, evaluation: Evaluation, until: int) -> None:
        until = self._store.clock.to_monotonic(until)
        heapq.heappush(self._delayed, (until, next(self._order), evaluation.id))
        self._reminder.ring_by(until)

    def _release_due(self) -> None:
        now = self._store.clock.monotonic()
        while self._delayed and self._delayed[0][0] <= now:
            evaluation = self._state.evals.get(heapq.heappop(self._delayed)[-1])
            if evaluation and not evaluation.finished:
                self._enqueue(evaluation)
        if self._delayed:
            self._reminder.ring_by(self._delayed[0][0])

    def _release_blocked(self) -> None:
        """A released eval stays `blocked` in the state until it has found room."""
        for evaluation in self._state.blocked_evals.values():
            self._enqueue(evaluation)


def _makes_room(write: Write) -> bool:
    state = write.state
    if any(state.nodes[node_id].takes_allocs for node_id in write.nodes):
        return True
    for alloc_id, old in write.allocs.items():
        alloc = state.allocs[alloc_id]
        # Resources come free at the client's word, and `distinct_hosts` at the server's.
        if old and (alloc.terminal > old.terminal or alloc.client_terminal > old.client_terminal):
            return True
    return False
