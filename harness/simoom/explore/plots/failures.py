"""Tasks that keep failing, through every step of a restart or reschedule policy."""

from simoom.explore.plots import moves
from simoom.explore.plots.jobs import (
    NO_RESCHEDULES,
    NO_RESTARTS,
    QUICK_DEPLOYMENT,
    Block,
    group,
    job,
    reschedules,
    task,
)
from simoom.explore.plots.moves import after, nothing, rest, restart_server, start
from simoom.explore.plots.setup import Setup
from simoom.explore.situation import Move, Situation, Steps
from simoom.scenario.steps import Cordon, StopJob, Submit, Uncordon

# How long the task runs, its exit code, the group's policy and the task's own.
_RESTARTS: tuple[tuple[float, int, Block, Block], ...] = (
    (3, 1, {"Attempts": 2, "Delay": 30}, {}),
    (3, 1, {"Attempts": 1, "Delay": 5, "Interval": 90, "Mode": "delay"}, {}),
    (50, 1, {"Attempts": 1, "Delay": 5, "Interval": 30}, {}),  # Each failure has a fresh interval.
    (3, 1, {"Attempts": 3, "Delay": 2}, {"Attempts": 1, "Delay": 40}),
    (10, 0, {"Attempts": 1, "Delay": 25}, {}),  # Only batch work is done when it succeeds.
    (3, 2, {}, {}),
)

# How long the task runs, and the policy.
_RESCHEDULES: tuple[tuple[float, Block], ...] = (
    (2, reschedules(25, "exponential", MaxDelay=130)),
    (2, reschedules(25, "fibonacci", MaxDelay=100)),
    (2, reschedules(30, Attempts=3, Interval=3600, MaxDelay=300)),  # The third would show growth.
    (90, reschedules(25, Attempts=1, Interval=60)),  # Each failure has a fresh interval.
    (70, reschedules(25, "exponential", MaxDelay=55)),  # It outlives the cap, which resets.
    (45, reschedules(20, "fibonacci", MaxDelay=40)),
    (2, {}),
)


def restarts(setup: Setup) -> Move:
    labels = []
    kinds = setup.pick_several("types", 5, ("service", "service", "batch", "system"))
    for number, (runs_for, code, policy, own) in enumerate(
        setup.pick_several("policies", 5, _RESTARTS), 1
    ):
        kind, main = kinds.pop(), task("app", runs_for, code)
        app = group("app", main | ({"RestartPolicy": own} if own else {}))
        app |= {"RestartPolicy": policy} if policy else {}
        app |= {"ReschedulePolicy": NO_RESCHEDULES} if kind != "system" else {}
        labels.append(setup.add(job(f"{kind}{number}", kind, app)))
    # Only in a long delay does an error of a few percent outlast a grace.
    policies = {"RestartPolicy": {"Attempts": 1, "Delay": 400}, "ReschedulePolicy": NO_RESCHEDULES}
    patient = setup.add(
        job("patient", "service", group("app", task("app", 3, 1), Count=2, **policies))
    )
    # With its one attempt used, nothing left of that first end may count as a second.
    policies["RestartPolicy"] = {"Attempts": 1, "Delay": 2}
    spent = setup.add(job("spent", "service", group("app", **policies)))

    def story(now: Situation) -> Steps:
        yield from start(*labels, patient, spent)
        yield from after(now, 3)
        yield from moves.kill(now, lambda alloc: alloc.job == spent)
        yield from after(now, 9)
        yield from setup.pick("mishap", nothing, moves.restart_agent, *[moves.reboot] * 2)(now)
        yield from after(now, 190)
        yield from map(StopJob, labels)
        if not now.reach.real_time:
            yield from after(now, 330)

    return story


def reschedule_delays(setup: Setup) -> Move:
    setup.cluster(clients=setup.pick("clients", 1, 2))
    kind = setup.pick("type", "service", "batch")
    groups = [
        group(f"group{number}", task(f"app{number}", runs_for, 1), RestartPolicy=NO_RESTARTS)
        | ({"ReschedulePolicy": policy} if policy else {})
        for number, (runs_for, policy) in enumerate(
            setup.pick_several("policies", 3, _RESCHEDULES), 1
        )
    ]
    label = setup.add(job("web", kind, *groups))
    troubles = (nothing, restart_server, moves.collect, moves.evaluate)

    def story(now: Situation) -> Steps:
        yield from start(label)
        for trouble in setup.pick_several("mishaps", 2, troubles):
            yield from after(now, 105)
            yield from trouble(now)
        yield from after(now, 160)
        yield StopJob(label)

    return story


def killed_in_turn(setup: Setup) -> Move:
    """Two allocs fail too far apart to share an eval, and then again, once too often."""
    setup.cluster(clients=setup.pick("clients", 1, 2))
    policy = reschedules(45, Attempts=1, Interval=3600)
    app = group(Count=2, RestartPolicy=NO_RESTARTS)
    label = setup.add(job("web", "service", app, Update=QUICK_DEPLOYMENT, Reschedule=policy))
    closes = setup.pick("no room", True, False)

    def story(now: Situation) -> Steps:
        yield Submit(label)
        yield from map(Cordon, now.clients if closes else ())
        yield from moves.kill(now)
        yield from after(now, 20)
        yield from moves.kill(now)
        yield from after(now, 5)
        yield from setup.pick("mishap", restart_server, restart_server, moves.server_outage)(now)
        yield from rest(now)
        yield from map(Uncordon, now.clients if closes else ())
        yield from after(now, 5)
        yield from moves.kill(now)
        yield from after(now, 5)
        yield from moves.collect(now)
        yield from after(now, 70)

    return story
