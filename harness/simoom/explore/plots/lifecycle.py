"""The tasks of one alloc: the order in which they start, and how they are stopped."""

import math
from collections.abc import Callable
from copy import deepcopy

from simoom.explore import operations
from simoom.explore.plots import moves
from simoom.explore.plots.jobs import (
    NO_RESCHEDULES,
    NO_RESTARTS,
    Block,
    group,
    hooked,
    job,
    released,
    task,
    tasks_of,
)
from simoom.explore.plots.moves import after, nothing, rest, restart_agent, start
from simoom.explore.plots.setup import Setup
from simoom.explore.situation import Move, Situation, Steps
from simoom.scenario.steps import Drain, StopJob, Submit
from simoom_faults.agent import KillAgent, StartAgent

_ONE_RESTART = {"Attempts": 1, "Delay": 5}
_SETUP = hooked("prestart", task("setup", 25))
_PROXY = hooked("prestart", task("proxy"), sidecar=True)
_WATCH = hooked("poststart", task("watch"), sidecar=True)
_TIDY = hooked("poststop", task("tidy", 20))

# Each takes the main task, which in a batch job ends by itself.
_TASK_SETS: tuple[Callable[[Block], list[Block]], ...] = (
    lambda main: [main, _SETUP, _PROXY, hooked("poststart", task("announce", 5)), _TIDY],
    lambda main: [main, hooked("prestart", task("check", 2)), _SETUP, _WATCH],
    lambda main: [main, hooked("prestart", task("setup", 20, 1)), _PROXY, _TIDY],
    lambda main: [main, task("peer", 30, 1), _TIDY],
    lambda main: [main, hooked("poststart", task("announce", 20, 1))],
    lambda main: [main, hooked("prestart", task("proxy", 20), sidecar=True)],
    lambda main: [main | {"Leader": True}, task("peer", math.inf), _WATCH],
    lambda main: [main, task("peer", 10), hooked("poststop", task("tidy", 5, 1))],
    lambda main: [main, task("peer", fails_to_start=True), _PROXY, _TIDY],
)

_STUBBORN = task("app", stubborn=True, KillTimeout=25)
# A group's tasks, and its `shutdown_delay`.
_STOPPERS: tuple[tuple[list[Block], int], ...] = (
    ([task("app"), _TIDY], 25),
    ([task("app", ShutdownDelay=25), task("peer")], 0),
    ([task("app", stubborn=True, ShutdownDelay=20, KillTimeout=20)], 20),
    ([_STUBBORN, _PROXY, _TIDY], 0),
    ([_STUBBORN | {"Leader": True}, task("peer")], 0),
    ([task("app", stubborn=True, KillTimeout=90)], 0),  # Agents cap it.
    ([task("app", stubborn=True), task("peer", KillTimeout=30)], 0),
    ([task("app", stops_after=12, KillTimeout=25), _PROXY, _TIDY], 0),
)


def _numbered_group(number: int, tasks: list[Block], **settings: object) -> Block:
    """Scripts go by a task's name, so no two groups share one."""
    named = (each | {"Name": f"{each['Name']}{number}"} for each in tasks)
    return group(f"group{number}", *named, **settings)


def _agent_outage(now: Situation) -> Steps:
    """It is down when a timer runs out."""
    yield KillAgent(moves.FIRST_CLIENT)
    yield from after(now, 20)
    yield StartAgent(moves.FIRST_CLIENT)


def task_order(setup: Setup) -> Move:
    kind = setup.pick("type", "service", "batch")
    main = task("app", 60 if kind == "batch" else None)
    groups = [
        _numbered_group(
            number, task_set(main), RestartPolicy=_ONE_RESTART, ReschedulePolicy=NO_RESCHEDULES
        )
        for number, task_set in enumerate(setup.pick_several("ensembles", 4, _TASK_SETS), 1)
    ]
    label = setup.add(job("web", kind, *groups))
    early, late = setup.pick_several("mishaps", 2, (nothing, nothing, restart_agent, restart_agent))

    def story(now: Situation) -> Steps:
        yield from start(label)
        yield from after(now, 10)
        yield from early(now)
        yield from after(now, 30)
        yield from setup.pick("midway", nothing, restart_agent, moves.reboot)(now)
        yield from after(now, 130)
        yield StopJob(label)
        yield from after(now, 8)
        yield from late(now)
        yield from after(now, 40)

    return story


def stopping(setup: Setup) -> Move:
    groups = [
        _numbered_group(number, tasks, RestartPolicy=NO_RESTARTS, ShutdownDelay=delay)
        for number, (tasks, delay) in enumerate(setup.pick_several("groups", 4, _STOPPERS), 1)
    ]
    web = job("web", "service", *groups)
    hasty = deepcopy(web)  # The timeouts that count may have come with an update in place.
    for each in tasks_of(hasty):
        each |= {"KillTimeout": 1, "ShutdownDelay": 0}
    releases = [setup.add(each) for each in setup.pick("releases", [web], [web], [hasty, web])]
    label, update = releases[-1], setup.add(released(web, 1))
    cause = setup.pick(
        "cause",
        StopJob(label),
        StopJob(label, purge=True),
        Submit(label, count=0, wait=False),
        Submit(update, wait=False),
        Drain("client-1", force=True),
    )
    # Allocs that still wait for their predecessors are stopped in turn, and never run.
    relents = cause == Submit(update, wait=False)
    troubles = (nothing, restart_agent, restart_agent, moves.collect, _agent_outage)

    def story(now: Situation) -> Steps:
        for release in releases:
            yield Submit(release)
        yield from after(now, 5)
        if isinstance(cause, Drain):
            yield from operations.add_client(now)
        yield cause
        yield from after(now, 8)
        yield from setup.pick("mishap", *troubles)(now)
        if relents:
            yield from start(label)
        yield from after(now, 60)
        yield from rest(now)

    return story
