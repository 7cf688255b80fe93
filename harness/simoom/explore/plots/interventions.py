"""An operator steps in: restarts tasks, steers a rollout, or returns to a snapshot."""

from functools import partial

from simoom.explore import interventions, operations
from simoom.explore.plots import moves
from simoom.explore.plots.jobs import (
    AN_HOUR,
    NEVER_UP,
    NO_RESCHEDULES,
    NO_RESTARTS,
    group,
    hooked,
    job,
    released,
    reschedules,
    task,
)
from simoom.explore.plots.moves import after, doing, in_turn, nothing, pause, rest, start
from simoom.explore.plots.rollouts import PACE
from simoom.explore.plots.setup import Setup
from simoom.explore.plots.system_rollouts import ONE_BY_ONE, has_deployments, system_job
from simoom.explore.situation import Move, Situation, Steps
from simoom.history.records import AllocChanged
from simoom.scenario.steps import Cordon, Drain, RestoreSnapshot, SaveSnapshot, Scale, StopJob


def _is_of(name: str, alloc: AllocChanged) -> bool:
    return alloc.job == name


def requested_restarts(setup: Setup) -> Move:
    """Each task has one attempt or none, which a restart that was asked for must not use."""
    hooks = (
        hooked("prestart", task("setup", 2)),
        hooked("prestart", task("proxy"), sidecar=True),
        hooked("poststop", task("tidy", 2)),
    )
    troupes = {
        "plain": ("service", [task("app"), task("peer")]),
        "hooked": ("service", [task("app"), *hooks]),
        "led": ("service", [task("app", Leader=True), task("peer")]),
        "slow": ("service", [task("app", stubborn=True, KillTimeout=10)]),
        "report": ("batch", [task("app", AN_HOUR)]),
    }
    policy = setup.pick("policy", NO_RESTARTS, {"Attempts": 1, "Delay": 40})
    policies = {"RestartPolicy": policy, "ReschedulePolicy": NO_RESCHEDULES}
    labels = [
        setup.add(job(name, kind, group("app", *tasks, **policies)))
        for name, (kind, tasks) in troupes.items()
    ]
    tasks = setup.pick_several("tasks", len(labels), ("", "app", "peer"))

    def story(now: Situation) -> Steps:
        yield from start(*labels)
        yield from after(now, 10)
        for label, name in zip(labels, tasks, strict=True):
            yield from interventions.restart_alloc(now, partial(_is_of, label), name)
        yield from after(now, setup.pick("pause", 3, 40))
        yield from setup.pick("mishap", nothing, moves.restart_agent, nothing)(now)
        yield from after(now, 30)
        yield from moves.kill(now, most=len(labels))
        yield from rest(now)

    return story


def steered_rollout(setup: Setup) -> Move:
    """One rollout would succeed and the other fail, and both are paused past their deadlines."""
    update = PACE | {"AutoRevert": setup.pick("auto_revert", True, False)}
    canary = setup.pick("canary", {}, {"Canary": 1, "AutoPromote": True}, {})
    web = job("web", "service", group(Count=3), Update=update | canary)
    never_up = group("app", *NEVER_UP)
    old = setup.add(web), setup.add(job("shop", "service", Update=update))
    new = setup.add(released(web, 1)), setup.add(job("shop", "service", never_up, Update=update))
    if has_deployments(setup) and setup.pick("system job", True, False):
        setup.cluster(clients=3)
        logs = system_job("logs", ONE_BY_ONE)
        old, new = (*old[1:], setup.add(logs)), (*new[1:], setup.add(released(logs, 1)))
    hold = in_turn(interventions.pause_deployments, pause(45))
    trouble = setup.pick("mishap", nothing, moves.restart_server, moves.evaluate)
    resume, fail = interventions.resume_deployments, interventions.fail_deployments
    steering = setup.pick(
        "steering",
        in_turn(hold, trouble, pause(45), resume),
        in_turn(hold, trouble, pause(45), resume),
        in_turn(hold, trouble, fail),
        in_turn(fail, trouble),
        in_turn(hold, partial(interventions.revert, back=1), trouble),
    )

    def story(now: Situation) -> Steps:
        yield from start(*old)
        yield from after(now, 30)
        yield from start(*new)
        yield from after(now, setup.pick("moment", 10, 35))
        yield from steering(now)
        yield from after(now, 130)
        for move in setup.pick_several("then", 2, (interventions.scale, interventions.revert)):
            yield from move(now)
            yield from rest(now)

    return story


def snapshots(setup: Setup) -> Move:
    """The snapshot holds a timer, and much happens that it does not hold."""
    setup.cluster(clients=2, heartbeat=10, grace=10)
    web = job("web", "service", group(Count=2))
    frail = group(RestartPolicy=NO_RESTARTS, ReschedulePolicy=reschedules(120))
    report = job("report", "batch", group("app", task("app", AN_HOUR)))
    others = job("frail", "service", frail), job("logs", "system"), report
    kept = [setup.add(each) for each in (web, *others)]
    update, late = setup.add(released(web, 1)), setup.add(job("late", "service"))
    changes: list[Move] = [
        doing(*start(update)),
        doing(Scale("web", count=4)),
        doing(StopJob("web"), StopJob("report")),
        doing(StopJob("logs", purge=True)),
        doing(Cordon(moves.FIRST_CLIENT)),
        doing(Drain(moves.FIRST_CLIENT, force=True)),
        operations.add_client,
        moves.lose_node,
        moves.lose_node,
        in_turn(moves.stop_alloc, pause(10), moves.collect),
    ]

    def story(now: Situation) -> Steps:
        yield from start(*kept)
        yield from after(now, 10)
        yield from moves.kill(now, partial(_is_of, "frail"))
        yield from after(now, 3)
        yield SaveSnapshot()
        yield from start(late)
        for change in dict.fromkeys(setup.pick_several("changes", 2, changes)):
            yield from change(now)
            yield from after(now, 15)
        yield RestoreSnapshot()
        yield from setup.pick("mishap", nothing, moves.restart_server, nothing)(now)
        yield from after(now, 130)
        yield from rest(now)

    return story
