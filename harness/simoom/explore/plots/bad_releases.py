"""Releases that never get healthy, and what their deployments do about that."""

from typing import NamedTuple

from simoom.explore.choices import T
from simoom.explore.plots import moves
from simoom.explore.plots.jobs import (
    AN_HOUR,
    NEVER_UP,
    NO_RESCHEDULES,
    NO_RESTARTS,
    Block,
    group,
    hooked,
    job,
    released,
    reschedules,
    task,
)
from simoom.explore.plots.moves import after, nothing, restart_server, start
from simoom.explore.plots.setup import Setup
from simoom.explore.situation import Move, Situation, Steps
from simoom.scenario.steps import LEADER, Gc, StopJob

_PAIR = "pair"
_DEADLINES: Block = {"MinHealthyTime": 25, "HealthyDeadline": 40, "ProgressDeadline": 110}
_LOOPING: Block = {"Attempts": 1, "Delay": 5, "Interval": 30, "Mode": "delay"}
_FLAWS = (
    [task("app", 0.5, 1)],
    [task("app", 15, 1)],
    [task("app", fails_to_start=True)],
    [task("app", 15, 1, RestartPolicy=_LOOPING)],
    [*NEVER_UP],
    [task("app"), hooked("prestart", task("setup", 60))],  # It comes up, but too late.
)

# Whether it reverts, the release that comes in between, the count, and whether it has a canary.
# Without `auto_revert` what the failure left must stay. With it, the right version must return,
# even if no alloc of that is left.
_HISTORIES = (
    (False, "", 2, False),
    (False, "", 2, True),
    (True, "", 1, False),
    (True, "", 2, True),
    (True, "good", 1, False),
    (True, "bad", 2, False),
)


class _Releases(NamedTuple):
    first: str
    between: list[str]
    bad: str
    reverts: bool


def _ending_badly(setup: Setup, name: str) -> _Releases:
    def pick(choice: str, *options: T) -> T:
        return setup.pick(f"{name}/{choice}", *options)

    reverts, before, count, canary = pick("history", *_HISTORIES)
    update = _DEADLINES | ({"Canary": 1, "AutoPromote": True} if canary else {})
    update |= pick("deadline", {}, {}, {}, {"ProgressDeadline": 0})
    policies: Block = {
        "Update": update | {"AutoRevert": reverts},
        "RestartPolicy": NO_RESTARTS,
        "ReschedulePolicy": reschedules(50, Attempts=1, Interval=AN_HOUR),
    }
    good = job(name, "service", group(Count=count, **policies))
    more = count + pick("growth", 0, 0, 1)
    bad = job(name, "service", group("app", *pick("flaw", *_FLAWS), Count=more, **policies))
    first = setup.add(good)
    between = [setup.add(released(good if before == "good" else bad, 1))] if before else []
    return _Releases(first, between, setup.add(released(bad, 2)), reverts)


def _half_healthy(setup: Setup) -> list[str]:
    """Its two allocs are updated together, and one of them will be killed for good."""
    update = _DEADLINES | setup.pick("pair", {"Canary": 2}, {"MaxParallel": 2})
    app = group(Count=2, Update=update, RestartPolicy=NO_RESTARTS, ReschedulePolicy=NO_RESCHEDULES)
    pair = job(_PAIR, "service", app)
    return [setup.add(pair), setup.add(released(pair, 1))]


def _uneven(setup: Setup) -> list[str]:
    """Two groups that both get stuck. The earlier deadline is the one that counts."""

    def release(*tasks: Block) -> str:
        deadlines = {"app": _DEADLINES, "side": _DEADLINES | {"ProgressDeadline": AN_HOUR}}
        groups = (group(name, *tasks, Update=update) for name, update in deadlines.items())
        return setup.add(job("uneven", "service", *groups))

    return [release(task("app")), release(*NEVER_UP)]


def _fleeting(setup: Setup) -> list[str]:
    """One group's canary is healthy and then fails by itself, before the other's is healthy."""

    def release(number: int, app: Block) -> str:
        update = _DEADLINES | {"Canary": 1, "AutoPromote": True, "HealthyDeadline": 60}
        policies = {"RestartPolicy": NO_RESTARTS, "ReschedulePolicy": reschedules(50)}
        quick = group("app", app, Update=update | {"MinHealthyTime": 10}, **policies)
        slow = group("side", Update=update | {"MinHealthyTime": 28}, **policies)
        return setup.add(released(job("fleeting", "service", quick, slow), number))

    return [release(1, task("app")), release(2, task("app", 18, 1))]


def bad_release(setup: Setup) -> Move:
    jobs = [_ending_badly(setup, name) for name in ("web", "shop")]
    between = [label for each in jobs for label in each.between]
    whole, halved = _half_healthy(setup)
    two_groups = setup.pick("two groups", _uneven, _fleeting, None)
    uneven = two_groups(setup) if two_groups else []

    def story(now: Situation) -> Steps:
        yield from start(whole, *uneven[:1], *(each.first for each in jobs))
        yield from after(now, 30)
        if between:
            yield from start(*between)
            yield from after(now, 60)  # A good one is stable by then, and a bad one still trying.
        yield from start(halved, *uneven[1:], *(each.bad for each in jobs))
        yield from after(now, 20)
        yield from moves.kill(now, lambda alloc: (alloc.job, alloc.version) == (_PAIR, 1))
        yield from setup.pick("collection", moves.doing(Gc(LEADER)), moves.collect)(now)
        yield from after(now, 70)  # The last news of its allocs is in, and only the timer is left.
        yield from setup.pick("mishap", nothing, restart_server, moves.server_outage)(now)
        yield from after(now, 110)
        if stuck := [each.first for each in jobs if not each.reverts]:
            yield from moves.collect(now)
            loss = setup.pick("loss", moves.stop_alloc, moves.kill)
            yield from loss(now, lambda alloc: alloc.job in stuck)
            yield from after(now, 80)
            yield from setup.pick("way out", start(*stuck), map(StopJob, stuck))

    return story
