"""A fault hits the servers while a timer or a queue is pending."""

from collections.abc import Sequence
from functools import partial

from simoom.explore import leaders, operations, server_faults
from simoom.explore.plots import moves, pending_jobs
from simoom.explore.plots.jobs import AN_HOUR, group, job, reschedules, task
from simoom.explore.plots.moves import after, in_turn, rest, start
from simoom.explore.plots.pending_jobs import Pending
from simoom.explore.plots.pending_nodes import OF_NODES
from simoom.explore.plots.setup import Setup
from simoom.explore.situation import Move, Situation, Steps
from simoom.scenario.steps import LEADER, Drain
from simoom_faults.clock import ShiftClock
from simoom_faults.disk import FillDisk, FreeDisk
from simoom_faults.network import Heal

_PAST_EVERY_TIMER = 110
_PERIODIC_GC_SECONDS = 310

_HANDOVERS: tuple[Move, ...] = (
    *(partial(leaders.hand_over, how=how) for how in dict.fromkeys(leaders.UNSEATINGS)),
    partial(leaders.hand_over, how=leaders.cut_from_peers, away=_PAST_EVERY_TIMER),
    *[leaders.come_back_to_lead] * 3,
    partial(leaders.come_back_to_lead, away=_PAST_EVERY_TIMER),
    leaders.brief_loss_of_quorum,
    partial(leaders.lose_quorum, seconds=_PAST_EVERY_TIMER),
    in_turn(server_faults.damage_follower, server_faults.change_leader),
)


def _handover(setup: Setup) -> Move:
    way = setup.pick("way", *_HANDOVERS)
    return lambda now: (way if len(now.servers) > 1 else moves.restart_server)(now)


def _story(setup: Setup, held: Sequence[Pending], fault: Move, idle: float = 0.0) -> Move:
    # The first leader has built its memory write by write, and any other from what was stored.
    earlier_election = setup.pick("prelude", *[moves.nothing] * 3, server_faults.change_leader)

    # Then its successor has another clock, whether that one or its own is wrong.
    skew = setup.pick("skew", *[0] * 4, AN_HOUR, -AN_HOUR)
    of_the_leader = setup.pick("skewed", True, False, False)

    def story(now: Situation) -> Steps:
        if skew and len(now.servers) > 1:
            skewed = [each for each in now.servers if (each == now.view.leader) == of_the_leader]
            yield from (ShiftClock(server, float(skew)) for server in skewed)
        yield from start(*(label for pending in held for label in pending.jobs))
        yield from after(now, 30)
        yield from earlier_election(now)
        for pending in held:
            yield from pending.before(now)
        yield from after(now, 1)
        yield from fault(now)
        for pending in held:
            yield from pending.afterwards(now)
        yield from after(now, max(idle, *(pending.lasts for pending in held)))
        yield from rest(now)

    return story


def handover_with_nodes(setup: Setup) -> Move:
    return _story(setup, [setup.pick("stake", *OF_NODES)(setup)], _handover(setup))


def handover_with_jobs(setup: Setup) -> Move:
    setup.cluster(clients=1, heartbeat=60, grace=60)
    held = [
        make(setup) for make in dict.fromkeys(setup.pick_several("stakes", 2, pending_jobs.OF_JOBS))
    ]
    # A deposed leader's collector must have stopped too.
    return _story(
        setup, held, _handover(setup), 0 if setup.reach.real_time else _PERIODIC_GC_SECONDS
    )


def _jump(seconds: float, then: Move, now: Situation) -> Steps:
    """Whoever leads next goes by another clock than the one that set the timers."""
    yield ShiftClock(LEADER, float(seconds))
    yield from after(now, 20)
    yield from then(now)


def _full(seconds: float, now: Situation, *, everywhere: bool = False) -> Steps:
    full = now.servers if everywhere or now.view.leader is None else [now.view.leader]
    references = yield from now.refer_to_each(full)
    yield from map(FillDisk, references)
    yield from after(now, seconds)
    yield from map(FreeDisk, references)
    yield from leaders.until_led(now)


def _put_right(now: Situation) -> Steps:
    for server in now.servers:
        if now.view.machines[server].clock_offset:
            yield Heal((yield from now.refer_to(server)))


def server_hardware(setup: Setup) -> Move:
    trouble = setup.pick(
        "trouble",
        partial(_jump, 48 * AN_HOUR, moves.nothing),
        partial(_full, _PAST_EVERY_TIMER),
        partial(_jump, -AN_HOUR, moves.nothing),
        partial(_full, 20, everywhere=True),
        partial(_jump, AN_HOUR, moves.restart_server),
        partial(_jump, -AN_HOUR, _put_right),
    )
    of_a_node = setup.pick("node", *OF_NODES)(setup)
    of_a_job = setup.pick("job", *pending_jobs.OF_JOBS)(setup)
    return _story(setup, [of_a_job._replace(lasts=0), of_a_node], trouble)


def server_clock(setup: Setup) -> Move:
    """It jumps while a moment of every kind is stored. An eval and a restart then read each."""
    setup.cluster(clients=1, heartbeat=8, grace=4)
    held = group(Disconnect={"LostAfter": 150}, ReschedulePolicy=reschedules(100))
    fenced = group(Disconnect={"StopOnClientAfter": 100})
    away = [setup.add(job("held", "service", held)), setup.add(job("fenced", "service", fenced))]
    report = setup.add(job("report", "batch", group("app", task("app", AN_HOUR))))
    others = pending_jobs.deadline(setup, reverts=False), pending_jobs.delayed(setup)
    seconds = setup.pick("jump", 48 * AN_HOUR, -AN_HOUR)

    def story(now: Situation) -> Steps:
        yield from start(*away)
        yield from after(now, 2)
        yield from moves.cut(now)
        yield from operations.add_client(now)
        yield from moves.until_missed(now, moves.FIRST_CLIENT)
        yield from start(report)
        yield from after(now, 2)
        yield Drain(moves.SECOND_CLIENT, now.reach.paced(120))
        yield from operations.add_client(now)
        yield from start(*(label for pending in others for label in pending.jobs))
        yield from after(now, 8)
        for pending in others:
            yield from pending.before(now)
        yield from _jump(seconds, in_turn(moves.evaluate, moves.restart_server), now)
        yield from after(now, 150)

    return story
