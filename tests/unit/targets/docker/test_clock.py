import pytest

from simoom.targets.docker.clock import Clock, Reading


class VirtualMachine:
    """An engine whose clocks are not ours."""

    def __init__(self):
        self.local, self.offset, self.unix_lead = 100.0, 5000.0, 1.7e9
        self.gaps = []
        self.clock = Clock(self.gaps.append, lambda: self.local)
        self.exchange()

    @property
    def stamp(self):
        return self.local + self.offset

    def exchange(self, there=0.001, back=0.001):
        sent_at = self.local
        self.local += there
        reading = Reading(self.stamp, self.stamp + self.unix_lead, self.stamp)
        self.local += back
        self.clock.measure(sent_at, reading, self.local)


@pytest.fixture
def engine():
    return VirtualMachine()


def test_the_error_covers_uneven_delays_and_drift(engine):
    for second in range(200):
        engine.local += 1
        engine.offset += 0.0003
        engine.exchange(there=0.4 if second % 3 else 0.001, back=0.002)
        assert abs(engine.clock.now() - engine.clock.from_stamp(engine.stamp)) <= engine.clock.error
    assert engine.clock.error < 0.005
    assert engine.gaps == []


def test_a_schedulers_time_is_mapped_onto_the_same_clock(engine):
    in_a_minute = engine.stamp + engine.unix_lead + 60
    assert engine.clock.from_unix(in_a_minute) == pytest.approx(engine.clock.now() + 60, abs=0.01)


@pytest.mark.parametrize(
    ("clock", "seconds", "reason"),
    [
        ("offset", 30, "the engine's clock jumped +30.0s"),
        ("offset", -3, "the engine's clock jumped -3.0s"),
        ("unix_lead", 3600, "the engine's time of day jumped +3600.0s"),
    ],
)
def test_a_jump_is_one_gap_back_to_the_last_reading(engine, clock, seconds, reason):
    engine.local += 5
    setattr(engine, clock, getattr(engine, clock) + seconds)
    engine.exchange()
    engine.exchange()

    [gap] = engine.gaps
    assert (gap.of, gap.reason, gap.earliest) == ("clock", reason, 0)
    assert engine.clock.now() == pytest.approx(engine.clock.from_stamp(engine.stamp), abs=0.01)


def test_lateness_is_remembered_for_a_while(engine):
    engine.clock.note_lateness(0.8)
    engine.local += 2
    engine.clock.note_lateness(0.1)
    assert engine.clock.recent_lateness() == 0.8
    engine.local += 2
    assert engine.clock.recent_lateness() == 0.1
