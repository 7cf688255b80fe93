"""When a `periodic` block falls due, in Unix time.

As Nomad's manual has it, a local time that does not exist is skipped, and one that comes twice is
due twice.
"""

import re
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from heapq import merge
from itertools import groupby
from math import floor
from zoneinfo import ZoneInfo

from simoom.history.policy import Periodic

# Every zone changes its offset at a multiple of this.
_QUARTER_SECONDS = 900


@lru_cache(maxsize=256)
def is_readable(periodic: Periodic) -> bool:
    try:
        next(due_times(periodic, 0, 1), None)
    except (ValueError, KeyError):  # Of a cron line, and of a zone.
        return False
    return True


def due_times(periodic: Periodic, after: float, until: float) -> Iterator[int]:
    """Yields the launch times in that range, in order and each once."""
    lines = [line for cron in periodic.crons for line in _in_croniters_words(cron)]
    for start, end, offset in _stretches(ZoneInfo(periodic.time_zone), floor(after), floor(until)):
        times = (_times(line, start + offset, end + offset) for line in lines)
        yield from (local - offset for local, _ in groupby(merge(*times)))


def _stretches(zone: ZoneInfo, after: int, until: int) -> Iterator[tuple[int, int, int]]:
    """Splits the range where the zone's UTC offset changes, and yields each part's offset."""

    def offset_at(moment: int) -> int:
        return int(
            (datetime.fromtimestamp(moment, zone).utcoffset() or timedelta()).total_seconds()
        )

    offset = offset_at(after + 1)
    first = (after + 1) // _QUARTER_SECONDS * _QUARTER_SECONDS + _QUARTER_SECONDS
    for quarter in range(first, until + 1, _QUARTER_SECONDS):
        if (changed := offset_at(quarter)) != offset:
            yield after, quarter - 1, offset
            after, offset = quarter - 1, changed
    yield after, until, offset


@lru_cache(maxsize=256)
def _in_croniters_words(cron: str) -> list[str]:
    """Translates a cron line into one for each day, since croniter cannot mix `L`, `W` and `#`."""
    fields = re.sub(r"\b([a-z]{3})[a-z]+", r"\1", cron.lower().replace("?", "*")).split()
    if cron.lstrip().startswith("@"):
        return [cron.strip().lower()]
    # Nomad's sixth field is the year. Only with seven do the seconds come first.
    *time, days, month, weekdays, year = fields if len(fields) > 6 else ["0", *fields, "*"][:7]
    named = [f"{day.replace('lw', '31w')} {month} *" for day in days.split(",") if day != "*"]
    for weekday in weekdays.split(",") if weekdays != "*" else ():
        named.append(f"* {month} " + re.sub(r"^(\d)l$", r"l\1", weekday))
    return [" ".join([*time, date, year]) for date in named or [f"* {month} *"]]


def _times(line: str, after: int, until: int) -> Iterator[int]:
    from croniter import CroniterBadDateError, croniter  # It is slow to load, and seldom needed.

    start = datetime.fromtimestamp(after, UTC)
    times = croniter(line, start, second_at_beginning=not line.startswith("@"))
    try:
        while (moment := round(times.get_next(float))) <= until:
            yield moment
    except CroniterBadDateError:  # It is never due again.
        return
