"""Nodes that fall silent: for how long, and under which policy."""

from simoom.explore import operations
from simoom.explore.plots import beats
from simoom.explore.plots.beats import HOME, after, nothing, rest, restart_server, start
from simoom.explore.plots.cast import Cast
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
from simoom.explore.situation import Move, Situation, Steps
from simoom.scenario.steps import LEADER, Gc, Query, Sleep, StopJob, Submit, Wait
from simoom_faults.agent import KillAgent, Pause, RestartAgent, Resume, StartAgent
from simoom_faults.disk import CorruptState
from simoom_faults.network import Heal, Partition
from simoom_faults.power import PowerOff

_LOST_AFTER = 100

# A type of job, and its group's policies.
_ABSENTEES: tuple[tuple[str, Block], ...] = (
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


def absence(cast: Cast) -> Move:
    cast.cluster(clients=1, heartbeat=6, grace=25)
    jobs = []
    for number, (kind, policies) in enumerate(cast.hand("jobs", 5, _ABSENTEES), 1):
        main = task("app", AN_HOUR if kind == "batch" else None)
        jobs.append(job(f"{kind}{number}", kind, group("app", main, **policies)))
    labels = [cast.add(each) for each in jobs]
    held: Block = {"Disconnect": {"Replace": False}, "RestartPolicy": {"Attempts": 1, "Delay": 10}}
    labels.append(cast.add(job("held", "service", group(**held))))
    # The operator changes one job before the node is missed, and another after.
    writes = []
    for index, write in enumerate(cast.hand("writes", 2, range(5))):
        label, block = labels[index], jobs[index]
        writes.append(
            (
                StopJob(label),
                StopJob(label, purge=True),
                Submit(label, count=0, wait=False),
                Submit(cast.add(released(block, 1)), wait=False),
                Submit(cast.add(block | {"Constraints": [rule("is_set")]}), wait=False),
            )[write]
        )
    away = cast.pick("length", _LOST_AFTER - 20, _LOST_AFTER + 80, _LOST_AFTER + 80)
    early, late = cast.pick(
        "mishaps",
        (nothing, nothing),
        (nothing, restart_server),
        *[(restart_server, nothing)] * 2,  # It has to miss a node that it has never heard from.
        (nothing, beats.collect),
        (nothing, beats.server_outage),
    )

    def glitch(now: Situation) -> Steps:
        """Too short for a node to be missed, or the server's own fault."""
        grace = now.shape.heartbeat_grace
        if cast.pick("glitch", True, False) or now.view.leader is None:
            yield from (Partition(HOME), Sleep(round(0.8 * grace, 1)), Heal(HOME))
        else:
            leader = yield from now.refer_to(now.view.leader)
            yield from (Pause(leader), Sleep(2 * grace), Resume(leader))

    def story(now: Situation) -> Steps:
        yield from (Submit(label) for label in labels)
        if cast.pick("refuge", True, True, False):  # Or its work waits for this very node.
            yield from operations.add_client(now)
        yield from glitch(now)
        yield from after(now, 18)
        yield from beats.kill(now, lambda alloc: alloc.job == "held")  # It leaves as `pending`.
        yield from after(now, 2)
        yield from beats.cut(now) if cast.pick("way", True, True, False) else [PowerOff(HOME)]
        yield writes[0]
        yield from early(now)
        yield from beats.until_missed(now, HOME)
        yield from after(now, 10)
        yield writes[1]
        yield from late(now)
        yield from after(now, away - 10)
        if late is restart_server and not now.reach.real_time:
            yield from after(now, now.shape.failover_heartbeat)
        if away > _LOST_AFTER and cast.pick("forgotten", True, False):
            yield Gc(LEADER)
        yield from beats.come_back(now)
        yield from rest(now)

    return story


def lone_node(cast: Cast) -> Move:
    """The only node keeps leaving, so that a replacement is waiting whenever it returns."""
    cast.cluster(clients=1, heartbeat=3, grace=2)
    app = group(Disconnect={"LostAfter": 600}, ReschedulePolicy=reschedules(5))
    label, plain = cast.add(job("web", "service", app)), cast.add(job("web", "service"))

    def story(now: Situation) -> Steps:
        yield Submit(label)
        for for_an_instant in (False, False, True):
            yield from beats.cut(now)
            yield from beats.until_missed(now, HOME)
            yield from after(now, 10)
            yield Heal(HOME)
            yield Wait(Query("nodes", {"node": (HOME,), "status": ("initializing", "ready")}))
            if for_an_instant:  # It is gone again before it has reported.
                yield from beats.cut(now)
            yield from after(now, 30)
        yield Heal(HOME)
        yield from after(now, 30)
        yield Submit(plain)
        # A report is held up until the node is down, and the next time until it is forgotten.
        for meanwhile in ((), (Gc(LEADER),)):
            yield from after(now, 30)
            yield Partition(HOME, "stall")
            yield from beats.kill(now)
            yield from beats.until_missed(now, HOME)
            yield from (Sleep(1.0), *meanwhile, Heal(HOME))
        # It comes back to a server that has nothing at all for it.
        yield from after(now, 40)
        yield from beats.cut(now)
        yield from beats.until_missed(now, HOME)
        yield from (StopJob(plain, purge=True), Sleep(1.0), Gc(LEADER), Heal(HOME))

    return story


def fence(cast: Cast) -> Move:
    """`stop_on_client_after`, on tasks that are slow to end."""
    # With rare heartbeats, the agent gives up on the server before the server misses it.
    heartbeat, grace = cast.pick("heartbeat", (4, 2), (4, 2), (60, 60))
    cast.cluster(clients=1, heartbeat=heartbeat, grace=grace)
    kind = cast.pick("type", "service", "service", "batch")
    lasts = AN_HOUR if kind == "batch" else None
    slow = task("app", lasts, stubborn=True, KillTimeout=30, ShutdownDelay=25)
    tasks = task("peer", lasts), slow, hooked("poststop", task("tidy"))
    spellings: list[Block] = [
        {"Disconnect": {"StopOnClientAfter": 30}},
        {"StopAfterClientDisconnect": 30},
    ]
    web = cast.add(job("web", kind, group("app", *tasks, **cast.pick("spelling", *spellings))))
    # This one gets its limit by an update in place.
    main = task("app", lasts, stubborn=True)
    unfenced = cast.add(job("side", kind, group("app", main)))
    limit = {"StopOnClientAfter": max(60, 2 * heartbeat)}  # The shortest one must set the pace.
    fenced = job("side", kind, group("app", main, Disconnect=limit))
    side, update = cast.add(fenced), cast.add(released(fenced, 1))
    # It exits 0 when it is stopped, and its work is not done for all that.
    obliging = group("app", task("app", AN_HOUR), Disconnect={"StopOnClientAfter": 30})
    report = cast.add(job("report", "batch", obliging))
    restart_agent = beats.doing(RestartAgent(HOME))
    mishaps: list[Move] = [
        *(beats.evaluate, beats.collect, restart_server, restart_agent),
        beats.doing(KillAgent(HOME), CorruptState(HOME, "delete"), StartAgent(HOME)),
        beats.doing(StopJob(side), *start(side)),
        beats.doing(*start(update)),
        beats.doing(Submit(web, count=0, wait=False)),
    ]

    def story(now: Situation) -> Steps:
        yield from (Submit(label) for label in (web, unfenced, report))
        yield from operations.add_client(now)
        if heartbeat > 30:
            yield from after(now, 35)
        yield from cast.pick("while in touch", nothing, restart_agent)(now)
        yield Submit(side)
        yield from after(now, 40)
        yield from beats.cut(now)
        yield from after(now, 14)
        for mishap in cast.hand("mishaps", 2, mishaps):
            yield from mishap(now)
        yield from after(now, cast.pick("length", 60, 100, 100))
        yield from beats.come_back(now)
        yield from rest(now)

    return story
