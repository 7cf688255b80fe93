"""An agent that holds every kind of work, and starts again on what one fault has left it."""

from functools import partial
from typing import get_args

from simoom.explore.plots import moves
from simoom.explore.plots.jobs import QUICK_RESTARTS, group, hooked, job, task
from simoom.explore.plots.moves import FIRST_CLIENT, after, rest, start
from simoom.explore.plots.setup import Setup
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
_FAULTS_PER_SEED = 5


def _fresh_batch(now: Situation) -> Steps:
    """One alloc of it finishes at once, and the other in part, with the rest to follow."""
    yield Submit(_REPORT, env=now.next_release(), wait=False)
    yield from after(now, 5)


def _while_down(meanwhile: Move, now: Situation) -> Steps:
    yield from _fresh_batch(now)
    yield now.random.choice((StopAgent, KillAgent))(FIRST_CLIENT)
    yield from meanwhile(now)
    yield StartAgent(FIRST_CLIENT)


def _doing(*steps: Step) -> Move:
    return partial(_while_down, moves.doing(*steps))


def _rolled_back(now: Situation) -> Steps:
    yield SaveState(FIRST_CLIENT)
    yield from _doing(CorruptState(FIRST_CLIENT, "rollback"))(now)


def _wiped(now: Situation) -> Steps:
    """New work arrives while the processes of the node that it was are still being ended."""
    yield from _doing(Wipe(FIRST_CLIENT, "data-dir"))(now)
    yield from start(_NEWCOMER)


def _finished_unheard(now: Situation) -> Steps:
    """The server has not been told, so only the node's disk knows that the work is done."""
    yield from _fresh_batch(now)
    yield Partition(FIRST_CLIENT)
    yield from after(now, 18)
    yield Gc(FIRST_CLIENT)
    yield StopAgent(FIRST_CLIENT)
    if now.chance(0.5):
        yield CorruptState(FIRST_CLIENT, "delete")
    yield from (StartAgent(FIRST_CLIENT), Heal(FIRST_CLIENT))


def _back_unheard(now: Situation) -> Steps:
    """What it has taken up again it must look after, with no word from the server."""
    yield from (Partition(FIRST_CLIENT), RestartAgent(FIRST_CLIENT))
    yield from moves.kill(now, lambda alloc: alloc.job == _WEB)
    yield from after(now, 22)
    yield Heal(FIRST_CLIENT)


def _collected(now: Situation) -> Steps:
    yield from _fresh_batch(now)
    yield Gc(FIRST_CLIENT)
    yield from after(now, 70)  # Agents save by the minute.
    yield RestartAgent(FIRST_CLIENT)


def _power_cut(now: Situation) -> Steps:
    """What was stopped meanwhile must not start again."""
    yield from _fresh_batch(now)
    yield PowerOff(FIRST_CLIENT)
    if now.chance(0.5):
        yield StopJob(_WEB)
    yield PowerOn(FIRST_CLIENT)


def _forgotten(damage: tuple[Step, ...], now: Situation) -> Steps:
    """Its processes live on, while the server gives them up and collects what it knew."""
    yield from (KillAgent(FIRST_CLIENT), *damage)
    yield from moves.until_missed(now, FIRST_CLIENT)
    yield from after(now, 1)
    yield from (Gc(LEADER), StartAgent(FIRST_CLIENT))


def _crash(point: CrashPoint, now: Situation) -> Steps:
    if now.reach.capabilities.has(["crash points"]):
        yield KillAgent(FIRST_CLIENT, point, now.random.choice((0, 1)))
        yield from _fresh_batch(now)
        if now.agent(FIRST_CLIENT) != "down":
            yield from after(now, 20)
        yield StartAgent(FIRST_CLIENT)


def _executors_killed(now: Situation) -> Steps:
    yield from _fresh_batch(now)
    for run in moves.running(now):
        if label := (yield from now.label(run)):
            yield KillExecutor(label)


def _connections_reset(now: Situation) -> Steps:
    yield ResetConnections(FIRST_CLIENT)
    yield from _fresh_batch(now)


def _damaged(how: Corruption, now: Situation) -> Steps:
    if now.reach.capabilities.has(CorruptState(FIRST_CLIENT, how).needs):
        yield from _doing(CorruptState(FIRST_CLIENT, how))(now)


_ALL: tuple[Move, ...] = (
    _doing(),
    partial(_while_down, partial(after, seconds=20)),  # Batch work ends unseen.
    partial(_while_down, partial(moves.kill, most=3)),
    _doing(StopJob(_WEB)),
    _doing(StopJob(_WEB, purge=True), CorruptState(FIRST_CLIENT, "delete"), Gc(LEADER)),
    _doing(Wipe(FIRST_CLIENT, "alloc-dirs")),
    *[_wiped] * 2,
    # It is still the same node, and only the server knows which of its tasks have finished.
    *[_doing(CorruptState(FIRST_CLIENT, "delete"), Wipe(FIRST_CLIENT, "alloc-dirs"))] * 2,
    *(partial(_damaged, how) for how in get_args(Corruption) if how != "rollback"),
    partial(_damaged, "drop-task-state"),
    *(partial(_crash, point) for point in get_args(CrashPoint)),
    *(_rolled_back, _finished_unheard, _back_unheard, _collected, _power_cut, _power_cut),
    partial(_forgotten, ()),
    partial(_forgotten, (CorruptState(FIRST_CLIENT, "delete"),)),
    *(_executors_killed, _connections_reset),
)


def restore(setup: Setup) -> Move:
    setup.cluster(clients=1, heartbeat=15, grace=30)
    hooks = [hooked("prestart", task("setup")), hooked("poststop", task("tidy"))]
    helpers = setup.pick("helpers", [], hooks, hooks, [task("peer")])
    main = task("app", stubborn=setup.pick("stubborn", True, True, False))
    app = group("app", main, *helpers, RestartPolicy=QUICK_RESTARTS)
    setup.add(job(_WEB, setup.pick("type", "service", "service", "system"), app))
    short = group("short", task("short", 1))
    long = group("long", task("long", 20), task("part", 1), RestartPolicy=QUICK_RESTARTS)
    setup.add(job(_REPORT, setup.pick("batch", "batch", "batch", "sysbatch"), short, long))
    setup.add(job(_NEWCOMER, "batch", short))

    def story(now: Situation) -> Steps:
        yield Submit(_WEB)
        for fault in setup.pick_several("faults", _FAULTS_PER_SEED, _ALL):
            if _WEB not in now.view.jobs or now.view.jobs[_WEB].stopped:
                yield from start(_WEB)
            yield from fault(now)
            yield from rest(now)
        yield StopJob(_WEB)  # Only what the agent has taken up again can it stop.

    return story
