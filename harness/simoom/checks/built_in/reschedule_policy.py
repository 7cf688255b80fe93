"""A job's `reschedule` block is its brake against a crash loop that tours the cluster."""

from collections.abc import Iterator
from math import inf

from simoom.checks import stories
from simoom.checks.breaches import breach
from simoom.checks.facts.clocks import Clocks
from simoom.checks.facts.releases import server_is_before
from simoom.checks.findings import Finding, Held, Violated
from simoom.checks.gaps import Gaps, doubt
from simoom.checks.graces import BATCHING_SECONDS, ROUNDING_SECONDS
from simoom.checks.permits.marks import away_since
from simoom.checks.rules import permit
from simoom.checks.wanted.reschedules import Reschedules, failed_at_earliest
from simoom.checks.wanted.stopping import policies_in_force
from simoom.durations import format_duration
from simoom.history.history import History
from simoom.history.objects import Alloc
from simoom.history.policy import Reschedule
from simoom.history.records import AllocChanged

ATTEMPTS_ARE_KEPT = permit(
    "A failed alloc is replaced no more often than its attempts and interval allow.",
    "Counted along the chain of replacements. Releases differ on what follows an alloc that was "
    "lost, moved, updated or collected, or failed while away, so the count starts again there",
)
DELAY_IS_KEPT = permit(
    "A failed alloc is replaced no sooner than its delay and delay_function say.",
    "Less 5s of batching, so a delay of 5s is too short to be found early. From Nomad 1.11, "
    "batch work that `stop_alloc` ends counts as failed, here and for its attempts",
)
UNKNOWN_IS_RESCHEDULED = permit(
    "An unknown alloc is replaced only as its reschedule policy allows.",
    "From Nomad 1.11. Some earlier releases replace it at once",
)


def reschedule_policy(history: History) -> Iterator[Finding]:
    """A failed alloc is replaced no sooner, and no more often, than its policy allows."""
    reschedules = history.view(Reschedules)
    for alloc in history.allocs.values():
        if alloc.job is None or alloc.job.per_node:
            continue
        if "unknown" in alloc.statuses and not server_is_before(history, 1, 11):
            yield from _replaced_while_unknown(history, alloc)
        if "failed" not in alloc.statuses and reschedules.failures.keys().isdisjoint(
            alloc.replacements
        ):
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
    has_failed = failure.status == "failed"
    failed_at = failed_at_earliest(alloc, failure) if has_failed else failure.earliest
    # The process is proof of the placement, should the server's word have come late.
    placed_at = min([replacement.first.at, *(run.start for run in replacement.runs[:1])])
    delay = reschedules.least_delay(alloc, failure, policy)
    # The server takes the last task's end for the failure, and may hear of it well after the first.
    failed_by = min(placed_at, max([failure.at, *(run.gone_by for run in alloc.runs)]))
    spent = reschedules.surely_spent(alloc).placed
    recent = [p for p in spent if reschedules.is_within(policy.interval, p, failed_by, alloc.node)]
    dated = failed_at, failed_by
    due = history.view(Clocks).earliest(dated, failed_at + delay, dated_by=[alloc.node])
    lines: list[stories.Line] = []
    if not policy.unlimited and len(recent) >= policy.attempts:
        claim = f"{alloc.name} was rescheduled more often than its policy allows"
        rule = ATTEMPTS_ARE_KEPT
        allowed = (
            f"{policy.attempts} in {format_duration(policy.interval)}"
            if policy.attempts
            else "none"
        )
        asked = f"attempts allowed by its policy: {allowed}"
        lines = [(placed.at, f"it was rescheduled to {placed.node}") for placed in recent]
    elif placed_at + ROUNDING_SECONDS < due - BATCHING_SECONDS:
        claim = (
            f"{alloc.name} was rescheduled after {placed_at - failed_at:.1f}s, which is too soon"
        )
        rule, asked = (
            DELAY_IS_KEPT,
            f"its policy asks for a delay of {format_duration(delay)} here",
        )
    else:
        return None
    gap = history.view(Gaps).over(
        failed_at, placed_at, alloc.first.job, [alloc.node], or_overload=False
    )
    if gap:
        return doubt(gap, claim, placed_at, alloc.id)
    story = stories.story(
        *lines,
        (
            failure.at,
            f"{alloc} {'failed' if has_failed else 'was stopped'} on {alloc.node}; {asked}",
        ),
        (placed_at, f"it was rescheduled to {replacement.node}"),
    )
    return Violated(placed_at, claim, story, rule.promise, (alloc.id, replacement.id))


def _replaced_while_unknown(history: History, alloc: Alloc) -> Iterator[Finding]:
    for replacement in alloc.replacements:
        placed = replacement.first
        mark = alloc.as_of(placed.index)
        if mark is None or (mark.status, mark.desired, mark.migrate) != ("unknown", "run", False):
            continue
        if placed.previous != alloc.id or placed.version != mark.version:
            continue
        since = away_since(history, alloc, mark)
        policies = [group.reschedule for group in policies_in_force(alloc, mark)]
        delay = min((p.delay for p in policies if p.unlimited or p.attempts), default=inf)
        due = history.view(Clocks).earliest((since, mark.at), since + delay)
        if placed.at + ROUNDING_SECONDS >= due - BATCHING_SECONDS or not policies:
            yield Held(str(alloc))
            continue
        why = (
            "allows no attempt" if delay == inf else f"asks for a delay of {format_duration(delay)}"
        )
        yield breach(
            history,
            UNKNOWN_IS_RESCHEDULED,
            f"{alloc.name} was replaced {placed.at - since:.1f}s into its absence, "
            f"but its policy {why}",
            placed,
            (since, f"{alloc} on {alloc.node} was marked unknown"),
            (placed.at, f"its replacement was placed on {replacement.node}"),
            of=alloc,
            since=since,
        )
