"""A reference system that is wrong, and says so consistently, is found by the right check."""

import pytest

from simoom.engine.result import RunOptions
from simoom.explore.generator import run_seed
from simoom.explore.reach import reach_of
from simoom_system.agent import lifecycle
from simoom_system.model import constraints
from simoom_system.scheduler import absence
from simoom_system.scheduler.reconciler import GroupReconciler
from simoom_system.server import derived, drainer, jobs
from support.scenarios import violated

# The check, and what takes the place of which function of the reference system.
BUGS = {
    "lost_after is ignored": ("disconnect-policy", absence, "_mark_unknown", absence._mark_lost),
    "max_parallel is ignored": (
        "rollout-policy",
        GroupReconciler,
        "_is_unproven",
        lambda *_: False,
    ),
    "constraints are ignored": ("placement", constraints, "holds", lambda *_: True),
    "a drain moves nothing": ("drain-policy", drainer.Drainer, "_advance", lambda *_: []),
    "tasks start all at once": ("task-lifecycle", lifecycle, "has_its_turn", lambda *_: True),
    "no job is ever dead": ("true-status", derived, "_job_status", lambda *_: "running"),
    "updates are dropped": ("acknowledged-writes", jobs, "same_spec", lambda *_: True),
}


@pytest.mark.parametrize("bug", BUGS)
def test_exploring_finds_that(bug, monkeypatch):
    check, *replacement = BUGS[bug]
    monkeypatch.setattr(*replacement)

    results = (run_seed(RunOptions(seed=seed), reach_of("sim"), {}, None) for seed in range(200))

    assert any(check in violated(result) for result in results)
