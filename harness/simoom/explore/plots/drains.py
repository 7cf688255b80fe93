"""Drains: their pace over one node or two, and what their deadline cuts short."""

from functools import partial

from simoom.explore import operations
from simoom.explore.plots import beats
from simoom.explore.plots.beats import after, in_turn, nothing, rest, restart_server, start
from simoom.explore.plots.cast import Cast
from simoom.explore.plots.jobs import QUICK_DEPLOYMENT, Block, group, job, task
from simoom.explore.situation import Move, Situation, Steps
from simoom.scenario.steps import Cordon, Drain, StopJob, Submit, Uncordon


def paced_drain(cast: Cast) -> Move:
    drained = cast.pick("nodes", ["client-1"], ["client-1", "client-2"])
    cast.cluster(clients=len(drained))
    parallel = cast.pick("max_parallel", 1, 1, 2)
    migrate: Block = {"Migrate": {"MaxParallel": parallel, "MinHealthyTime": 25}}
    of_job, of_group = cast.pick("level", ({}, migrate), ({}, migrate), (migrate, {}))
    # The health of another group, or of an alloc that has gone, is no reason to move more.
    scaled = cast.pick("scaled", True, False)
    app = task("app", ShutdownDelay=cast.pick("shutdown_delay", 0, 8))
    groups = [group("app", app, Count=4 + scaled, **of_group), group("side")][: 1 if scaled else 2]
    deploys = cast.pick("deployment", {}, {"Update": QUICK_DEPLOYMENT})
    web = cast.add(job("web", "service", *groups, **deploys, **of_job))
    monitor = cast.add(job("monitor", "system"))
    late = cast.add(job("logs", "system"))  # It comes while the nodes are closed to it.
    ignore_system = cast.pick("ignore_system", False, False, True)
    deadline = cast.pick("deadline", 3600.0, 0.0)

    mishaps = (nothing, nothing, restart_server, beats.server_crash, beats.restart_agent)
    changes_of_plan: list[Move] = [
        nothing,
        beats.doing(Cordon(drained[0]), Drain(drained[0], cast.reach.paced(20))),
        *[in_turn(beats.doing(Submit(late)), beats.doing(*map(Uncordon, drained)))] * 2,
        beats.doing(Drain(drained[0], force=True)),
        beats.doing(StopJob(web, purge=True)),
        partial(beats.kill, which=lambda alloc: alloc.job == web and alloc.node not in drained),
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
        yield from cast.pick("mishap", *mishaps)(now)
        yield from after(now, 20)
        yield from cast.pick("change of plan", *changes_of_plan)(now)
        yield from rest(now)
        yield from beats.evaluate(now)  # A drained node stays closed, to system jobs too.
        yield from rest(now)
        yield Uncordon(drained[0])
        yield from rest(now)

    return story


def drain_deadline(cast: Cast) -> Move:
    deadline, force = cast.pick("deadline", (60, False), (60, False), (60, True), (0, False))
    slow = {"MinHealthyTime": 120}  # Nothing but the deadline moves the rest in time.
    web = job("web", "service", group(Count=3, Migrate=slow), Update=QUICK_DEPLOYMENT)
    lasting = task("long", 150)
    report = job("report", "batch", group("short", task("short", 30)), group("long", lasting))
    cleanup = job("cleanup", "sysbatch", group("app", lasting))
    work = cast.pick("work", [web, report], [report], [web, report, cleanup])
    monitor, *labels = map(cast.add, [job("monitor", "system"), *work])
    ignore_system = cast.pick("ignore_system", False, False, True)

    def story(now: Situation) -> Steps:
        yield from (Submit(label) for label in (monitor, *labels))
        if cast.pick("room", True, True, False):
            yield from operations.add_client(now)
        if force:
            yield Drain("client-1", force=True, ignore_system=ignore_system)
        else:
            yield Drain("client-1", now.reach.paced(deadline), ignore_system=ignore_system)
            yield from after(now, 35)
        yield from cast.pick("mishap", nothing, restart_server, beats.server_outage)(now)
        yield from after(now, 130)
        yield from rest(now)
        yield Uncordon("client-1")  # What the deadline cut short is not run again.
        yield from cast.pick("then", beats.evaluate, beats.collect)(now)
        yield from rest(now)

    return story
