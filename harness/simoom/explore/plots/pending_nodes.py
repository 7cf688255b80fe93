"""What is pending for a whole node: its silence, its return or its drain."""

from functools import partial

from simoom.explore import leaders, operations
from simoom.explore.plots import moves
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
from simoom.explore.plots.moves import FIRST_CLIENT, after, doing, in_turn, nothing
from simoom.explore.plots.pending_jobs import DUE, MakePending, Pending
from simoom.explore.plots.setup import Setup
from simoom.explore.situation import Move, Situation, Steps
from simoom.scenario.steps import Cordon, Drain, Query, Submit, Wait
from simoom_faults.network import Heal, Partition
from simoom_faults.power import PowerOff


def _leave(now: Situation) -> Steps:
    yield from moves.cut(now) if now.chance(0.6) else [PowerOff(FIRST_CLIENT)]


def _missed(now: Situation) -> Steps:
    yield from _leave(now)
    yield from moves.until_missed(now, FIRST_CLIENT)
    yield from after(now, 2)


def _back_for_an_instant(now: Situation) -> Steps:
    yield from moves.cut(now)
    yield from moves.until_missed(now, FIRST_CLIENT)
    yield Heal(FIRST_CLIENT)
    yield Wait(Query("nodes", {"node": (FIRST_CLIENT,), "status": ("initializing", "ready")}))
    yield PowerOff(FIRST_CLIENT)


def _silence(policy: Block, before: Move, afterwards: Move, setup: Setup) -> Pending:
    """A new leader gives each node thirty heartbeats, so here they are frequent."""
    setup.cluster(clients=1, heartbeat=4, grace=10)
    label = setup.add(job("web", "service", group(**policy)))
    return Pending([label], in_turn(operations.add_client, before), afterwards, lasts=170)


def _drain(setup: Setup, deadline: float | None = None) -> Pending:
    """With a far deadline or none, health moves it on. Else nothing but its deadline does."""
    app = group(Count=3, Migrate={"MinHealthyTime": 25})
    report = job("report", "batch", group("app", task("app", AN_HOUR)))
    work = report if deadline is None else job("web", "service", app, Update=QUICK_DEPLOYMENT)
    labels = [setup.add(work), setup.add(job("monitor", "system"))]
    drain = Drain(FIRST_CLIENT, setup.reach.paced(DUE) if deadline is None else deadline)
    return Pending(labels, in_turn(operations.add_client, doing(drain)))


def _later_drain(setup: Setup) -> Pending:
    pending = _drain(setup, float(AN_HOUR))
    return pending._replace(before=doing(Cordon(FIRST_CLIENT)), afterwards=pending.before)


def _in_flight(setup: Setup) -> Pending:
    """The leader has lost its peers and does not know yet, so nothing that it hears will stand."""
    setup.cluster(clients=3)
    policies = {"RestartPolicy": NO_RESTARTS, "ReschedulePolicy": reschedules(5)}
    app = group("app", Count=3, Constraints=[DISTINCT_HOSTS], **policies)
    web, shop = setup.add(job("web", "service", app)), setup.add(job("shop", "service"))

    def before(now: Situation) -> Steps:
        if len(now.servers) > 1 and now.view.leader is not None:
            old = yield from now.refer_to(now.view.leader)
            cut, remedy = leaders.cut_from_peers(now, old)
            yield cut
            yield from moves.kill(now, lambda alloc: alloc.job == web, most=3)
            yield Submit(shop, count=3, wait=False, via=old)
            yield from leaders.until_led(now)
            yield remedy

    return Pending([web, shop], before)


def _in_the_minority(setup: Setup) -> Pending:
    """A client can reach only the leader, which has lost its peers, so it must stop its work."""

    def before(now: Situation) -> Steps:
        if len(now.servers) > 1 and (old := now.view.leader) is not None:
            peers = now.peers_of(old)
            yield from (Partition(old, from_=peers), Partition(FIRST_CLIENT, from_=peers))
            yield from after(now, 200)
            yield Heal()
            yield from leaders.until_led(now)

    return _silence(_FENCED, before, nothing, setup)


_HELD: Block = {"Disconnect": {"LostAfter": DUE}, "ReschedulePolicy": reschedules(40)}
_AWAITED: Block = {"Disconnect": {"LostAfter": 900}, "ReschedulePolicy": reschedules(5)}
_FENCED: Block = {"Disconnect": {"StopOnClientAfter": DUE}}

OF_NODES: tuple[MakePending, ...] = (
    partial(_silence, _FENCED, nothing, nothing),  # It has only to find the new leader in time.
    partial(_silence, {}, _leave, nothing),
    partial(_silence, {}, nothing, _leave),
    partial(_silence, {}, in_turn(doing(Cordon(FIRST_CLIENT)), _leave), nothing),
    partial(_silence, {}, _missed, moves.come_back),
    partial(_silence, _HELD, _missed, nothing),
    partial(_silence, _FENCED, _missed, nothing),
    partial(_silence, _AWAITED, _missed, moves.come_back),
    partial(_silence, _AWAITED, _back_for_an_instant, nothing),
    _drain,
    partial(_drain, deadline=float(AN_HOUR)),
    partial(_drain, deadline=0.0),
    _later_drain,
    _in_flight,
    _in_the_minority,
)
