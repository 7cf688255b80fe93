"""Each drain that was asked for: by a step, or by an agent's `drain_on_shutdown`."""

from collections.abc import Iterator
from math import inf
from typing import NamedTuple

from simoom.checks.facts.clocks import Clocks
from simoom.checks.facts.faults import Faults
from simoom.checks.graces import GRACE
from simoom.checks.wanted.writes import Writes
from simoom.history.history import History
from simoom.history.policy import Drain
from simoom.history.records import Removed
from simoom.history.spans import NEVER, Spans


class Draining(NamedTuple):
    node: str  # The machine.
    node_id: str
    ignores_system: bool
    start: float  # The earliest that it began.
    end: float  # The latest that it was called off.
    deadline_from: float  # Its deadline is between the two.
    deadline_by: float
    sure: Spans  # When it surely stood.


class Drains:
    def __init__(self, history: History) -> None:
        self._history = history
        self._writes = history.view(Writes)
        self._on: dict[str, list[Draining]] = {}
        if history.header.settings.drain_on_shutdown or any(w.drain for w in history.writes):
            self._on = {id: list(self._of_node(id)) for id in history.nodes}
        self.all = [drain for drains in self._on.values() for drain in drains]

    def on(self, node_id: str, start: float = -inf, end: float = inf) -> list[Draining]:
        """Returns the node's drains that may have been in force between the two moments."""
        return [d for d in self._on.get(node_id, ()) if d.start <= end and d.end >= start]

    def _of_node(self, id: str) -> Iterator[Draining]:
        name = self._history.nodes[id].first.node
        for write in self._writes.about(id, "drain"):
            assert write.drain is not None
            others = [w for w in self._writes.about(id, "drain", "uncordon") if w is not write]
            doubt = min((w.start for w in others if w.end >= write.start), default=inf)
            # A node that is collected comes back as a new one.
            removals = (each for each in self._history.of(Removed) if each.id == id)
            doubt = min([doubt, *(each.earliest for each in removals if each.at >= write.start)])
            sure = Spans([(write.end, doubt)]) if write.accepted else NEVER
            yield self._draining(name, id, write.drain, write.start, write.end, sure)
        if on_shutdown := self._history.header.settings.drain_on_shutdown:
            # An agent that cannot reach the server drains nothing, so these are never sure.
            for hit in self._history.view(Faults).on(name, "stops-agent"):
                drain = self._draining(name, id, on_shutdown, hit.start, hit.end, NEVER)
                at_rest = self._history.nodes[id].surely(lambda state: not state.draining)
                over, _ = next(at_rest.between(hit.end, inf), (inf, inf))
                yield drain._replace(end=min(drain.end, over + GRACE))

    def _draining(
        self, name: str, id: str, drain: Drain, start: float, by: float, sure: Spans
    ) -> Draining:
        later = (w for w in self._writes.about(id, "drain", "uncordon") if w.start >= by)
        end = min((w.end for w in later if w.start > start), default=inf)
        seconds = inf if drain.deadline is None else drain.deadline
        clocks, dated = self._history.view(Clocks), (start, by)
        deadline = clocks.earliest(dated, start + seconds), clocks.latest(dated, by + seconds)
        return Draining(name, id, drain.ignore_system, start, end, *deadline, sure)
