"""Rollouts that have failed or await promotion, while allocs of the old version go missing."""

from functools import partial

from simoom.explore import faults, operations
from simoom.explore.plots import beats
from simoom.explore.plots.beats import after, nothing, rest, restart_server, start
from simoom.explore.plots.cast import Cast
from simoom.explore.plots.jobs import (
    NEVER_UP,
    NO_RESTARTS,
    Block,
    group,
    job,
    released,
    reschedules,
)
from simoom.explore.plots.rollouts import PACE
from simoom.explore.plots.system_rollouts import ONE_BY_ONE, has_deployments, system_job
from simoom.explore.situation import Move, Situation, Steps
from simoom.history.records import AllocChanged
from simoom.scenario.steps import Drain, Submit


def _is_of(job: str, version: int, alloc: AllocChanged) -> bool:
    return (alloc.job, alloc.version) == (job, version)


def _halt(now: Situation, cast: Cast, old: list[str], new: list[str]) -> Steps:
    yield from start(*old)
    yield from after(now, 30)
    yield from start(*new)
    yield from after(now, 90)
    yield from cast.pick("mishap", nothing, restart_server, beats.collect)(now)


def halted_rollout(cast: Cast) -> Move:
    cast.cluster(clients=2)

    def service(name: str, update: Block, *tasks: Block) -> Block:
        policies = {"RestartPolicy": NO_RESTARTS, "ReschedulePolicy": reschedules(5)}
        return job(name, "service", group("app", *tasks, Count=3, Update=PACE | update, **policies))

    failing, web = cast.pick("failing", {}, {"Canary": 1}), service("web", {"Canary": 1})
    old = [cast.add(service("shop", failing)), cast.add(web)]
    new = [cast.add(service("shop", failing, *NEVER_UP)), cast.add(released(web, 1))]

    def story(now: Situation) -> Steps:
        yield from _halt(now, cast, old, new)
        for loss in (beats.kill, beats.stop_alloc):
            for label in old:
                yield from loss(now, partial(_is_of, label, 0))
            yield from rest(now)
        yield from beats.lose_node(now)
        yield from rest(now)
        if reference := (yield from faults.running_client(now)):
            yield Drain(reference, now.reach.paced(30))
            yield from rest(now)
        yield Submit(new[1], count=4, wait=False)  # What is added has to wait for promotion.
        yield from rest(now)
        yield from operations.promote(now)

    return story


def halted_system_rollout(cast: Cast) -> Move:
    cast.cluster(clients=3)
    canary: Block = {"Canary": 30} if has_deployments(cast) else {}
    failing = ONE_BY_ONE | cast.pick("failing", {}, canary)
    logs = system_job("logs", ONE_BY_ONE | canary)
    old = [cast.add(system_job("monitor", failing)), cast.add(logs)]
    new = [cast.add(system_job("monitor", failing, *NEVER_UP)), cast.add(released(logs, 1))]
    losses = cast.hand("losses", 2, (beats.kill, beats.stop_alloc))

    def story(now: Situation) -> Steps:
        yield from _halt(now, cast, old, new)
        for label, loss in zip(old, losses, strict=True):
            yield from loss(now, partial(_is_of, label, 0))
        yield from after(now, 10)
        yield from beats.evaluate(now)  # Nothing else replaces a system alloc that has failed.
        yield from rest(now)
        yield from operations.add_client(now)
        yield from rest(now)
        yield from operations.promote(now)
        # With the unhealthy alloc gone, nothing but the failure holds the rollout back.
        for run in beats.running(now, partial(_is_of, old[0], 1))[:1]:
            yield Drain((yield from now.refer_to(run.node)), force=True)
        yield from rest(now)

    return story
