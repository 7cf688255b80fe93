"""Stakes that take a whole node: its silence, its return or its drain."""

from functools import partial

from simoom.explore import leaders, operations
from simoom.explore.plots import beats
from simoom.explore.plots.beats import HOME, after, doing, in_turn, nothing
from simoom.explore.plots.cast import Cast
from simoom.explore.plots.jobs import (
    AN_HOUR,
    DISTINCT_HOSTS,
    NO_RESTARTS,
    QUICK_DEPLOYMENT,
    Block,
    group,
    job,
    reschedules,
    task,
)
from simoom.explore.plots.stakes import DUE, Stake, Staking
from simoom.explore.situation import Move, Situation, Steps
from simoom.scenario.steps import Cordon, Drain, Query, Submit, Wait
from simoom_faults.network import Heal, Partition
from simoom_faults.power import PowerOff


def _leave(now: Situation) -> Steps:
    yield from beats.cut(now) if now.chance(0.6) else [PowerOff(HOME)]


def _missed(now: Situation) -> Steps:
    yield from _leave(now)
    yield from beats.until_missed(now, HOME)
    yield from after(now, 2)


def _back_for_an_instant(now: Situation) -> Steps:
    yield from beats.cut(now)
    yield from beats.until_missed(now, HOME)
    yield Heal(HOME)
    yield Wait(Query("nodes", {"node": (HOME,), "status": ("initializing", "ready")}))
    yield PowerOff(HOME)


def _silence(policy: Block, arm: Move, sequel: Move, cast: Cast) -> Stake:
    """A new leader gives each node thirty heartbeats, so here they are frequent."""
    cast.cluster(clients=1, heartbeat=4, grace=10)
    label = cast.add(job("web", "service", group(**policy)))
    return Stake([label], in_turn(operations.add_client, arm), sequel, lasts=170)


def _drain(cast: Cast, deadline: float | None = None) -> Stake:
    """With a far deadline or none, health moves it on. Else nothing but its deadline does."""
    app = group(Count=3, Migrate={"MinHealthyTime": 25})
    report = job("report", "batch", group("app", task("app", AN_HOUR)))
    work = report if deadline is None else job("web", "service", app, Update=QUICK_DEPLOYMENT)
    labels = [cast.add(work), cast.add(job("monitor", "system"))]
    drain = Drain(HOME, cast.reach.paced(DUE) if deadline is None else deadline)
    return Stake(labels, in_turn(operations.add_client, doing(drain)))


def _later_drain(cast: Cast) -> Stake:
    stake = _drain(cast, float(AN_HOUR))
    return stake._replace(arm=doing(Cordon(HOME)), sequel=stake.arm)


def _in_flight(cast: Cast) -> Stake:
    """The leader has lost its peers and does not know yet, so nothing that it hears will stand."""
    cast.cluster(clients=3)
    policies = {"RestartPolicy": NO_RESTARTS, "ReschedulePolicy": reschedules(5)}
    app = group("app", Count=3, Constraints=[DISTINCT_HOSTS], **policies)
    web, shop = cast.add(job("web", "service", app)), cast.add(job("shop", "service"))

    def arm(now: Situation) -> Steps:
        if len(now.servers) > 1 and now.view.leader is not None:
            old = yield from now.refer_to(now.view.leader)
            cut, remedy = leaders.cut_from_peers(now, old)
            yield cut
            yield from beats.kill(now, lambda alloc: alloc.job == web, most=3)
            yield Submit(shop, count=3, wait=False, via=old)
            yield from leaders.until_led(now)
            yield remedy

    return Stake([web, shop], arm)


def _in_the_minority(cast: Cast) -> Stake:
    """A client can reach only the leader, which has lost its peers, so it must stop its work."""

    def arm(now: Situation) -> Steps:
        if len(now.servers) > 1 and (old := now.view.leader) is not None:
            peers = now.peers_of(old)
            yield from (Partition(old, from_=peers), Partition(HOME, from_=peers))
            yield from after(now, 200)
            yield Heal()
            yield from leaders.until_led(now)

    return _silence(_FENCED, arm, nothing, cast)


_HELD: Block = {"Disconnect": {"LostAfter": DUE}, "ReschedulePolicy": reschedules(40)}
_AWAITED: Block = {"Disconnect": {"LostAfter": 900}, "ReschedulePolicy": reschedules(5)}
_FENCED: Block = {"Disconnect": {"StopOnClientAfter": DUE}}

OF_NODES: tuple[Staking, ...] = (
    partial(_silence, _FENCED, nothing, nothing),  # It has only to find the new leader in time.
    partial(_silence, {}, _leave, nothing),
    partial(_silence, {}, nothing, _leave),
    partial(_silence, {}, in_turn(doing(Cordon(HOME)), _leave), nothing),
    partial(_silence, {}, _missed, beats.come_back),
    partial(_silence, _HELD, _missed, nothing),
    partial(_silence, _FENCED, _missed, nothing),
    partial(_silence, _AWAITED, _missed, beats.come_back),
    partial(_silence, _AWAITED, _back_for_an_instant, nothing),
    _drain,
    partial(_drain, deadline=float(AN_HOUR)),
    partial(_drain, deadline=0.0),
    _later_drain,
    _in_flight,
    _in_the_minority,
)
