"""Each return of an alloc from `unknown`, and its rivals: the allocs that do the same work."""

from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, field

from msgspec.structs import replace

from simoom.checks.facts.contact import Contact
from simoom.checks.graces import GRACE, Graces
from simoom.checks.permits.permit import Cause
from simoom.checks.permits.stops import Stops
from simoom.checks.wanted.reconnects import first_restarts
from simoom.history.history import History
from simoom.history.objects import AWAY, CLIENT_TERMINAL, Alloc, Job
from simoom.history.policy import GroupPolicy
from simoom.history.records import AllocChanged

_OF_A_CHOICE = {Cause.RECONNECT, Cause.LEFT_OVER}


@dataclass
class Reconnect:
    job: Job
    group: GroupPolicy
    original: Alloc
    mark: AllocChanged  # Made it `unknown`.
    back: AllocChanged  # Its first report after that, unless the server chose sooner.
    left_at: float  # Its node was last in touch.
    unsettled_since: float  # The same, or the start of earlier absences that were never settled.
    settled_by: float
    next_mark: AllocChanged | None
    rivals: list[Alloc] = field(default_factory=list)

    def rivals_at(self, decision: AllocChanged) -> list[Alloc]:
        return [rival for rival in self.rivals if rival.first.index < decision.index]

    def is_ended_by_another_cause(self, history: History) -> bool:
        """Whether the original was rightly evicted, lost or stopped before this was settled."""
        stop = self.original.stopped
        causes = history.view(Stops).causes(self.original) - _OF_A_CHOICE
        return stop is not None and stop.earliest <= self.settled_by and bool(causes)

    def stop_of(self, alloc: Alloc) -> AllocChanged | None:
        """Returns the alloc's stop, if that came while this reconnect was being settled."""
        stop = alloc.stopped
        if stop is None or stop.index < self.back.index or stop.earliest > self.settled_by:
            return None
        return stop if self.next_mark is None or stop.index < self.next_mark.index else None


def reconnects(history: History) -> list[Reconnect]:
    found: list[Reconnect] = []
    for job in history.jobs:
        if not job.per_node:
            for slot in job.slots.values():
                if away := [alloc for alloc in slot if "unknown" in alloc.statuses]:
                    choices = _choices(history, slot)
                    returns = [r for alloc in away for r in _returns(history, job, alloc, choices)]
                    _find_rivals(slot, returns)
                    found += returns
    return found


def is_a_choice(history: History, alloc: Alloc) -> bool:
    """Whether the alloc was stopped before its end, and only a reconnect explains that."""
    if (stop := alloc.stopped) is None or stop.desired == "evict":
        return False
    if any(state.status in CLIENT_TERMINAL for state in alloc.between(0, stop.index)):
        return False
    return history.view(Stops).causes(alloc) <= _OF_A_CHOICE


def _choices(history: History, slot: list[Alloc]) -> list[int]:
    return sorted(a.stopped.index for a in slot if a.stopped and is_a_choice(history, a))


def _returns(history: History, job: Job, alloc: Alloc, choices: list[int]) -> Iterator[Reconnect]:
    graces = history.view(Graces)
    absences = alloc.stretches(lambda state: state.status == "unknown")
    next_marks = [*(mark for mark, _ in absences[1:]), None]
    last: Reconnect | None = None
    for (mark, until), next_mark in zip(absences, next_marks, strict=True):
        report = until if isinstance(until, AllocChanged) else None
        back = _chosen_early(history, alloc, mark, report, choices) or _reported(alloc, report)
        group = alloc.policy(mark.at)
        if back is None or group is None:
            continue
        left_at = _last_in_touch(history, alloc, mark)
        since = last.unsettled_since if last and last.settled_by >= mark.earliest else left_at
        decidable = back.at
        if group.disconnect.reconcile == "keep_original":
            # The replacement of a dead original is kept until the original runs again.
            decidable = max([decidable, *first_restarts(alloc, left_at)])
        settled_by = graces.due(alloc.node, decidable, GRACE + graces.longest_ttl)
        last = Reconnect(job, group, alloc, mark, back, left_at, since, settled_by, next_mark)
        yield last


def _reported(alloc: Alloc, report: AllocChanged | None) -> AllocChanged | None:
    """Returns the report, or None if the alloc was lost or stopped while its node was away."""
    if report is None or report.status == "lost":
        return None
    return None if alloc.stopped and alloc.stopped.index < report.index else report


def _chosen_early(
    history: History,
    alloc: Alloc,
    mark: AllocChanged,
    report: AllocChanged | None,
    choices: list[int],
) -> AllocChanged | None:
    """Returns the alloc's state at its node's return, if the server chose before its report."""
    node = history.nodes.get(alloc.node_id)
    for position in range(bisect_right(choices, mark.index), len(choices)):
        choice = choices[position]
        if node is None or (report and choice >= report.index):
            break
        state, returned = alloc.as_of(choice - 1), node.as_of(choice)
        if state and state.desired == "run" and returned and returned.status not in AWAY:
            return replace(state, at=returned.at, slack=returned.slack, index=choice)
    return None


def _last_in_touch(history: History, alloc: Alloc, mark: AllocChanged) -> float:
    """Returns when the alloc's node was last in touch before the absence that was marked."""
    graces = history.view(Graces)
    missed_in = graces.longest_ttl + history.header.cluster.heartbeat_grace
    for start, end in history.view(Contact).in_touch(alloc.node).before(mark.earliest):
        if end <= alloc.first.earliest:
            break
        if end < mark.earliest:
            return end
        if end - start > GRACE + missed_in:
            return end - missed_in
    return alloc.first.earliest


def _find_rivals(slot: list[Alloc], returns: list[Reconnect]) -> None:
    """Fills in the rivals of each return, in one pass over the allocs of that name."""
    standing: list[Alloc] = []
    placed = 0
    for each in sorted(returns, key=lambda each: each.back.index):
        while placed < len(slot) and slot[placed].first.earliest <= each.back.at + GRACE:
            standing.append(slot[placed])
            placed += 1
        standing = [alloc for alloc in standing if _stands(alloc, each.back)]
        each.rivals = [
            alloc
            for alloc in standing
            if alloc is not each.original and _does_the_same_work(alloc, each)
        ]


def _stands(alloc: Alloc, back: AllocChanged) -> bool:
    before = alloc.as_of(back.index - 1)
    if before is None:
        return True
    if before.desired != "run" or (alloc.removed and alloc.removed.at < back.earliest):
        return False
    # Older releases leave a failed alloc desired `run` when they replace it.
    return before.status not in CLIENT_TERMINAL or not any(
        before.index <= new.first.index < back.index for new in alloc.replacements
    )


def _does_the_same_work(alloc: Alloc, each: Reconnect) -> bool:
    state = alloc.as_of(each.back.index) or alloc.first
    if state.canary != each.back.canary:
        return False
    if state.canary and state.index > each.back.index and state.version > each.back.version:
        return False  # A later update's canary replaces nothing, and may share its name.
    return alloc.turn > each.original.turn or state.version == each.back.version
