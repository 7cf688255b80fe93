"""When a periodic job is due. Moments are whole seconds since the Unix epoch.

Nomad's expressions have 5 fields, 6 with a year, or 7 with seconds first. They are matched against
the local clock, so a time that daylight saving skips is skipped, and one that it repeats is due
twice. croniter has other rules for both, and is therefore only asked about local times.
"""

import re
from collections.abc import Iterator
from datetime import datetime, timedelta
from functools import lru_cache
from itertools import takewhile
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from simoom_system.model.job import Periodic

_PREDEFINED = {
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
    "@monthly": "0 0 1 * *",
    "@weekly": "0 0 * * 0",
    "@daily": "0 0 * * *",
    "@hourly": "0 * * * *",
}
_LONG_NAME = re.compile(
    r"\b(?=january|february|march|april|june|july|august|september|october|november|december"
    r"|(?:sun|mon|tues|wednes|thurs|fri|satur)day)([a-z]{3})[a-z]+"
)
_HASHED_OR_RANDOM = re.compile(r"\b[hr]\b")  # croniter's own additions.
_YEARS_SEARCHED = 130  # The year field ends at 2099.


def schedule_problems(periodic: Periodic) -> Iterator[str]:
    if periodic.spec_type != "cron":
        yield f"unknown periodic specification type {periodic.spec_type!r}"
    if bool(periodic.spec) == bool(periodic.specs):
        yield "a periodic job needs either cron or crons"
    try:
        ZoneInfo(periodic.time_zone)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        yield f"unknown time zone {periodic.time_zone!r}"
    for expression in periodic.expressions:
        try:
            _alternatives(expression)
        except ValueError as error:
            yield f"invalid cron expression {expression!r}: {error}"


def next_launch(periodic: Periodic, after: int) -> int | None:
    """The first moment later than `after` at which it is due, if there is one."""
    zone = ZoneInfo(periodic.time_zone)
    alternatives = (each for text in periodic.expressions for each in _alternatives(text))
    return min(filter(None, (_next(each, zone, after) for each in alternatives)), default=None)


@lru_cache(maxsize=256)
def _alternatives(expression: str) -> tuple[str, ...]:
    """The same in croniter's syntax, which cannot mix every kind of day in one expression."""
    from croniter import croniter  # It is slow to load, and most runs have no periodic job.

    text = expression.strip().lower()
    fields = _LONG_NAME.sub(r"\1", _PREDEFINED.get(text, text)).replace("?", "*").split()
    if not 5 <= len(fields) <= 7:
        raise ValueError("it must have 5, 6 or 7 fields")
    if _HASHED_OR_RANDOM.search(text):
        raise ValueError("H and R are not part of Nomad's syntax")
    if len(fields) < 7:
        fields = ["0", *fields, "*"][:7]
    second, minute, hour, days, month, weekdays, year = fields
    days = days.replace("lw", "31w")  # In a shorter month, croniter takes the last day for 31.
    weekdays = re.sub(r"\b(\d)l\b", r"l\1", weekdays)
    pairs = [(day, "*") for day in days.split(",") if days != "*"]
    pairs += [("*", weekday) for weekday in weekdays.split(",") if weekdays != "*"]
    alternatives = tuple(
        f"{second} {minute} {hour} {day} {month} {weekday} {year}"
        for day, weekday in pairs or [("*", "*")]
    )
    for each in alternatives:
        croniter.expand(each, second_at_beginning=True)
    return alternatives


def _next(expression: str, zone: ZoneInfo, after: int) -> int | None:
    now = datetime.fromtimestamp(after, zone)
    local = now.replace(tzinfo=None, fold=0)
    found = _first_moment(_local_times(expression, local), zone, after)
    set_back = round(now.replace(fold=1).timestamp()) - after
    if set_back and (found is None or found > after + set_back):
        # The clock is about to go back, and to show times again that have passed.
        passed = _local_times(expression, local - timedelta(seconds=set_back))
        return _first_moment(takewhile(local.__ge__, passed), zone, after) or found
    return found


def _first_moment(local_times: Iterator[datetime], zone: ZoneInfo, after: int) -> int | None:
    for local in local_times:
        first, second = (round(local.replace(tzinfo=zone, fold=n).timestamp()) for n in (0, 1))
        if first <= second and second > after:  # They are the other way round for a skipped time.
            return first if first > after else second
    return None


def _local_times(expression: str, after: datetime) -> Iterator[datetime]:
    from croniter import CroniterBadDateError, croniter

    times = croniter(
        expression, after, second_at_beginning=True, max_years_between_matches=_YEARS_SEARCHED
    )
    try:
        while True:
            yield times.get_next(datetime)
    except CroniterBadDateError:
        return
