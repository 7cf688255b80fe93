"""Whether a claim comes out the same at every time that the records' slack allows."""

from collections.abc import Sequence

from simoom.checks.claims.tally import Span

# Records are stamped to the microsecond, so a timer may seem to fire this much too soon.
STAMP_ROUNDING_SECONDS = 1e-5

TOO_CLOSE = "it is too close to call, since the times of the records are not exact"


def surely_lasted(span: Span, seconds: float, now: float) -> bool:
    if span.end is None:
        return now >= span.start.at + seconds
    if not seconds:
        return span.start.surely_precedes(span.end)
    return span.end.earliest >= span.start.at + seconds


def possibly_lasted(span: Span, seconds: float, now: float) -> bool:
    return (now if span.end is None else span.end.at) >= span.start.earliest + seconds


def surely_missed(spans: Sequence[Span], deadline: float, hold: float, now: float) -> bool:
    """Whether the query surely was not true by the deadline, or broke within `hold`."""
    if not spans:
        return True
    first, *later = spans
    if first.start.witness and first.start.earliest >= deadline - STAMP_ROUNDING_SECONDS:
        return True
    if first.end is None or possibly_lasted(first, hold, now):
        return False
    return not later or first.end.surely_precedes(later[0].start)
