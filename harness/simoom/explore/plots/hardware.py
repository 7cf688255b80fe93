"""A client whose clock jumps or whose disk is full, while each of its own timers is pending."""

from simoom.explore.plots import beats
from simoom.explore.plots.beats import HOME, after, doing, nothing, rest, restart_agent, start
from simoom.explore.plots.cast import Cast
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
from simoom.explore.situation import Move, Situation, Steps
from simoom.scenario.steps import Gc, StopJob
from simoom_faults.agent import KillAgent, StartAgent
from simoom_faults.clock import ShiftClock
from simoom_faults.disk import FillDisk, FreeDisk, Wipe
from simoom_faults.network import Heal


def wrong_clock(cast: Cast) -> Move:
    cast.cluster(clients=1, heartbeat=10, grace=10)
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
    labels, update = [cast.add(each) for each in jobs], cast.add(released(web, 1))
    shift, mishap = cast.pick(
        "shift",
        *((seconds, nothing) for seconds in (AN_HOUR, -AN_HOUR)),
        *((seconds, restart_agent) for seconds in (48 * AN_HOUR, -600)),
        (-AN_HOUR, beats.reboot),
    )

    def story(now: Situation) -> Steps:
        yield from start(*labels)
        yield from after(now, 10)
        yield from (StopJob("leaving"), *start(update))
        yield from after(now, 5)
        yield ShiftClock(HOME, float(shift))
        yield from after(now, 3)
        yield from mishap(now)
        yield from beats.kill(now, lambda alloc: alloc.job == "frail")
        yield from after(now, 110)
        if cast.pick("cut", True, False):
            yield from beats.cut(now)
            yield from after(now, 20)
            yield ShiftClock(HOME, float(-2 * shift))
            yield from after(now, 80)
        yield Heal(HOME)
        yield from rest(now)

    return story


def full_disk(cast: Cast) -> Move:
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
    labels = [cast.add(each) for each in jobs]
    newcomer = cast.add(job("newcomer", "batch", group("app", task("app", 5))))
    while_full, once_free = cast.pick(
        "mishaps",
        (restart_agent, nothing),
        (nothing, beats.reboot),
        (beats.reboot, restart_agent),
        (doing(Gc(HOME)), restart_agent),
        (doing(KillAgent(HOME), Wipe(HOME, "data-dir"), StartAgent(HOME)), restart_agent),
    )

    def story(now: Situation) -> Steps:
        yield from start(*labels)
        yield from after(now, 8)
        yield FillDisk(HOME)
        yield from beats.kill(now, lambda alloc: alloc.job == "web")
        yield from (StopJob("leaving"), *start(newcomer))
        yield from beats.stop_alloc(now, lambda alloc: alloc.job == "halted")
        yield from after(now, 40)
        yield from while_full(now)
        yield from after(now, 40)
        yield FreeDisk(HOME)
        yield from after(now, cast.pick("respite", 1, 70))
        yield from once_free(now)
        yield from rest(now)
        yield StopJob("web")

    return story
