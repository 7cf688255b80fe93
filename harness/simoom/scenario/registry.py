"""Every step, by its name in a scenario file."""

from simoom.scenario import steps
from simoom_faults.registry import FAULTS, steps_in
from simoom_faults.step import Step

STEPS: dict[str, type[Step]] = {}

for _step in (*steps_in(steps), *FAULTS):
    assert _step.keyword not in STEPS, f"two steps are called {_step.keyword}"
    STEPS[_step.keyword] = _step
