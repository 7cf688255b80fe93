"""The check `requirement`: the operator's own limits on outage and on running twice."""

from collections.abc import Iterator

from simoom.checks.availability import outage_and_overlap, too_few_and_too_many
from simoom.checks.findings import Finding, Held, Undecided, Violated
from simoom.durations import format_duration
from simoom.history.history import History
from simoom.history.records import Gap, Record, RunEnded, RunStarted
from simoom.history.spans import INSTANT, Spans

REQUIREMENT = "requirement"

_PROMISE = "A requirement holds whatever the job's policy allows, and whichever bugs are known."
_MOST_EVENTS = 12


def requirement(history: History) -> Iterator[Finding]:
    """Outage and running twice stay within the limits that the operator has set."""
    wanted, measured = history.header.requirements, outage_and_overlap(history)
    outage, overlap = history.view(too_few_and_too_many)
    if wanted.max_outage is not None:
        seconds, ends = measured.outage_seconds, measured.outage_ends
        finding = _judge(history, "the outage", outage, seconds, wanted.max_outage, ends=ends)
        if isinstance(finding, Held) and (condition := moved_only_if(history)):
            finding = Undecided(f"the outage is within its limit {condition}")
        yield finding
    if wanted.max_twice is not None:
        seconds, ends = measured.overlap_seconds, measured.overlap_ends
        yield _judge(history, "running twice", overlap, seconds, wanted.max_twice, ends=ends)


def moved_only_if(history: History) -> str | None:
    """If work moved to another node, says what the real job would have needed there."""
    needs = history.header.requirements.another_node_has
    slots = (slot for job in history.jobs for slot in job.slots.values())
    if needs and any(len({alloc.node for alloc in slot if alloc.runs}) > 1 for slot in slots):
        return f"only if another node has {' and '.join(needs)}"
    return None


def _judge(
    history: History, what: str, spans: Spans, seconds: float, limit: float, *, ends: bool
) -> Finding:
    allowed = f"the limit is {format_duration(limit)}"
    lasted = f"{what} lasted {format_duration(round(seconds, 1) or round(seconds, 6))}"
    is_whole = history.end is not None and history.end.settled
    if seconds - _doubt(history, spans) > limit + INSTANT or (is_whole and not ends):
        at = _exceeded_at(spans, limit, history.ends_at)
        message = f"{lasted if ends else f'{what} has no end'}, and {allowed}"
        return Violated(at, message, _story(history, what, spans), _PROMISE)
    if seconds > limit + INSTANT:
        return Undecided(f"{lasted} and {allowed}, but the record is not exact enough to say")
    if not ends:
        return Undecided(f"{what} had not ended when the record did")
    if any(gap.of == "runs" for gap in history.of(Gap)):
        return Undecided(f"{what} cannot be measured, since processes went unseen")
    if group := _never_whole(history):
        return Undecided(f"{what} cannot be measured, since {group} never ran in full")
    return Held(what)


def _doubt(history: History, spans: Spans) -> float:
    """How much of the time may be owed to a late record, or to a host that was too slow."""
    gaps = (gap for gap in history.of(Gap) if gap.of != "server")
    records: list[Record] = [*history.of(RunStarted), *history.of(RunEnded), *gaps]
    return (spans & Spans((record.earliest, record.at) for record in records)).seconds()


def _exceeded_at(spans: Spans, limit: float, end: float) -> float:
    for start, until in spans:
        if until - start > limit:
            return min(start + limit, end)
        limit -= until - start
    return end


def _never_whole(history: History) -> str | None:
    """Names a group that never came up in full, whose outage therefore cannot be measured."""
    jobs = [job for job in history.jobs if not job.is_template]
    for job in jobs:
        for group in job.first.groups:
            ran = {alloc.name for alloc in job.groups[group.name] if alloc.runs}
            if len(ran) < (1 if job.per_node else group.count):
                return f"{job.id}.{group.name}"
    return None if jobs else "any job"


def _story(history: History, what: str, spans: Spans) -> tuple[tuple[float, str], ...]:
    steps = (step.started for step in history.steps)
    events = [(step.at, step.text) for step in steps if step.keyword not in ("wait", "settle")]
    for start, until in spans:
        events.append((start, f"{what} began"))
        if until <= history.ends_at:
            events.append((until, f"{what} ended"))
    return tuple(sorted(events, key=lambda event: event[0])[-_MOST_EVENTS:])
