from datetime import UTC, datetime

import pytest

from simoom_system.model.cron import next_launch, schedule_problems
from simoom_system.model.job import Periodic


def launches(after, *crons, zone="UTC", count=2):
    periodic = Periodic(specs=crons, time_zone=zone)
    assert not list(schedule_problems(periodic))
    moment, found = int(datetime.fromisoformat(after).replace(tzinfo=UTC).timestamp()), []
    while len(found) < count and (moment := next_launch(periodic, moment)):
        found.append(f"{datetime.fromtimestamp(moment, UTC):%Y-%m-%d %H:%M:%S}")
    return [each.removesuffix(":00").removesuffix(" 00:00") for each in found]


@pytest.mark.parametrize(
    ("cron", "expected"),
    [
        ("@daily", ["2026-01-02", "2026-01-03"]),
        ("@weekly", ["2026-01-04", "2026-01-11"]),
        ("*/15 * * * * *", ["2026-01-01 00:15", "2026-01-01 00:30"]),
        ("*/15 * * * * * *", ["2026-01-01 00:00:15", "2026-01-01 00:00:30"]),
        ("0 0 1 6 * 2027", ["2027-06-01"]),
        ("0 0 1 1 * 2090", ["2090-01-01"]),
        ("0 0 1 1 * 2020", []),
        ("0 0 30 2 *", []),
        ("0 0 L * ?", ["2026-01-31", "2026-02-28"]),
        ("0 0 LW * *", ["2026-01-30", "2026-02-27"]),
        ("0 0 15W * *", ["2026-01-15", "2026-02-16"]),
        ("0 0 * * 5L", ["2026-01-30", "2026-02-27"]),
        ("0 0 * * FRI#2", ["2026-01-09", "2026-02-13"]),
        ("0 0 13 * 5#2", ["2026-01-09", "2026-01-13"]),
        ("0 0 * March Monday", ["2026-03-02", "2026-03-09"]),
    ],
)
def test_nomads_syntax(cron, expected):
    assert launches("2026-01-01", cron) == expected


def test_the_earliest_of_several_expressions_is_next():
    found = launches("2026-01-01", "0 9 * * *", "0 5 * * *", "0 9 * * *", count=3)
    assert found == ["2026-01-01 05:00", "2026-01-01 09:00", "2026-01-02 05:00"]


def test_a_time_that_daylight_saving_skips_is_skipped():
    found = launches("2026-03-07", "30 2 * * *", zone="America/New_York")
    assert found == ["2026-03-07 07:30", "2026-03-09 06:30"]


def test_a_time_that_daylight_saving_repeats_is_due_twice():
    found = launches("2026-11-01", "30 1 * * *", zone="America/New_York", count=3)
    assert found == ["2026-11-01 05:30", "2026-11-01 06:30", "2026-11-02 06:30"]


def test_a_steady_schedule_keeps_its_pace_as_the_clock_goes_back():
    found = launches("2026-11-01 05:10", "*/30 * * * *", zone="America/New_York", count=4)
    assert [each[11:] for each in found] == ["05:30", "06:00", "06:30", "07:00"]


@pytest.mark.parametrize(
    ("periodic", "reason"),
    [
        (Periodic(), "either cron or crons"),
        (Periodic(spec="@daily", specs=("@daily",)), "either cron or crons"),
        (Periodic(spec="* * *"), "5, 6 or 7 fields"),
        (Periodic(spec="61 * * * *"), "invalid cron expression '61 * * * *'"),
        (Periodic(spec="R * * * *"), "not part of Nomad's syntax"),
        (Periodic(spec="@daily", time_zone="Mars/Olympus"), "unknown time zone"),
        (Periodic(spec="@daily", time_zone="../passwd"), "unknown time zone"),
    ],
)
def test_a_bad_schedule_is_refused(periodic, reason):
    [problem] = schedule_problems(periodic)
    assert reason in problem
