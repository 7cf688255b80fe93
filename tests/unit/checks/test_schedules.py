from datetime import UTC, datetime

import pytest

from simoom.checks.facts.schedules import due_times, is_readable
from simoom.history.policy import Periodic


def due(crons, start, hours, zone="UTC"):
    after = datetime.fromisoformat(f"{start}Z").timestamp()
    times = due_times(Periodic(crons=crons, time_zone=zone), after, after + hours * 3600)
    return [datetime.fromtimestamp(time, UTC).strftime("%d %H:%M:%S") for time in times]


@pytest.mark.parametrize(
    ("crons", "times"),
    [
        (("30 1 * * *",), ["05 01:30:00"]),
        (("30 1 * * * 2026",), ["05 01:30:00"]),
        (("30 1 * * * 2025",), []),
        (("30 1 ? January Monday",), ["05 01:30:00"]),
        (("30 1 LW * 1L",), []),
        (("30 1 L * 1#1",), ["05 01:30:00"]),
        (("*/30 0 1 * * * *",), ["05 01:00:00", "05 01:00:30"]),
        (("@hourly", "0,30 2 * * *"), ["05 01:00:00", "05 02:00:00", "05 02:30:00", "05 03:00:00"]),
    ],
)
def test_the_fields_are_nomads(crons, times):
    assert due(crons, "2026-01-05T00:00", 3) == times


def test_a_local_time_that_is_skipped_is_not_due():
    assert due(("30 2 * * *",), "2026-03-08T00:00", 48, "America/New_York") == ["09 06:30:00"]


def test_a_local_time_that_comes_twice_is_due_twice():
    times = due(("0 1 * * *",), "2026-11-01T00:00", 24, "America/New_York")

    assert times == ["01 05:00:00", "01 06:00:00"]


@pytest.mark.parametrize(("cron", "zone"), [("soon", "UTC"), ("* * * * *", "Nowhere/Town")])
def test_what_cannot_be_read_is_known(cron, zone):
    assert not is_readable(Periodic(crons=(cron,), time_zone=zone))
