"""Rollouts that have failed or await promotion, while allocs of the old version go missing."""

from functools import partial

from simoom.explore import faults, operations
from simoom.explore.plots import moves
from simoom.explore.plots.jobs import (
    NEVER_UP,
    NO_RESTARTS,
    Block,
    group,
    job,
    released,
    reschedules,
)
from simoom.explore.plots.moves import after, nothing, rest, restart_server, start
from simoom.explore.plots.rollouts import PACE
from simoom.explore.plots.setup import Setup
from simoom.explore.plots.system_rollouts import ONE_BY_ONE, has_deployments, system_job
from simoom.explore.situation import Move, Situation, Steps
from simoom.history.records import AllocChanged
from simoom.scenario.steps import Drain, Submit


def _is_of(job: str, version: int, alloc: AllocChanged) -> bool:
    return (alloc.job, alloc.version) == (job, version)


def _halt(now: Situation, setup: Setup, old: list[str], new: list[str]) -> Steps:
    yield from start(*old)
    yield from after(now, 30)
    yield from start(*new)
    yield from after(now, 90)
    yield from setup.pick("mishap", nothing, restart_server, moves.collect)(now)


def halted_rollout(setup: Setup) -> Move:
    setup.cluster(clients=2)

    def service(name: str, update: Block, *tasks: Block) -> Block:
        policies = {"RestartPolicy": NO_RESTARTS, "ReschedulePolicy": reschedules(5)}
        return job(name, "service", group("app", *tasks, Count=3, Update=PACE | update, **policies))

    failing, web = setup.pick("failing", {}, {"Canary": 1}), service("web", {"Canary": 1})
    old = [setup.add(service("shop", failing)), setup.add(web)]
    new = [setup.add(service("shop", failing, *NEVER_UP)), setup.add(released(web, 1))]

    def story(now: Situation) -> Steps:
        yield from _halt(now, setup, old, new)
        for loss in (moves.kill, moves.stop_alloc):
            for label in old:
                yield from loss(now, partial(_is_of, label, 0))
            yield from rest(now)
        yield from moves.lose_node(now)
        yield from rest(now)
        if reference := (yield from faults.running_client(now)):
            yield Drain(reference, now.reach.paced(30))
            yield from rest(now)
        yield Submit(new[1], count=4, wait=False)  # What is added has to wait for promotion.
        yield from rest(now)
        yield from operations.promote(now)

    return story


def halted_system_rollout(setup: Setup) -> Move:
    setup.cluster(clients=3)
    canary: Block = {"Canary": 30} if has_deployments(setup) else {}
    failing = ONE_BY_ONE | setup.pick("failing", {}, canary)
    logs = system_job("logs", ONE_BY_ONE | canary)
    old = [setup.add(system_job("monitor", failing)), setup.add(logs)]
    new = [setup.add(system_job("monitor", failing, *NEVER_UP)), setup.add(released(logs, 1))]
    losses = setup.pick_several("losses", 2, (moves.kill, moves.stop_alloc))

    def story(now: Situation) -> Steps:
        yield from _halt(now, setup, old, new)
        for label, loss in zip(old, losses, strict=True):
            yield from loss(now, partial(_is_of, label, 0))
        yield from after(now, 10)
        yield from moves.evaluate(now)  # Nothing else replaces a system alloc that has failed.
        yield from rest(now)
        yield from operations.add_client(now)
        yield from rest(now)
        yield from operations.promote(now)
        # With the unhealthy alloc gone, nothing but the failure holds the rollout back.
        for run in moves.running(now, partial(_is_of, old[0], 1))[:1]:
            yield Drain((yield from now.refer_to(run.node)), force=True)
        yield from rest(now)

    return story
