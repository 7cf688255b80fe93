"""An agent that holds every kind of work, and starts again on what one mishap has left it."""

from functools import partial
from typing import get_args

from simoom.explore.plots import beats
from simoom.explore.plots.beats import HOME, after, rest, start
from simoom.explore.plots.cast import Cast
from simoom.explore.plots.jobs import QUICK_RESTARTS, group, hooked, job, task
from simoom.explore.situation import Move, Situation, Steps
from simoom.scenario.steps import LEADER, Gc, StopJob, Submit
from simoom_faults.agent import KillAgent, RestartAgent, StartAgent, StopAgent
from simoom_faults.disk import Corruption, CorruptState, SaveState, Wipe
from simoom_faults.machine import CrashPoint
from simoom_faults.network import Heal, Partition, ResetConnections
from simoom_faults.power import PowerOff, PowerOn
from simoom_faults.step import Step
from simoom_faults.tasks import KillExecutor

_WEB, _REPORT, _NEWCOMER = "web", "report", "newcomer"
_BLOWS = 5


def _fresh_batch(now: Situation) -> Steps:
    """One alloc of it finishes at once, and the other in part, with the rest to follow."""
    yield Submit(_REPORT, env=now.next_release(), wait=False)
    yield from after(now, 5)


def _while_down(meanwhile: Move, now: Situation) -> Steps:
    yield from _fresh_batch(now)
    yield now.random.choice((StopAgent, KillAgent))(HOME)
    yield from meanwhile(now)
    yield StartAgent(HOME)


def _doing(*steps: Step) -> Move:
    return partial(_while_down, beats.doing(*steps))


def _rolled_back(now: Situation) -> Steps:
    yield SaveState(HOME)
    yield from _doing(CorruptState(HOME, "rollback"))(now)


def _wiped(now: Situation) -> Steps:
    """New work arrives while the processes of the node that it was are still being ended."""
    yield from _doing(Wipe(HOME, "data-dir"))(now)
    yield from start(_NEWCOMER)


def _finished_unheard(now: Situation) -> Steps:
    """The server has not been told, so only the node's disk knows that the work is done."""
    yield from _fresh_batch(now)
    yield Partition(HOME)
    yield from after(now, 18)
    yield Gc(HOME)
    yield StopAgent(HOME)
    if now.chance(0.5):
        yield CorruptState(HOME, "delete")
    yield from (StartAgent(HOME), Heal(HOME))


def _back_unheard(now: Situation) -> Steps:
    """What it has taken up again it must look after, with no word from the server."""
    yield from (Partition(HOME), RestartAgent(HOME))
    yield from beats.kill(now, lambda alloc: alloc.job == _WEB)
    yield from after(now, 22)
    yield Heal(HOME)


def _collected(now: Situation) -> Steps:
    yield from _fresh_batch(now)
    yield Gc(HOME)
    yield from after(now, 70)  # Agents save by the minute.
    yield RestartAgent(HOME)


def _power_cut(now: Situation) -> Steps:
    """What was stopped meanwhile must not start again."""
    yield from _fresh_batch(now)
    yield PowerOff(HOME)
    if now.chance(0.5):
        yield StopJob(_WEB)
    yield PowerOn(HOME)


def _forgotten(damage: tuple[Step, ...], now: Situation) -> Steps:
    """Its processes live on, while the server gives them up and collects what it knew."""
    yield from (KillAgent(HOME), *damage)
    yield from beats.until_missed(now, HOME)
    yield from after(now, 1)
    yield from (Gc(LEADER), StartAgent(HOME))


def _crash(point: CrashPoint, now: Situation) -> Steps:
    if now.reach.capabilities.has(["crash points"]):
        yield KillAgent(HOME, point, now.random.choice((0, 1)))
        yield from _fresh_batch(now)
        if now.agent(HOME) != "down":
            yield from after(now, 20)
        yield StartAgent(HOME)


def _executors_killed(now: Situation) -> Steps:
    yield from _fresh_batch(now)
    for run in beats.running(now):
        if label := (yield from now.label(run)):
            yield KillExecutor(label)


def _connections_reset(now: Situation) -> Steps:
    yield ResetConnections(HOME)
    yield from _fresh_batch(now)


def _damaged(how: Corruption, now: Situation) -> Steps:
    if now.reach.capabilities.has(CorruptState(HOME, how).needs):
        yield from _doing(CorruptState(HOME, how))(now)


_ALL: tuple[Move, ...] = (
    _doing(),
    partial(_while_down, partial(after, seconds=20)),  # Batch work ends unseen.
    partial(_while_down, partial(beats.kill, most=3)),
    _doing(StopJob(_WEB)),
    _doing(StopJob(_WEB, purge=True), CorruptState(HOME, "delete"), Gc(LEADER)),
    _doing(Wipe(HOME, "alloc-dirs")),
    *[_wiped] * 2,
    # It is still the same node, and only the server knows which of its tasks have finished.
    *[_doing(CorruptState(HOME, "delete"), Wipe(HOME, "alloc-dirs"))] * 2,
    *(partial(_damaged, how) for how in get_args(Corruption) if how != "rollback"),
    partial(_damaged, "drop-task-state"),
    *(partial(_crash, point) for point in get_args(CrashPoint)),
    *(_rolled_back, _finished_unheard, _back_unheard, _collected, _power_cut, _power_cut),
    partial(_forgotten, ()),
    partial(_forgotten, (CorruptState(HOME, "delete"),)),
    *(_executors_killed, _connections_reset),
)


def restore(cast: Cast) -> Move:
    cast.cluster(clients=1, heartbeat=15, grace=30)
    hooks = [hooked("prestart", task("setup")), hooked("poststop", task("tidy"))]
    helpers = cast.pick("helpers", [], hooks, hooks, [task("peer")])
    main = task("app", stubborn=cast.pick("stubborn", True, True, False))
    app = group("app", main, *helpers, RestartPolicy=QUICK_RESTARTS)
    cast.add(job(_WEB, cast.pick("type", "service", "service", "system"), app))
    short = group("short", task("short", 1))
    long = group("long", task("long", 20), task("part", 1), RestartPolicy=QUICK_RESTARTS)
    cast.add(job(_REPORT, cast.pick("batch", "batch", "batch", "sysbatch"), short, long))
    cast.add(job(_NEWCOMER, "batch", short))

    def story(now: Situation) -> Steps:
        yield Submit(_WEB)
        for blow in cast.hand("blows", _BLOWS, _ALL):
            if _WEB not in now.view.jobs or now.view.jobs[_WEB].stopped:
                yield from start(_WEB)
            yield from blow(now)
            yield from rest(now)
        yield StopJob(_WEB)  # Only what the agent has taken up again can it stop.

    return story
