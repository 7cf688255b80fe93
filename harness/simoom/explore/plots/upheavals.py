"""Something befalls the servers while a timer or a queue is pending."""

from collections.abc import Sequence
from functools import partial

from simoom.explore import leaders, operations, server_faults
from simoom.explore.plots import beats, stakes
from simoom.explore.plots.beats import after, in_turn, rest, start
from simoom.explore.plots.cast import Cast
from simoom.explore.plots.jobs import AN_HOUR, group, job, reschedules, task
from simoom.explore.plots.node_stakes import OF_NODES
from simoom.explore.plots.stakes import Stake
from simoom.explore.situation import Move, Situation, Steps
from simoom.scenario.steps import LEADER, Drain
from simoom_faults.clock import ShiftClock
from simoom_faults.disk import FillDisk, FreeDisk
from simoom_faults.network import Heal

_PAST_EVERY_TIMER = 110
_PERIODIC_GC_SECONDS = 310

_HANDOVERS: tuple[Move, ...] = (
    *(partial(leaders.hand_over, how=how) for how in dict.fromkeys(leaders.OUSTINGS)),
    partial(leaders.hand_over, how=leaders.cut_from_peers, away=_PAST_EVERY_TIMER),
    *[leaders.come_back_to_lead] * 3,
    partial(leaders.come_back_to_lead, away=_PAST_EVERY_TIMER),
    leaders.brief_loss_of_quorum,
    partial(leaders.lose_quorum, seconds=_PAST_EVERY_TIMER),
    in_turn(server_faults.damage_follower, server_faults.change_leader),
)


def _handover(cast: Cast) -> Move:
    way = cast.pick("way", *_HANDOVERS)
    return lambda now: (way if len(now.servers) > 1 else beats.restart_server)(now)


def _amid(cast: Cast, held: Sequence[Stake], upheaval: Move, idle: float = 0.0) -> Move:
    # The first leader has built its memory write by write, and any other from what was stored.
    prelude = cast.pick("prelude", *[beats.nothing] * 3, server_faults.change_leader)

    # Then its successor has another clock, whether that one or its own is wrong.
    skew = cast.pick("skew", *[0] * 4, AN_HOUR, -AN_HOUR)
    of_the_leader = cast.pick("skewed", True, False, False)

    def story(now: Situation) -> Steps:
        if skew and len(now.servers) > 1:
            skewed = [each for each in now.servers if (each == now.view.leader) == of_the_leader]
            yield from (ShiftClock(server, float(skew)) for server in skewed)
        yield from start(*(label for stake in held for label in stake.jobs))
        yield from after(now, 30)
        yield from prelude(now)
        for stake in held:
            yield from stake.arm(now)
        yield from after(now, 1)
        yield from upheaval(now)
        for stake in held:
            yield from stake.sequel(now)
        yield from after(now, max(idle, *(stake.lasts for stake in held)))
        yield from rest(now)

    return story


def handover_with_nodes(cast: Cast) -> Move:
    return _amid(cast, [cast.pick("stake", *OF_NODES)(cast)], _handover(cast))


def handover_with_jobs(cast: Cast) -> Move:
    cast.cluster(clients=1, heartbeat=60, grace=60)
    held = [staking(cast) for staking in dict.fromkeys(cast.hand("stakes", 2, stakes.OF_JOBS))]
    # A deposed leader's collector must have stopped too.
    return _amid(cast, held, _handover(cast), 0 if cast.reach.real_time else _PERIODIC_GC_SECONDS)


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


def server_hardware(cast: Cast) -> Move:
    trouble = cast.pick(
        "trouble",
        partial(_jump, 48 * AN_HOUR, beats.nothing),
        partial(_full, _PAST_EVERY_TIMER),
        partial(_jump, -AN_HOUR, beats.nothing),
        partial(_full, 20, everywhere=True),
        partial(_jump, AN_HOUR, beats.restart_server),
        partial(_jump, -AN_HOUR, _put_right),
    )
    of_a_node = cast.pick("node", *OF_NODES)(cast)
    of_a_job = cast.pick("job", *stakes.OF_JOBS)(cast)
    return _amid(cast, [of_a_job._replace(lasts=0), of_a_node], trouble)


def server_clock(cast: Cast) -> Move:
    """It jumps while a moment of every kind is stored. An eval and a restart then read each."""
    cast.cluster(clients=1, heartbeat=8, grace=4)
    held = group(Disconnect={"LostAfter": 150}, ReschedulePolicy=reschedules(100))
    fenced = group(Disconnect={"StopOnClientAfter": 100})
    away = [cast.add(job("held", "service", held)), cast.add(job("fenced", "service", fenced))]
    report = cast.add(job("report", "batch", group("app", task("app", AN_HOUR))))
    others = stakes.deadline(cast, reverts=False), stakes.delayed(cast)
    seconds = cast.pick("jump", 48 * AN_HOUR, -AN_HOUR)

    def story(now: Situation) -> Steps:
        yield from start(*away)
        yield from after(now, 2)
        yield from beats.cut(now)
        yield from operations.add_client(now)
        yield from beats.until_missed(now, beats.HOME)
        yield from start(report)
        yield from after(now, 2)
        yield Drain(beats.REFUGE, now.reach.paced(120))
        yield from operations.add_client(now)
        yield from start(*(label for stake in others for label in stake.jobs))
        yield from after(now, 8)
        for stake in others:
            yield from stake.arm(now)
        yield from _jump(seconds, in_turn(beats.evaluate, beats.restart_server), now)
        yield from after(now, 150)

    return story
