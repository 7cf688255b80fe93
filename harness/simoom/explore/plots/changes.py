"""One release after another, each with a single change, which may or may not need new allocs."""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import replace
from functools import partial

from simoom.explore.plots.jobs import (
    AN_HOUR,
    NO_DEPLOYMENT,
    QUICK_DEPLOYMENT,
    SCRIPT,
    Block,
    group,
    hooked,
    job,
    rule,
    task,
    token,
)
from simoom.explore.plots.moves import rest, start
from simoom.explore.plots.setup import Setup
from simoom.explore.situation import Move, Situation, Steps
from simoom.scenario.steps import Submit

# It edits a job. The number differs from one release to the next.
Change = Callable[[Block, int], None]

_RELEASES = 9


def _app(block: Block) -> Block:
    first: Block = block["TaskGroups"][0]
    return first


def _last_task(block: Block) -> Block:
    last: Block = _app(block)["Tasks"][-1]
    return last


def _label(level: Callable[[Block], Block], key: str, block: Block, number: int) -> None:
    level(block)[key] = {**level(block).get(key, {}), "NOTE": token(number)}


def _grow(resource: str, block: Block, number: int) -> None:
    _last_task(block)["Resources"][resource] += number


def _config(block: Block, number: int) -> None:
    last = _last_task(block)
    last[SCRIPT] = replace(last[SCRIPT], ignores_stop=not last[SCRIPT].ignores_stop)


def _hook(block: Block, number: int) -> None:
    if len(_app(block)["Tasks"]) > 1:
        _last_task(block).update(hooked("prestart", {}, sidecar=True))


def _add_task(block: Block, number: int) -> None:
    _app(block)["Tasks"].append(task(f"extra{number}"))


def _remove_task(block: Block, number: int) -> None:
    del _app(block)["Tasks"][1:2]


def _add_group(block: Block, number: int) -> None:
    block["TaskGroups"].append(group(f"more{number}"))


def _remove_group(block: Block, number: int) -> None:
    del block["TaskGroups"][1:2]


def _move(block: Block, number: int) -> None:
    [pin] = _app(block)["Constraints"]
    pin["Operand"] = "!=" if pin["Operand"] == "=" else "="


def _constrain_idly(block: Block, number: int) -> None:
    block["Constraints"] = [rule("!=", f"client-{number + 10}")]


def _kill_timeout(block: Block, number: int) -> None:
    _last_task(block)["KillTimeout"] = 5 + number


def _restart_policy(block: Block, number: int) -> None:
    _app(block)["RestartPolicy"] = {"Attempts": number, "Delay": 5}


def _none(block: Block, number: int) -> None:
    pass


_CHANGES: tuple[Change, ...] = (
    partial(_label, _last_task, "Env"),
    partial(_label, _last_task, "Meta"),
    partial(_label, _app, "Meta"),
    lambda block, number: block.update(Meta={"OWNER": token(number)}),
    partial(_grow, "CPU"),
    partial(_grow, "MemoryMB"),
    *(_config, _hook, _add_task, _remove_task, _add_group, _remove_group, _move),
    *(_constrain_idly, _kill_timeout, _restart_policy, _none),
)


def changes(setup: Setup) -> Move:
    setup.cluster(clients=2)
    kind = setup.pick("type", "service", "service", "system", "batch")
    lasts = AN_HOUR if kind == "batch" else None
    pinned = {"Constraints": [rule("=", "client-1")]}
    app = group("app", task("app", lasts), task("peer", lasts), **pinned)
    side = group("side", task("side", lasts), **deepcopy(pinned))  # Most changes leave it alone.
    block = job("web", kind, app, side)
    if kind == "service":
        block["Update"] = setup.pick("update", QUICK_DEPLOYMENT, NO_DEPLOYMENT)
    first, labels = setup.add(block), []
    for number, change in enumerate(setup.pick_several("changes", _RELEASES, _CHANGES), 1):
        block = deepcopy(block)
        change(block, number)
        labels.append(setup.add(block))

    def story(now: Situation) -> Steps:
        yield Submit(first)
        for label in labels:
            yield from start(label)
            yield from rest(now)

    return story
