"""Jobs that run only through their children: on a schedule, or when dispatched."""

from simoom.explore.plots import moves
from simoom.explore.plots.jobs import AN_HOUR, Block, group, job, released, task
from simoom.explore.plots.moves import (
    FIRST_CLIENT,
    after,
    doing,
    in_turn,
    nothing,
    pause,
    rest,
    start,
)
from simoom.explore.plots.setup import Setup
from simoom.explore.situation import Move, Situation, Steps
from simoom.scenario.steps import LEADER, Cordon, Dispatch, Gc, Launch, Sleep, StopJob, Uncordon

EACH_MINUTE: Block = {"Spec": "* * * * *"}
_SCHEDULES: tuple[Block, ...] = (
    {"Spec": "*/2 * * * *"},
    {"Spec": "*/2 * * * *", "TimeZone": "Asia/Kathmandu"},  # An odd number of minutes ahead.
    {"Specs": ["*/2 * * * *", "*/3 * * * *"]},
    {"Spec": "20 * * * * * *"},
    EACH_MINUTE | {"Enabled": False},
)


def periodic(name: str, schedule: Block, runs_for: float, kind: str = "batch") -> Block:
    return job(name, kind, group("app", task("app", runs_for)), Periodic=schedule)


def _minutes(count: float) -> Move:
    """A schedule keeps its pace on every target."""
    return doing(Sleep(60.0 * count))


def schedules(setup: Setup) -> Move:
    """The children of `long` outlast the next launch time, and must not overlap."""
    setup.cluster(clients=1, heartbeat=60, grace=60)
    schedule = setup.pick("schedule", *_SCHEDULES)
    if "Specs" in schedule and not setup.reach.capabilities.has(["crons"]):
        schedule = EACH_MINUTE
    kind = setup.pick("type", "batch", "batch", "sysbatch")
    brief = setup.add(periodic("brief", schedule, setup.pick("lifetime", 5, 5, 130), kind))
    hasty = setup.add(released(periodic("brief", EACH_MINUTE, 5, kind), 1))
    long = setup.add(periodic("long", EACH_MINUTE | {"ProhibitOverlap": True}, 140))
    fault = setup.pick(
        "upheaval",
        moves.restart_server,
        lambda now: moves.server_outage(now, 75),
        lambda now: moves.server_outage(now, 135),
        in_turn(pause(35), moves.server_crash),
        in_turn(
            doing(Cordon(FIRST_CLIENT)), _minutes(4.5), moves.collect, doing(Uncordon(FIRST_CLIENT))
        ),
    )
    write = setup.pick(
        "write",
        doing(*start(hasty)),
        doing(*start(hasty), Launch(brief)),
        in_turn(doing(StopJob(brief)), _minutes(2), doing(*start(brief))),
        in_turn(doing(StopJob(brief, purge=True)), _minutes(1), doing(*start(hasty))),
        doing(*start(long), Gc(LEADER)),
    )

    def story(now: Situation) -> Steps:
        yield from start(brief, long)
        yield Sleep(70.0)
        yield from fault(now)
        yield Sleep(130.0)
        yield from write(now)
        yield Sleep(130.0)
        yield from (StopJob(brief), StopJob(long))
        yield Sleep(90.0)

    return story


def dispatches(setup: Setup) -> Move:
    """A token holds for as long as its child is known, finished or not."""

    def parameterized(name: str, runs_for: float) -> Block:
        return job(name, "batch", group("app", task("app", runs_for)), ParameterizedJob={})

    encode = parameterized("encode", setup.pick("lifetime", 5, AN_HOUR))
    first, second = setup.add(encode), setup.add(released(encode, 1))
    other = setup.add(parameterized("encode-hd", 5))
    trouble = setup.pick(
        "mishap", moves.restart_server, nothing, moves.restart_server, moves.collect
    )

    def story(now: Situation) -> Steps:
        yield from start(first, other)
        yield from (Dispatch(first, "a", at_once=3), Dispatch(first, at_once=2))
        yield from (Dispatch(first, "b"), Dispatch(other, "a"))
        yield from after(now, 15)
        yield from trouble(now)
        yield from start(second)
        yield from (Dispatch(first, "a"), Dispatch(first, "c"))
        yield from rest(now)
        yield StopJob(first, purge=setup.pick("purge", True, False))  # Its children go on.
        yield from rest(now)

    return story
