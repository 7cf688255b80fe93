"""A client whose clock jumps or whose disk is full, while each of its own timers is pending."""

from simoom.explore.plots import moves
from simoom.explore.plots.jobs import (
    AN_HOUR,
    NO_RESCHEDULES,
    NO_RESTARTS,
    QUICK_RESTARTS,
    group,
    hooked,
    job,
    released,
    reschedules,
    task,
)
from simoom.explore.plots.moves import (
    FIRST_CLIENT,
    after,
    doing,
    nothing,
    rest,
    restart_agent,
    start,
)
from simoom.explore.plots.setup import Setup
from simoom.explore.situation import Move, Situation, Steps
from simoom.scenario.steps import Gc, StopJob
from simoom_faults.agent import KillAgent, StartAgent
from simoom_faults.clock import ShiftClock
from simoom_faults.disk import FillDisk, FreeDisk, Wipe
from simoom_faults.network import Heal


def wrong_clock(setup: Setup) -> Move:
    setup.cluster(clients=1, heartbeat=10, grace=10)
    restart = {"Attempts": 1, "Delay": 50, "Interval": 600}
    failing = {"RestartPolicy": restart, "ReschedulePolicy": NO_RESCHEDULES}
    moving = {"RestartPolicy": NO_RESTARTS, "ReschedulePolicy": reschedules(30)}
    slow = task("app", stubborn=True, ShutdownDelay=25, KillTimeout=25)
    web = job("web", "service", group(Count=2), Update={"MinHealthyTime": 40})
    jobs = (
        job("restarting", "service", group("app", task("app", 8, 1), **failing)),
        job("frail", "service", group("app", **moving)),
        job("fenced", "service", group(Disconnect={"StopOnClientAfter": 60})),
        job("leaving", "service", group("app", slow)),
        web,
    )
    labels, update = [setup.add(each) for each in jobs], setup.add(released(web, 1))
    shift, trouble = setup.pick(
        "shift",
        *((seconds, nothing) for seconds in (AN_HOUR, -AN_HOUR)),
        *((seconds, restart_agent) for seconds in (48 * AN_HOUR, -600)),
        (-AN_HOUR, moves.reboot),
    )

    def story(now: Situation) -> Steps:
        yield from start(*labels)
        yield from after(now, 10)
        yield from (StopJob("leaving"), *start(update))
        yield from after(now, 5)
        yield ShiftClock(FIRST_CLIENT, float(shift))
        yield from after(now, 3)
        yield from trouble(now)
        yield from moves.kill(now, lambda alloc: alloc.job == "frail")
        yield from after(now, 110)
        if setup.pick("cut", True, False):
            yield from moves.cut(now)
            yield from after(now, 20)
            yield ShiftClock(FIRST_CLIENT, float(-2 * shift))
            yield from after(now, 80)
        yield Heal(FIRST_CLIENT)
        yield from rest(now)

    return story


def full_disk(setup: Setup) -> Move:
    """Tasks end, restart, arrive and are stopped, and none of that can be written down."""
    hooks = hooked("prestart", task("setup", 2)), hooked("poststop", task("tidy", 2))
    ends = task("app", 15)
    jobs = (
        job("web", "service", group("app", task("app"), *hooks, RestartPolicy=QUICK_RESTARTS)),
        job("report", "batch", group("app", ends, *hooks)),
        job("sweep", "sysbatch", group("app", ends)),
        job("leaving", "service", group("app", task("app"), *hooks)),
        job("halted", "batch", group("app", task("app", AN_HOUR))),  # It exits 0 when stopped.
        job("frail", "batch", group("app", task("app", 15, 1), RestartPolicy=NO_RESTARTS)),
    )
    labels = [setup.add(each) for each in jobs]
    newcomer = setup.add(job("newcomer", "batch", group("app", task("app", 5))))
    while_full, once_free = setup.pick(
        "mishaps",
        (restart_agent, nothing),
        (nothing, moves.reboot),
        (moves.reboot, restart_agent),
        (doing(Gc(FIRST_CLIENT)), restart_agent),
        (
            doing(
                KillAgent(FIRST_CLIENT), Wipe(FIRST_CLIENT, "data-dir"), StartAgent(FIRST_CLIENT)
            ),
            restart_agent,
        ),
    )

    def story(now: Situation) -> Steps:
        yield from start(*labels)
        yield from after(now, 8)
        yield FillDisk(FIRST_CLIENT)
        yield from moves.kill(now, lambda alloc: alloc.job == "web")
        yield from (StopJob("leaving"), *start(newcomer))
        yield from moves.stop_alloc(now, lambda alloc: alloc.job == "halted")
        yield from after(now, 40)
        yield from while_full(now)
        yield from after(now, 40)
        yield FreeDisk(FIRST_CLIENT)
        yield from after(now, setup.pick("respite", 1, 70))
        yield from once_free(now)
        yield from rest(now)
        yield StopJob("web")

    return story
