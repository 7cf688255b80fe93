"""Deployments: their pace and their canaries, for service jobs."""

from functools import partial

from simoom.explore import operations
from simoom.explore.plots import moves
from simoom.explore.plots.jobs import (
    NO_RESTARTS,
    QUICK_RESTARTS,
    Block,
    group,
    hooked,
    job,
    released,
    reschedules,
    rule,
    task,
)
from simoom.explore.plots.moves import after, nothing, rest, restart_server, start
from simoom.explore.plots.setup import Setup
from simoom.explore.situation import Move, Situation, Steps
from simoom.scenario.steps import StopJob, Submit

# A whole rollout outlasts both deadlines, which each healthy alloc must therefore put off.
PACE: Block = {"MinHealthyTime": 25, "HealthyDeadline": 55, "ProgressDeadline": 70}


def rolling_update(setup: Setup) -> Move:
    setup.cluster(clients=setup.pick("clients", 1, 2))
    parallel = setup.pick("max_parallel", 1, 2)
    count = 2 * parallel + 1
    update = {"Update": PACE | {"MaxParallel": parallel}}
    hasty = {"Update": {"MaxParallel": count, "MinHealthyTime": 1}}
    of_job, of_group = setup.pick("level", ({}, update), (update, {}), (hasty, update))
    # Health is counted from the start of the last task.
    helpers = [hooked("prestart", task("setup", 20))] * setup.pick("slow start", 0, 0, 1)
    app = group("app", task("app"), *helpers, Count=count, RestartPolicy=QUICK_RESTARTS)
    web = job("web", "service", app | of_group, **of_job)
    first, second, third = (setup.add(released(web, number)) for number in (1, 2, 3))
    in_place = setup.add(released(web, 2) | {"Constraints": [rule("is_set")]})
    troubles: list[Move] = [
        restart_server,
        moves.restart_agent,
        moves.evaluate,
        moves.doing(*start(third)),
        moves.server_crash,
        moves.doing(Submit(second, count=count + 1, wait=False)),
        partial(moves.kill, which=lambda alloc: alloc.healthy is None),
        moves.collect,
        moves.doing(*start(in_place)),
        moves.doing(StopJob(first)),
        moves.doing(StopJob(first, purge=True)),
        moves.stop_alloc,
    ]

    def story(now: Situation) -> Steps:
        yield Submit(first)
        yield from start(second)
        for seconds, trouble in zip(
            (15, 20, 20), setup.pick_several("mishaps", 3, troubles), strict=True
        ):
            yield from after(now, seconds)
            yield from trouble(now)
        yield from rest(now)

    return story


def canaries(setup: Setup) -> Move:
    setup.cluster(clients=setup.pick("clients", 1, 2))
    # For each group, whether it promotes by itself. None has no canaries.
    automatic = setup.pick(
        "promotion", (False,), (True,), (True, True), (True, False), (False, None)
    )
    wanted = setup.pick("canaries", 1, 2)
    groups = []
    for name, promotes in zip(("app", "side"), automatic, strict=False):
        update = PACE | {"MinHealthyTime": 25 if name == "app" else 50}
        if promotes is not None:
            update |= {"Canary": wanted if name == "app" else 1, "AutoPromote": promotes}
        policies = {"RestartPolicy": NO_RESTARTS, "ReschedulePolicy": reschedules(5)}
        count = 4 - len(automatic) if name == "app" else 1
        groups.append(group(name, Count=count, Update=update, **policies))
    web = job("web", "service", *groups)
    first, second, third = (setup.add(released(web, number)) for number in (1, 2, 3))
    troubles: list[Move] = [
        restart_server,
        restart_server,
        moves.collect,
        partial(moves.kill, which=lambda alloc: alloc.version == 0),
        partial(moves.kill, which=lambda alloc: alloc.canary),
        partial(moves.stop_alloc, which=lambda alloc: alloc.version == 0),
        partial(moves.stop_alloc, which=lambda alloc: alloc.canary),
        *[moves.doing(*start(third))] * 2,
        moves.doing(Submit(second, count=4, wait=False)),
        moves.doing(*start(first)),
        moves.doing(StopJob(first, purge=True), *start(first)),
        moves.restart_agent,
    ]
    early, late = setup.pick_several("mishaps", 2, troubles)

    def story(now: Situation) -> Steps:
        yield Submit(first)
        yield from start(second)
        yield from after(now, 10)
        yield from early(now)
        yield from after(now, 25)
        if automatic == (True, True):  # One that had been healthy dies before the other is.
            yield from moves.kill(now, lambda alloc: alloc.canary and alloc.healthy is True)
        yield from after(now, 75)  # Healthy canaries wait for longer than the progress deadline.
        if False in automatic:
            yield from late(now)
            yield from rest(now)
            yield from operations.promote(now)
            yield from setup.pick("once promoted", nothing, restart_server)(now)
        yield from rest(now)

    return story
