"""How far one group of a deployment has come, by its allocs and not by the server's counts."""

from collections.abc import Callable
from functools import cached_property

from simoom.checks.facts.room import is_open
from simoom.checks.wanted.rollouts import Deployment, unpromoted
from simoom.checks.wanted.stopping import is_wanted
from simoom.history.history import History
from simoom.history.objects import Alloc, Job
from simoom.history.policy import Update
from simoom.history.records import AllocChanged
from simoom.history.spans import NEVER, Spans, crowded

# An agent holds back a report for up to a second, and the server looks at it a little later.
REPORT_LAG_SECONDS = 2.0


class Progress:
    def __init__(
        self, history: History, job: Job, deployment: Deployment, name: str, update: Update
    ) -> None:
        self._history, self.job, self._deployment = history, job, deployment
        self.name, self.update = name, update
        self._id = deployment.first.id
        self.allocs = [
            a for a in job.groups[name] if any(s.deployment == self._id for s in a.changes)
        ]

    def count(self, index: int, test: Callable[[AllocChanged], object]) -> int:
        states = (alloc.as_of(index) for alloc in self.allocs)
        return sum(bool(s and s.deployment == self._id and test(s)) for s in states)

    def healthy_canaries(self, index: int) -> int:
        """Counts the healthy canaries at that write, and those reported along with it."""
        return sum(
            bool(before.canary and is_wanted(before) and (before.healthy or after.healthy))
            for alloc in self.allocs
            if (before := alloc.as_of(index - 1)) and before.deployment == self._id
            for after in [alloc.as_of(index) or before]
        )

    @cached_property
    def verdicts(self) -> list[tuple[Alloc, AllocChanged]]:
        """Each alloc's first health report in this deployment."""
        found = (
            (a, a.when(lambda s: s.deployment == self._id and s.healthy is not None))
            for a in self.allocs
        )
        return [(alloc, state) for alloc, state in found if state]

    def canaries_wanted(self, index: int) -> int:
        """Returns how many canaries are needed. For a system job only the server knows that."""
        state = self._deployment.as_of(index) or self._deployment.first
        own = state.groups.get(self.name)
        return (
            max(1, own.desired_canaries if own else 1) if self.job.per_node else self.update.canary
        )

    @cached_property
    def awaits_promotion(self) -> Spans:
        return self._deployment.surely(lambda state: self.name in unpromoted(self.job, state))

    @cached_property
    def unproven(self) -> Spans:
        """The times at which the group surely had an alloc whose health it was waiting for."""
        spans = NEVER
        for alloc in self.allocs:
            waiting = alloc.surely(self._is_unproven)
            if waiting and self.job.per_node and (node := self._history.nodes.get(alloc.node_id)):
                waiting &= node.surely(is_open)
            spans |= waiting
        return spans

    @cached_property
    def has_its_canaries(self) -> Spans:
        wanted = max(self.canaries_wanted(state.index) for state in self._deployment.changes)
        return self._healthy(wanted, canaries=True) & self.awaits_promotion

    @cached_property
    def is_complete(self) -> Spans:
        """The times at which the group surely had all its allocs healthy and promoted."""
        group = self.job.policy(self.name, self._deployment.first.version)
        wanted = group.count if group else 0
        if self.job.per_node:
            own = (state.groups.get(self.name) for state in self._deployment.changes)
            wanted = max(each.desired_total for each in own if each)
        waits = self._deployment.possibly(lambda state: self.name in unpromoted(self.job, state))
        return self._healthy(max(1, wanted), canaries=False) - waits

    def _healthy(self, wanted: int, *, canaries: bool) -> Spans:
        def counts(state: AllocChanged) -> bool:
            live = (state.desired, state.status) == ("run", "running")
            return (
                live
                and (state.deployment, state.canary) == (self._id, canaries)
                and bool(state.healthy)
            )

        def holds_up(state: AllocChanged) -> bool:
            return (
                state.desired == "run"
                and not counts(state)
                and (state.deployment == self._id or not canaries)
            )

        healthy = crowded(
            [span for alloc in self.allocs for span in alloc.surely(counts)], wanted - 1
        )
        others = self.allocs if canaries else self.job.groups[self.name]
        for alloc in others if healthy else ():
            healthy -= alloc.possibly(
                lambda s: holds_up(s) and (s.status != "complete" or s.deployment == self._id)
            )
        return healthy

    def _is_unproven(self, state: AllocChanged) -> bool:
        there = state.desired == "run" and state.status in ("pending", "running", "failed")
        return there and state.deployment == self._id and not state.healthy
