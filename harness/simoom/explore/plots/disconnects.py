"""Nodes that fall silent: for how long, and under which policy."""

from simoom.explore import operations
from simoom.explore.plots import moves
from simoom.explore.plots.jobs import (
    AN_HOUR,
    NO_RESCHEDULES,
    QUICK_DEPLOYMENT,
    Block,
    group,
    hooked,
    job,
    released,
    reschedules,
    rule,
    task,
)
from simoom.explore.plots.moves import FIRST_CLIENT, after, nothing, rest, restart_server, start
from simoom.explore.plots.setup import Setup
from simoom.explore.situation import Move, Situation, Steps
from simoom.scenario.steps import LEADER, Gc, Query, Sleep, StopJob, Submit, Wait
from simoom_faults.agent import KillAgent, Pause, RestartAgent, Resume, StartAgent
from simoom_faults.disk import CorruptState
from simoom_faults.network import Heal, Partition
from simoom_faults.power import PowerOff

_LOST_AFTER = 100

# A type of job, and its group's policies.
_JOBS: tuple[tuple[str, Block], ...] = (
    ("service", {"ReschedulePolicy": NO_RESCHEDULES}),  # Lost work is replaced all the same.
    ("service", {"Count": 2, "Update": QUICK_DEPLOYMENT}),
    ("service", {"Disconnect": {"LostAfter": _LOST_AFTER}, "ReschedulePolicy": reschedules(30)}),
    ("service", {"Disconnect": {"LostAfter": _LOST_AFTER}, "ReschedulePolicy": NO_RESCHEDULES}),
    ("service", {"Disconnect": {"LostAfter": _LOST_AFTER, "Replace": False}}),
    ("service", {"Disconnect": {"Replace": False}, "Update": QUICK_DEPLOYMENT}),
    ("service", {"MaxClientDisconnect": 40, "ReschedulePolicy": reschedules(5)}),
    ("batch", {"Disconnect": {"LostAfter": _LOST_AFTER}}),
    ("service", {"PreventRescheduleOnLost": True}),
    ("batch", {}),
    ("system", {"Disconnect": {"LostAfter": _LOST_AFTER}}),
    ("system", {}),
)


def absence(setup: Setup) -> Move:
    setup.cluster(clients=1, heartbeat=6, grace=25)
    jobs = []
    for number, (kind, policies) in enumerate(setup.pick_several("jobs", 5, _JOBS), 1):
        main = task("app", AN_HOUR if kind == "batch" else None)
        jobs.append(job(f"{kind}{number}", kind, group("app", main, **policies)))
    labels = [setup.add(each) for each in jobs]
    held: Block = {"Disconnect": {"Replace": False}, "RestartPolicy": {"Attempts": 1, "Delay": 10}}
    labels.append(setup.add(job("held", "service", group(**held))))
    # The operator changes one job before the node is missed, and another after.
    writes = []
    for index, write in enumerate(setup.pick_several("writes", 2, range(5))):
        label, block = labels[index], jobs[index]
        writes.append(
            (
                StopJob(label),
                StopJob(label, purge=True),
                Submit(label, count=0, wait=False),
                Submit(setup.add(released(block, 1)), wait=False),
                Submit(setup.add(block | {"Constraints": [rule("is_set")]}), wait=False),
            )[write]
        )
    away = setup.pick("length", _LOST_AFTER - 20, _LOST_AFTER + 80, _LOST_AFTER + 80)
    early, late = setup.pick(
        "mishaps",
        (nothing, nothing),
        (nothing, restart_server),
        *[(restart_server, nothing)] * 2,  # It has to miss a node that it has never heard from.
        (nothing, moves.collect),
        (nothing, moves.server_outage),
    )

    def glitch(now: Situation) -> Steps:
        """Too short for a node to be missed, or the server's own fault."""
        grace = now.shape.heartbeat_grace
        if setup.pick("glitch", True, False) or now.view.leader is None:
            yield from (Partition(FIRST_CLIENT), Sleep(round(0.8 * grace, 1)), Heal(FIRST_CLIENT))
        else:
            leader = yield from now.refer_to(now.view.leader)
            yield from (Pause(leader), Sleep(2 * grace), Resume(leader))

    def story(now: Situation) -> Steps:
        yield from (Submit(label) for label in labels)
        if setup.pick("refuge", True, True, False):  # Or its work waits for this very node.
            yield from operations.add_client(now)
        yield from glitch(now)
        yield from after(now, 18)
        yield from moves.kill(now, lambda alloc: alloc.job == "held")  # It leaves as `pending`.
        yield from after(now, 2)
        yield from (
            moves.cut(now) if setup.pick("way", True, True, False) else [PowerOff(FIRST_CLIENT)]
        )
        yield writes[0]
        yield from early(now)
        yield from moves.until_missed(now, FIRST_CLIENT)
        yield from after(now, 10)
        yield writes[1]
        yield from late(now)
        yield from after(now, away - 10)
        if late is restart_server and not now.reach.real_time:
            yield from after(now, now.shape.failover_heartbeat)
        if away > _LOST_AFTER and setup.pick("forgotten", True, False):
            yield Gc(LEADER)
        yield from moves.come_back(now)
        yield from rest(now)

    return story


def lone_node(setup: Setup) -> Move:
    """The only node keeps leaving, so that a replacement is waiting whenever it returns."""
    setup.cluster(clients=1, heartbeat=3, grace=2)
    app = group(Disconnect={"LostAfter": 600}, ReschedulePolicy=reschedules(5))
    label, plain = setup.add(job("web", "service", app)), setup.add(job("web", "service"))

    def story(now: Situation) -> Steps:
        yield Submit(label)
        for for_an_instant in (False, False, True):
            yield from moves.cut(now)
            yield from moves.until_missed(now, FIRST_CLIENT)
            yield from after(now, 10)
            yield Heal(FIRST_CLIENT)
            yield Wait(
                Query("nodes", {"node": (FIRST_CLIENT,), "status": ("initializing", "ready")})
            )
            if for_an_instant:  # It is gone again before it has reported.
                yield from moves.cut(now)
            yield from after(now, 30)
        yield Heal(FIRST_CLIENT)
        yield from after(now, 30)
        yield Submit(plain)
        # A report is held up until the node is down, and the next time until it is forgotten.
        for meanwhile in ((), (Gc(LEADER),)):
            yield from after(now, 30)
            yield Partition(FIRST_CLIENT, "stall")
            yield from moves.kill(now)
            yield from moves.until_missed(now, FIRST_CLIENT)
            yield from (Sleep(1.0), *meanwhile, Heal(FIRST_CLIENT))
        # It comes back to a server that has nothing at all for it.
        yield from after(now, 40)
        yield from moves.cut(now)
        yield from moves.until_missed(now, FIRST_CLIENT)
        yield from (StopJob(plain, purge=True), Sleep(1.0), Gc(LEADER), Heal(FIRST_CLIENT))

    return story


def fence(setup: Setup) -> Move:
    """`stop_on_client_after`, on tasks that are slow to end."""
    # With rare heartbeats, the agent gives up on the server before the server misses it.
    heartbeat, grace = setup.pick("heartbeat", (4, 2), (4, 2), (60, 60))
    setup.cluster(clients=1, heartbeat=heartbeat, grace=grace)
    kind = setup.pick("type", "service", "service", "batch")
    lasts = AN_HOUR if kind == "batch" else None
    slow = task("app", lasts, stubborn=True, KillTimeout=30, ShutdownDelay=25)
    tasks = task("peer", lasts), slow, hooked("poststop", task("tidy"))
    spellings: list[Block] = [
        {"Disconnect": {"StopOnClientAfter": 30}},
        {"StopAfterClientDisconnect": 30},
    ]
    web = setup.add(job("web", kind, group("app", *tasks, **setup.pick("spelling", *spellings))))
    # This one gets its limit by an update in place.
    main = task("app", lasts, stubborn=True)
    unfenced = setup.add(job("side", kind, group("app", main)))
    limit = {"StopOnClientAfter": max(60, 2 * heartbeat)}  # The shortest one must set the pace.
    fenced = job("side", kind, group("app", main, Disconnect=limit))
    side, update = setup.add(fenced), setup.add(released(fenced, 1))
    # It exits 0 when it is stopped, and its work is not done for all that.
    obliging = group("app", task("app", AN_HOUR), Disconnect={"StopOnClientAfter": 30})
    report = setup.add(job("report", "batch", obliging))
    restart_agent = moves.doing(RestartAgent(FIRST_CLIENT))
    troubles: list[Move] = [
        *(moves.evaluate, moves.collect, restart_server, restart_agent),
        moves.doing(
            KillAgent(FIRST_CLIENT), CorruptState(FIRST_CLIENT, "delete"), StartAgent(FIRST_CLIENT)
        ),
        moves.doing(StopJob(side), *start(side)),
        moves.doing(*start(update)),
        moves.doing(Submit(web, count=0, wait=False)),
    ]

    def story(now: Situation) -> Steps:
        yield from (Submit(label) for label in (web, unfenced, report))
        yield from operations.add_client(now)
        if heartbeat > 30:
            yield from after(now, 35)
        yield from setup.pick("while in touch", nothing, restart_agent)(now)
        yield Submit(side)
        yield from after(now, 40)
        yield from moves.cut(now)
        yield from after(now, 14)
        for trouble in setup.pick_several("mishaps", 2, troubles):
            yield from trouble(now)
        yield from after(now, setup.pick("length", 60, 100, 100))
        yield from moves.come_back(now)
        yield from rest(now)

    return story
