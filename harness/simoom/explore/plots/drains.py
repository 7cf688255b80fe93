"""Drains: their pace over one node or two, and what their deadline cuts short."""

from functools import partial

from simoom.explore import operations
from simoom.explore.plots import moves
from simoom.explore.plots.jobs import QUICK_DEPLOYMENT, Block, group, job, task
from simoom.explore.plots.moves import after, in_turn, nothing, rest, restart_server, start
from simoom.explore.plots.setup import Setup
from simoom.explore.situation import Move, Situation, Steps
from simoom.scenario.steps import Cordon, Drain, StopJob, Submit, Uncordon


def paced_drain(setup: Setup) -> Move:
    drained = setup.pick("nodes", ["client-1"], ["client-1", "client-2"])
    setup.cluster(clients=len(drained))
    parallel = setup.pick("max_parallel", 1, 1, 2)
    migrate: Block = {"Migrate": {"MaxParallel": parallel, "MinHealthyTime": 25}}
    of_job, of_group = setup.pick("level", ({}, migrate), ({}, migrate), (migrate, {}))
    # The health of another group, or of an alloc that has gone, is no reason to move more.
    scaled = setup.pick("scaled", True, False)
    app = task("app", ShutdownDelay=setup.pick("shutdown_delay", 0, 8))
    groups = [group("app", app, Count=4 + scaled, **of_group), group("side")][: 1 if scaled else 2]
    deploys = setup.pick("deployment", {}, {"Update": QUICK_DEPLOYMENT})
    web = setup.add(job("web", "service", *groups, **deploys, **of_job))
    monitor = setup.add(job("monitor", "system"))
    late = setup.add(job("logs", "system"))  # It comes while the nodes are closed to it.
    ignore_system = setup.pick("ignore_system", False, False, True)
    deadline = setup.pick("deadline", 3600.0, 0.0)

    troubles = (nothing, nothing, restart_server, moves.server_crash, moves.restart_agent)
    changes_of_plan: list[Move] = [
        nothing,
        moves.doing(Cordon(drained[0]), Drain(drained[0], setup.reach.paced(20))),
        *[in_turn(moves.doing(Submit(late)), moves.doing(*map(Uncordon, drained)))] * 2,
        moves.doing(Drain(drained[0], force=True)),
        moves.doing(StopJob(web, purge=True)),
        partial(moves.kill, which=lambda alloc: alloc.job == web and alloc.node not in drained),
    ]

    def story(now: Situation) -> Steps:
        yield from start(monitor, web)
        yield from after(now, 30)
        if scaled:
            yield Submit(web, count=4, wait=False)
            yield from after(now, 30)
        yield from operations.add_client(now)
        for node in drained:
            yield Drain(node, deadline, ignore_system=ignore_system)
        yield from after(now, 12)
        yield from setup.pick("mishap", *troubles)(now)
        yield from after(now, 20)
        yield from setup.pick("change of plan", *changes_of_plan)(now)
        yield from rest(now)
        yield from moves.evaluate(now)  # A drained node stays closed, to system jobs too.
        yield from rest(now)
        yield Uncordon(drained[0])
        yield from rest(now)

    return story


def drain_deadline(setup: Setup) -> Move:
    deadline, force = setup.pick("deadline", (60, False), (60, False), (60, True), (0, False))
    slow = {"MinHealthyTime": 120}  # Nothing but the deadline moves the rest in time.
    web = job("web", "service", group(Count=3, Migrate=slow), Update=QUICK_DEPLOYMENT)
    lasting = task("long", 150)
    report = job("report", "batch", group("short", task("short", 30)), group("long", lasting))
    cleanup = job("cleanup", "sysbatch", group("app", lasting))
    work = setup.pick("work", [web, report], [report], [web, report, cleanup])
    monitor, *labels = map(setup.add, [job("monitor", "system"), *work])
    ignore_system = setup.pick("ignore_system", False, False, True)

    def story(now: Situation) -> Steps:
        yield from (Submit(label) for label in (monitor, *labels))
        if setup.pick("room", True, True, False):
            yield from operations.add_client(now)
        if force:
            yield Drain("client-1", force=True, ignore_system=ignore_system)
        else:
            yield Drain("client-1", now.reach.paced(deadline), ignore_system=ignore_system)
            yield from after(now, 35)
        yield from setup.pick("mishap", nothing, restart_server, moves.server_outage)(now)
        yield from after(now, 130)
        yield from rest(now)
        yield Uncordon("client-1")  # What the deadline cut short is not run again.
        yield from setup.pick("then", moves.evaluate, moves.collect)(now)
        yield from rest(now)

    return story
