"""Why a group may have had more allocs than it wants."""

from collections.abc import Iterator
from functools import cache
from itertools import pairwise
from math import inf

from simoom.checks.facts.contact import LEADER
from simoom.checks.graces import GRACE, Graces
from simoom.checks.permits.marks import Marks
from simoom.checks.permits.permit import Cause, Permit
from simoom.checks.wanted.reconnects import first_restarts
from simoom.history.history import History
from simoom.history.objects import AWAY, Alloc, Job
from simoom.history.records import AllocChanged
from simoom.history.spans import INSTANT, Span, Spans


class Surplus:
    def __init__(self, history: History) -> None:
        self._history = history
        self._graces = history.view(Graces)
        self._returns = cache(lambda alloc: Spans(self._return_spans(alloc)))
        self._unsettled = cache(self._unsettled_spans)

    def own_return(self, alloc: Alloc, stop: AllocChanged) -> Permit | None:
        """Returns a permit if the stop came while the alloc's own reconnect was being settled."""
        if "unknown" not in alloc.statuses:
            return None
        spans = self._returns(alloc).overlapping(stop.earliest - INSTANT, stop.at + INSTANT)
        return next(
            (Permit(Cause.RECONNECT, start, f"{alloc} was back") for start, _ in spans), None
        )

    def left_over(self, job: Job, alloc: Alloc, stop: AllocChanged) -> Permit | None:
        """Returns a permit if a reconnect or a deployment may have left the group too many."""
        spans = self._unsettled(job, alloc.group).overlapping(
            stop.earliest - INSTANT, stop.at + INSTANT
        )
        told = f"a reconnect or a deployment may have left {job.id}.{alloc.group} too many"
        return next((Permit(Cause.LEFT_OVER, start, told) for start, _ in spans), None)

    def scale_down(self, job: Job, alloc: Alloc, stop: AllocChanged) -> Permit | None:
        """Returns a permit if the count was lowered lately, or while the alloc was away."""
        for old, new in pairwise(job.milestones):
            before, after = (job.policy(alloc.group, each.version) for each in (old, new))
            if new.index > stop.index or not (before and after and after.count < before.count):
                continue
            if stop.earliest <= self._graces.due(LEADER, new.at) or self.own_return(alloc, stop):
                return Permit(
                    Cause.SCALE_DOWN, new.earliest, f"the count was lowered to {after.count}"
                )
        return None

    def _unsettled_spans(self, job: Job, group: str) -> Spans:
        spans = [span for alloc in job.groups[group] for span in self._returns(alloc)]
        for deployment in job.deployments:
            for start, end in deployment.possibly(
                lambda state: state.status in ("running", "paused")
            ):
                spans.append((start, self._graces.due(LEADER, end)))
        return Spans(spans)

    def _return_spans(self, alloc: Alloc) -> Iterator[Span]:
        graces, node = self._graces, self._history.nodes.get(alloc.node_id)
        seconds = GRACE + graces.longest_ttl
        for mark, report in alloc.stretches(lambda state: state.status in ("unknown", "lost")):
            if not self._history.view(Marks).absence(alloc, mark):
                continue
            later = node.after(mark.index) if node else ()
            seen_back = next((n for n in later if n.status not in AWAY), None)
            start = min(word.earliest if word else inf for word in (report, seen_back))
            yield start, graces.due(alloc.node, report.at, seconds) if report else inf
            # Under `keep_original` the choice waits for the original to run again.
            rivals = {*alloc.replacements, *alloc.slot[alloc.turn + 1 :]}
            for restart in first_restarts(alloc, mark.earliest):
                if any(rival.first.earliest <= restart for rival in rivals):
                    yield restart, graces.due(alloc.node, restart, seconds)
            # Or for its replacement to get the work done meanwhile.
            for done in filter(None, (new.first_called("complete") for new in alloc.replacements)):
                if done.index > mark.index and alloc.just_before(done).status == "pending":
                    yield done.earliest, graces.due(LEADER, done.at)
