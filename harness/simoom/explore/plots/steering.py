"""An operator steps in: restarts tasks, steers a rollout, or returns to a snapshot."""

from functools import partial

from simoom.explore import interventions, operations
from simoom.explore.plots import beats
from simoom.explore.plots.beats import after, doing, in_turn, nothing, pause, rest, start
from simoom.explore.plots.cast import Cast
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
from simoom.explore.plots.rollouts import PACE
from simoom.explore.plots.system_rollouts import ONE_BY_ONE, has_deployments, system_job
from simoom.explore.situation import Move, Situation, Steps
from simoom.history.records import AllocChanged
from simoom.scenario.steps import Cordon, Drain, RestoreSnapshot, SaveSnapshot, Scale, StopJob


def _is_of(name: str, alloc: AllocChanged) -> bool:
    return alloc.job == name


def restarts_by_hand(cast: Cast) -> Move:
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
    policy = cast.pick("policy", NO_RESTARTS, {"Attempts": 1, "Delay": 40})
    policies = {"RestartPolicy": policy, "ReschedulePolicy": NO_RESCHEDULES}
    labels = [
        cast.add(job(name, kind, group("app", *tasks, **policies)))
        for name, (kind, tasks) in troupes.items()
    ]
    tasks = cast.hand("tasks", len(labels), ("", "app", "peer"))

    def story(now: Situation) -> Steps:
        yield from start(*labels)
        yield from after(now, 10)
        for label, name in zip(labels, tasks, strict=True):
            yield from interventions.restart_alloc(now, partial(_is_of, label), name)
        yield from after(now, cast.pick("pause", 3, 40))
        yield from cast.pick("mishap", nothing, beats.restart_agent, nothing)(now)
        yield from after(now, 30)
        yield from beats.kill(now, most=len(labels))
        yield from rest(now)

    return story


def steered_rollout(cast: Cast) -> Move:
    """One rollout would succeed and the other fail, and both are paused past their deadlines."""
    update = PACE | {"AutoRevert": cast.pick("auto_revert", True, False)}
    canary = cast.pick("canary", {}, {"Canary": 1, "AutoPromote": True}, {})
    web = job("web", "service", group(Count=3), Update=update | canary)
    never_up = group("app", *NEVER_UP)
    old = cast.add(web), cast.add(job("shop", "service", Update=update))
    new = cast.add(released(web, 1)), cast.add(job("shop", "service", never_up, Update=update))
    if has_deployments(cast) and cast.pick("system job", True, False):
        cast.cluster(clients=3)
        logs = system_job("logs", ONE_BY_ONE)
        old, new = (*old[1:], cast.add(logs)), (*new[1:], cast.add(released(logs, 1)))
    hold = in_turn(interventions.pause_deployments, pause(45))
    mishap = cast.pick("mishap", nothing, beats.restart_server, beats.evaluate)
    resume, fail = interventions.resume_deployments, interventions.fail_deployments
    steering = cast.pick(
        "steering",
        in_turn(hold, mishap, pause(45), resume),
        in_turn(hold, mishap, pause(45), resume),
        in_turn(hold, mishap, fail),
        in_turn(fail, mishap),
        in_turn(hold, partial(interventions.revert, back=1), mishap),
    )

    def story(now: Situation) -> Steps:
        yield from start(*old)
        yield from after(now, 30)
        yield from start(*new)
        yield from after(now, cast.pick("moment", 10, 35))
        yield from steering(now)
        yield from after(now, 130)
        for move in cast.hand("then", 2, (interventions.scale, interventions.revert)):
            yield from move(now)
            yield from rest(now)

    return story


def snapshots(cast: Cast) -> Move:
    """The snapshot holds a timer, and much happens that it does not hold."""
    cast.cluster(clients=2, heartbeat=10, grace=10)
    web = job("web", "service", group(Count=2))
    frail = group(RestartPolicy=NO_RESTARTS, ReschedulePolicy=reschedules(120))
    report = job("report", "batch", group("app", task("app", AN_HOUR)))
    others = job("frail", "service", frail), job("logs", "system"), report
    kept = [cast.add(each) for each in (web, *others)]
    update, late = cast.add(released(web, 1)), cast.add(job("late", "service"))
    changes: list[Move] = [
        doing(*start(update)),
        doing(Scale("web", count=4)),
        doing(StopJob("web"), StopJob("report")),
        doing(StopJob("logs", purge=True)),
        doing(Cordon(beats.HOME)),
        doing(Drain(beats.HOME, force=True)),
        operations.add_client,
        beats.lose_node,
        beats.lose_node,
        in_turn(beats.stop_alloc, pause(10), beats.collect),
    ]

    def story(now: Situation) -> Steps:
        yield from start(*kept)
        yield from after(now, 10)
        yield from beats.kill(now, partial(_is_of, "frail"))
        yield from after(now, 3)
        yield SaveSnapshot()
        yield from start(late)
        for change in dict.fromkeys(cast.hand("changes", 2, changes)):
            yield from change(now)
            yield from after(now, 15)
        yield RestoreSnapshot()
        yield from cast.pick("mishap", nothing, beats.restart_server, nothing)(now)
        yield from after(now, 130)
        yield from rest(now)

    return story
