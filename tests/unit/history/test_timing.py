import pytest

from simoom.history.policy import GroupPolicy, TaskPolicy
from simoom.history.timing import orderly_stop_seconds

GROUP = GroupPolicy(
    name="app",
    shutdown_delay=1000,
    tasks=(
        TaskPolicy(name="leader", leader=True, shutdown_delay=100, kill_timeout=1),
        TaskPolicy(name="quick", shutdown_delay=10, kill_timeout=2),
        TaskPolicy(name="slow", shutdown_delay=20, kill_timeout=3),
        TaskPolicy(name="proxy", hook="prestart", sidecar=True, kill_timeout=0.5),
        TaskPolicy(name="tidy", hook="poststop", kill_timeout=9999),
    ),
)


@pytest.mark.parametrize(("task", "seconds"), [("leader", 1101), ("quick", 1113), (None, 1124.5)])
def test_a_stop_takes_the_slowest_task_of_each_phase_in_turn(task, seconds):
    assert orderly_stop_seconds(GROUP, task) == seconds


def test_tasks_that_obey_their_signal_take_only_their_delays():
    assert orderly_stop_seconds(GROUP, obeys_signal=True) == 1120
