"""Validating what a user's check yields, before a verdict or a report rests on it."""

import math
import reprlib
from collections.abc import Iterable
from numbers import Real

from simoom.checks.findings import Finding, Held, Undecided, Violated
from simoom.history.history import History

# How far outside the run a time may lie. Beyond it is a slip, such as a reading of the wall clock.
FURTHEST_SECONDS = 24 * 3600.0


class IllFormed(Exception):
    """Says what is wrong with a finding."""


def well_formed(finding: object, history: History) -> Finding:
    """The finding with plain floats, strings and tuples in it. Raises `IllFormed`."""
    if isinstance(finding, Held):
        return finding
    if isinstance(finding, Violated):
        story = _items(finding.story, "`story`")
        return Violated(
            at=_time(finding.at, "`at`", history),
            message=_text(finding.message, "`message`"),
            story=tuple(_event(event, history) for event in story),
            promise=_text("" if finding.promise is None else finding.promise, "`promise`"),
            allocs=tuple(
                _text(id, "each of `allocs`") for id in _items(finding.allocs, "`allocs`")
            ),
            job=None if finding.job is None else _text(finding.job, "`job`"),
            node=None if finding.node is None else _text(finding.node, "`node`"),
        )
    if isinstance(finding, Undecided):
        until = None if finding.until is None else _until(finding.until, history)
        return Undecided(_text(finding.reason, "`reason`"), until)
    raise IllFormed(f"a check yields Held, Violated or Undecided, not {reprlib.repr(finding)}")


def _until(value: object, history: History) -> float:
    until = _number(value, "`until`")
    # From the last step and not from the end of the record, which each `until` moves.
    steps_over = history.steps[-1].started.at if history.steps else history.ends_at
    if until > steps_over + FURTHEST_SECONDS:
        raise IllFormed(f"`until` is {until:g}s, which is more than 24h after the last step")
    if until > history.ends_at and history.end and history.end.at_limit:
        raise IllFormed(f"`until` keeps moving on; it was last {until:.1f}s")
    return until


def _event(event: object, history: History) -> tuple[float, str]:
    if not isinstance(event, tuple | list) or len(event) != 2:
        raise IllFormed(f"`story` holds pairs of a time and a line, not {reprlib.repr(event)}")
    return _time(event[0], "a time in `story`", history), _text(event[1], "a line in `story`")


def _time(value: object, what: str, history: History) -> float:
    seconds = _number(value, what)
    if not -FURTHEST_SECONDS <= seconds <= history.ends_at + FURTHEST_SECONDS:
        raise IllFormed(f"{what} is {seconds:g}s, but the run ends at {history.ends_at:.1f}s")
    return seconds


def _number(value: object, what: str) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not math.isfinite(value):
        raise IllFormed(f"{what} must be a finite number of seconds, not {reprlib.repr(value)}")
    return float(value)


def _text(value: object, what: str) -> str:
    if not isinstance(value, str):
        raise IllFormed(f"{what} must be a string, not {reprlib.repr(value)}")
    return str(value)


def _items(value: object, what: str) -> Iterable[object]:
    if isinstance(value, str | bytes) or not isinstance(value, Iterable):
        raise IllFormed(f"{what} must be a list or a tuple, not {reprlib.repr(value)}")
    return value
