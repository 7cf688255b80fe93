import pytest

from simoom.scenario.registry import STEPS
from simoom.suggestions import nearest


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("partiton", "partition"),
        ("Dispatch", "dispatch"),
        ("sacle", "scale"),
        ("restart-allocs", "restart_alloc"),
        ("alloc_restart", "restart_alloc"),
        ("job_revert", "revert"),
        ("restore", "restore_snapshot"),
    ],
)
def test_a_near_name_is_suggested(typed, meant):
    assert nearest(typed, STEPS) == meant


@pytest.mark.parametrize(
    "typed",
    [
        "restart_job",
        "stop_task",
        "signal_alloc",
        "kill_alloc",
        "plan",
        "undrain",
        "pause_job",
        "go",
    ],
)
def test_a_name_that_means_something_else_is_not(typed):
    assert nearest(typed, STEPS) is None
