"""Updates in place: the alloc stays, but must prove itself again and keep to the new values."""

from simoom.explore.plots import moves
from simoom.explore.plots.jobs import AN_HOUR, NO_RESCHEDULES, Block, group, job, rule, task
from simoom.explore.plots.moves import FIRST_CLIENT, after, rest, start
from simoom.explore.plots.rollouts import PACE
from simoom.explore.plots.setup import Setup
from simoom.explore.situation import Move, Situation, Steps
from simoom.scenario.steps import StopJob, Submit
from simoom_faults.network import Heal, Partition


def _timings(seconds: int, attempts: int) -> Block:
    restart = {"Attempts": attempts, "Delay": seconds, "Interval": AN_HOUR}
    return {"KillTimeout": seconds, "ShutdownDelay": seconds, "RestartPolicy": restart}


def updated_in_place(setup: Setup) -> Move:
    def release(timings: Block, **settings: object) -> str:
        app = group("app", task("app", stubborn=True, **timings), ReschedulePolicy=NO_RESCHEDULES)
        return setup.add(job("web", "service", app, Update=PACE, **settings))

    hasty, patient = _timings(2, attempts=5), _timings(25, attempts=2)
    old, new = setup.pick("timings", (hasty, patient), (patient, hasty))
    first, idle, changed = release(old), release(old, Constraints=[rule("is_set")]), release(new)

    def story(now: Situation) -> Steps:
        yield from start(first)
        yield from after(now, 20)
        # Its verdict on the first deployment is held up until the second has begun.
        yield Partition(FIRST_CLIENT, "stall")
        yield from after(now, 10)
        yield from start(idle)
        yield from after(now, 2)
        yield Heal(FIRST_CLIENT)
        yield from rest(now)
        yield Submit(changed)
        yield from rest(now)
        yield from moves.kill(now)
        yield from rest(now)
        yield StopJob(first)
        yield from rest(now)

    return story
