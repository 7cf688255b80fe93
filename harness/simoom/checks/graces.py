"""How long the cluster may take over something, and whether it has taken longer.

A grace counts only time in which the node is in touch with the leader. Adding up short moments of
contact would blame a node that never had the time to dial, pull and report; so a grace has to fit
into one unbroken stretch, and begins again after each break. The harness heals everything at the
end and records on, so whatever is still wrong then gets its whole grace.
"""

from bisect import bisect_right
from collections.abc import Collection, Iterable
from math import inf
from typing import NamedTuple

from simoom.checks.facts.contact import Contact
from simoom.checks.findings import Undecided
from simoom.checks.gaps import Gaps, doubt, doubt_until
from simoom.history.history import History
from simoom.history.spans import INSTANT, Span, Spans

GRACE = 15.0
# Delays that are due within this of each other share an eval, so some end this much early.
BATCHING_SECONDS = 5.0
# A wait that falls short by no more than this was kept: recorded times are rounded.
ROUNDING_SECONDS = 0.01


class Overdue(NamedTuple):
    since: float  # When the thing went wrong.
    due: float  # When its grace ran out.


class Graces:
    def __init__(self, history: History) -> None:
        self._history = history
        self._gaps = history.view(Gaps)
        self._contact = history.view(Contact)
        self._running: dict[str, Spans] = {}
        self._graces: dict[tuple[str, float], list[Span]] = {}
        self.longest_ttl = self._contact.longest_ttl

    def due(self, node: str, start: float, seconds: float = GRACE) -> float:
        """Returns when a grace that opens at `start` runs out, or infinity if it never does."""
        opens, closes = next(self._running_for(node).between(start, inf), (inf, inf))
        if opens == inf or (due := self._runs_out(node, opens, seconds)) > closes:
            graces = self._whole_graces(node, seconds)
            later = bisect_right(graces, (opens, inf))
            return graces[later][1] if later < len(graces) else inf
        return due

    def lasting(self, spans: Iterable[Span]) -> list[Span]:
        """Returns the spans that are longer than the shortest grace. Most need no closer look."""
        now = self._history.ends_at
        return [(start, end) for start, end in spans if end - start > GRACE and start <= now]

    def overdue(
        self,
        node: str,
        wrong: Iterable[Span],
        seconds: float,
        question: str,
        *,
        job: str | None = None,
        nodes: Collection[str] = (),
        clock: Spans | None = None,
    ) -> Overdue | Undecided | None:
        """Whether something was wrong for longer than its grace, on the node's clock or `clock`.

        `job` and `nodes` name what else the evidence rests on, for the sake of gaps.
        """
        undecided = None
        for start, end in self.lasting(wrong):
            for opens, closes in (self._running_for(node) if clock is None else clock).between(
                start, end
            ):
                while (due := self._runs_out(node, opens, seconds)) < closes:
                    # Gaps come first, or the record would be extended by one of them at a time.
                    if gap := self._gaps.over(opens, due, job, (node, *nodes)):
                        undecided, opens = doubt(gap, question, due), doubt_until(gap) + INSTANT
                    elif due > self._history.ends_at:
                        return Undecided(
                            f"the record ends too soon to tell whether {question}", due
                        )
                    else:
                        return Overdue(start, due)
        return undecided

    def _running_for(self, node: str) -> Spans:
        if node not in self._running:
            self._running[node] = self._contact.in_touch(node) - self._contact.evals_held_up
        return self._running[node]

    def _runs_out(self, node: str, opens: float, seconds: float) -> float:
        return opens + seconds + self._contact.slowness(node, opens, opens + seconds)

    def _whole_graces(self, node: str, seconds: float) -> list[Span]:
        """Returns the first grace in each stretch of contact that is long enough for one."""
        if (node, seconds) not in self._graces:
            self._graces[node, seconds] = [
                (opens, due)
                for opens, closes in self._running_for(node)
                if (due := self._runs_out(node, opens, seconds)) <= closes
            ]
        return self._graces[node, seconds]
