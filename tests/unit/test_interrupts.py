import signal

import pytest

from simoom.interrupts import interruptible, interrupts_held


def clean_up_under(signals, *, again_after_seconds):
    """What the cleaning up got done before the interrupt."""
    done = []
    with (
        pytest.raises(KeyboardInterrupt),
        interruptible(again_after_seconds=again_after_seconds),
        interrupts_held(),
    ):
        for number in signals:
            signal.raise_signal(number)
        done.append("removed")
    return done


def test_a_signal_and_its_echo_wait_for_the_cleaning_up():
    assert clean_up_under([signal.SIGTERM, signal.SIGINT], again_after_seconds=60)


def test_a_second_signal_that_comes_later_does_not():
    assert not clean_up_under([signal.SIGINT, signal.SIGINT], again_after_seconds=0)
