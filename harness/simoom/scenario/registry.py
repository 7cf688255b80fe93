"""Every step, by its name in a scenario file."""

from simoom.scenario.steps import CONTROL_STEPS, OPERATOR_STEPS
from simoom_faults.registry import FAULTS
from simoom_faults.step import Step

STEPS: dict[str, type[Step]] = {
    step.keyword: step for step in (*OPERATOR_STEPS, *FAULTS, *CONTROL_STEPS)
}
