"""How long drills take in containers, roughly."""

from collections.abc import Iterable

from simoom.drill.plan import Drill
from simoom.drill.setting import Setting
from simoom.scenario.model import Scenario
from simoom.scenario.steps import Drain, Sleep, Wait

# Setting up, settling, letting the checks' graces run out, and tearing down. The median of ten
# runs on Nomad, four at a time on two cores. On an overloaded host the median was 45 to 80.
_OVERHEAD_SECONDS = 25.0


def real_seconds(drills: Iterable[Drill], workers: int) -> float:
    busy_until = [0.0] * workers
    for drill in drills:
        for trial in drill.trials * drill.seeds:
            first_free = busy_until.index(min(busy_until))
            busy_until[first_free] += _duration(trial.scenario, drill.setting)
    return max(busy_until)


def _duration(scenario: Scenario, setting: Setting) -> float:
    steps, timing = scenario.steps, setting.timing
    seconds = sum(step.duration for step in steps if isinstance(step, Sleep))
    if any(isinstance(step, Wait) and "status" in step.query.filters for step in steps):
        seconds += setting.pace.noticed_within
    if any(isinstance(step, Drain) for step in steps):
        seconds += timing.drain_deadline if setting.subject.is_batch else timing.healthy
    return _OVERHEAD_SECONDS + timing.healthy + timing.stopping + seconds
