"""A job's `reschedule` block is its brake against a crash loop that tours the cluster."""

from collections.abc import Iterator

from simoom.checks import stories
from simoom.checks.findings import Finding, Held, Violated
from simoom.checks.gaps import Gaps, doubt
from simoom.checks.graces import BATCHING_SECONDS
from simoom.checks.reschedules import Reschedules, failed_at_earliest
from simoom.durations import format_duration
from simoom.history.history import History
from simoom.history.objects import Alloc
from simoom.history.policy import Reschedule
from simoom.history.records import AllocChanged

_ROUNDING_SECONDS = 0.01


def reschedule_policy(history: History) -> Iterator[Finding]:
    """A failed alloc is replaced no sooner, and no more often, than its policy allows."""
    reschedules = history.view(Reschedules)
    for alloc in history.allocs.values():
        if "failed" not in alloc.statuses or alloc.job is None or alloc.job.per_node:
            continue
        findings = [
            _judge(history, alloc, failure, replacement, group.reschedule)
            for replacement in alloc.replacements
            if (failure := reschedules.failures.get(replacement))
            and (group := alloc.policy(failure.at))
        ]
        yield next(filter(None, findings), Held(str(alloc)))
    yield from history.view(Gaps).in_either()


def _judge(
    history: History, alloc: Alloc, failure: AllocChanged, replacement: Alloc, policy: Reschedule
) -> Finding | None:
    reschedules = history.view(Reschedules)
    failed_at = failed_at_earliest(alloc, failure)
    # The process is proof of the placement, should the server's word have come late.
    placed_at = min([replacement.first.at, *(run.start for run in replacement.runs[:1])])
    delay = reschedules.least_delay(alloc, failure, policy)
    # The server takes the last task's end for the failure, and may hear of it well after the first.
    failed_by = min(placed_at, max([failure.at, *(run.gone_by for run in alloc.runs)]))
    spent = reschedules.surely_spent(alloc).placed
    recent = [placed for placed in spent if failed_by - placed.earliest < policy.interval]
    lines: list[stories.Line] = []
    if not policy.unlimited and len(recent) >= policy.attempts:
        claim = f"{alloc.name} was rescheduled more often than its policy allows"
        allowed = f"{policy.attempts} in {format_duration(policy.interval)}"
        promise = f"Attempts allowed by its policy: {allowed if policy.attempts else 'none'}."
        lines = [(placed.at, f"it was rescheduled to {placed.node}") for placed in recent]
    elif placed_at + _ROUNDING_SECONDS < failed_at + delay - BATCHING_SECONDS:
        claim = (
            f"{alloc.name} was rescheduled after {placed_at - failed_at:.1f}s, which is too soon"
        )
        promise = f"Its policy asks for a delay of {format_duration(delay)} here."
    else:
        return None
    gap = history.view(Gaps).over(failed_at, placed_at, alloc.first.job, [alloc.node])
    if gap:
        return doubt(gap, claim)
    story = stories.story(
        *lines,
        (failure.at, f"{alloc} failed on {alloc.node}"),
        (placed_at, f"it was rescheduled to {replacement.node}"),
    )
    return Violated(placed_at, claim, story, promise, (alloc.id, replacement.id))
