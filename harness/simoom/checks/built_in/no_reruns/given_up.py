"""Batch work that ended without success, and that nothing may start again until its job changes."""

from collections.abc import Iterator
from itertools import pairwise

from simoom.checks.breaches import breach
from simoom.checks.built_in.no_reruns import rules
from simoom.checks.facts.releases import server_is_before
from simoom.checks.findings import Finding
from simoom.checks.permits.permit import Cause
from simoom.checks.permits.stops import Stops
from simoom.history.history import History
from simoom.history.objects import Alloc, Job


def again_after_giving_up(history: History, job: Job, slot: list[Alloc]) -> Iterator[Finding]:
    for old, new in pairwise(slot):
        placed, last = new.first, old.as_of(new.first.index) or old.first
        was_away = not old.statuses.isdisjoint(("unknown", "lost"))
        if placed.version != last.version or was_away or old.is_gone_by(placed.at):
            continue
        if job.per_node and old.just_before(placed).status == "failed":
            why = "it had failed there"
        elif not job.per_node and _was_cut_short(history, old, new):
            why = "a drain had cut it short"
        else:
            continue
        claim = f"{new.name} was placed again, although {why}"
        lines = (
            (last.at, f"{old} was {last.status}"),
            (placed.at, f"{new} was placed on {new.node}"),
        )
        yield breach(
            history, rules.GIVEN_UP_STAYS_SO, claim, placed, *lines, of=new, since=last.earliest
        )


def _was_cut_short(history: History, old: Alloc, new: Alloc) -> bool:
    stop = old.stopped
    return (
        stop is not None
        and stop.index <= new.first.index
        and old.just_before(stop).migrate
        and old.just_before(stop).status in ("pending", "running")
        and history.view(Stops).causes(old) == {Cause.DRAIN}
        # An original that is still away may be owed a replacement of its own.
        and all("unknown" not in earlier.statuses for earlier in old.slot[: old.turn])
        and not server_is_before(history, 1, 11)
    )
