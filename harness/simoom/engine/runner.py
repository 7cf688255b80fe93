"""Running a whole scenario."""

import contextlib

from simoom.engine.result import RunOptions, RunResult
from simoom.engine.session import Observer, Session
from simoom.engine.step_runner import StepsEnded
from simoom.scenario.model import Scenario


def run_scenario(
    scenario: Scenario, options: RunOptions, observer: Observer | None = None
) -> RunResult:
    """Whatever goes wrong is in the verdict. Only an interrupt gets out, after the clean-up."""
    with Session(scenario, options, observer) as session:
        with contextlib.suppress(StepsEnded):
            session.start()
            for step in scenario.steps:
                session.perform(step)
        return session.finish()
