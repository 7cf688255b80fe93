"""A node returns from `unknown`, and each of its jobs has fared differently meanwhile."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial

from simoom.explore import operations
from simoom.explore.plots import moves
from simoom.explore.plots.jobs import (
    AN_HOUR,
    NO_RESCHEDULES,
    NO_RESTARTS,
    QUICK_DEPLOYMENT,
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
from simoom.explore.plots.moves import (
    FIRST_CLIENT,
    SECOND_CLIENT,
    after,
    nothing,
    restart_server,
    start,
)
from simoom.explore.plots.setup import Setup
from simoom.explore.situation import Move, Situation, Steps
from simoom.scenario.steps import Drain, StopJob, Submit
from simoom_faults.network import Latency, Partition
from simoom_faults.power import PowerOff

# It takes the job's label, which is also its ID.
Event = Callable[[Situation, str], Steps]


@dataclass(frozen=True)
class _Case:
    events: tuple[Event, ...] = ()
    kind: str = "service"
    tasks: tuple[Block, ...] = (task("app"),)
    settings: Block = field(default_factory=dict)
    reconcile: str | None = None  # If it makes no difference, any.
    later: tuple[Event, ...] = ()  # Once the reconnect is settled.
    restarted_before: bool = False  # While its node was in touch, which must not count against it.


def _kill_original(now: Situation, job: str) -> Steps:
    return moves.kill(now, lambda alloc: (alloc.job, alloc.node) == (job, FIRST_CLIENT))


def _kill_replacement(now: Situation, job: str) -> Steps:
    return moves.kill(now, lambda alloc: (alloc.job, alloc.node) == (job, SECOND_CLIENT))


def _stop_original(now: Situation, job: str) -> Steps:
    return moves.stop_alloc(now, lambda alloc: (alloc.job, alloc.node) == (job, FIRST_CLIENT))


def _stop_replacement(now: Situation, job: str) -> Steps:
    return moves.stop_alloc(now, lambda alloc: (alloc.job, alloc.node) == (job, SECOND_CLIENT))


def _update(now: Situation, job: str) -> Steps:
    return start(f"{job}-v1")


def _stop(now: Situation, job: str) -> Steps:
    yield StopJob(job, purge=now.chance(0.5))


def _scale_down(now: Situation, job: str) -> Steps:
    yield Submit(job, count=now.jobs[job].job["TaskGroups"][0]["Count"] - 1, wait=False)


_RULES = ("best_score", "longest_running", "keep_original", "keep_replacement")
_FRAIL: Block = {
    "RestartPolicy": NO_RESTARTS,
    "ReschedulePolicy": reschedules(5, Attempts=1, Interval=AN_HOUR),
}
_NO_REPLACEMENT: Block = {"ReschedulePolicy": NO_RESCHEDULES}
_SLOW_RESTART: Block = {"RestartPolicy": {"Attempts": 1, "Delay": 70}}
_FOR_EACH_RULE = (
    _Case(),
    _Case((_kill_original,)),  # It is running again by the time of its return.
    _Case((_kill_original,), settings=_SLOW_RESTART),
    _Case((_kill_replacement,), settings=_FRAIL),
)
_CASES = (
    *(replace(case, reconcile=name) for case in _FOR_EACH_RULE for name in _RULES),
    _Case(tasks=(task("app", Leader=True), task("peer")), reconcile="longest_running"),
    _Case((_kill_replacement,), settings=_SLOW_RESTART, reconcile="best_score"),
    *(_Case(reconcile=name, restarted_before=True) for name in ("best_score", "longest_running")),
    _Case((_kill_original,), settings=_FRAIL),
    _Case((_kill_original,), settings=_FRAIL | _NO_REPLACEMENT),
    _Case((_kill_original, _kill_replacement), settings=_FRAIL),
    # An original that was kept, with or without a replacement, fails like any other alloc.
    *(
        _Case(
            settings={"RestartPolicy": NO_RESTARTS, "ReschedulePolicy": reschedules(delay)},
            reconcile="keep_original",
            later=(_kill_original,),
        )
        for delay in (22, 50)
    ),
    _Case((_stop_original,)),
    _Case((_stop_replacement,)),
    _Case((_update,), settings={"Update": QUICK_DEPLOYMENT}),
    _Case((_update,), settings=_NO_REPLACEMENT),
    _Case((_stop,)),
    _Case((_scale_down,)),
    _Case((_scale_down,), settings={"Count": 2}),
    *[_Case(settings={"Constraints": [rule("=", FIRST_CLIENT)]})]
    * 3,  # Its replacement waits for a node.
    _Case((_update,), "system"),
    _Case((_kill_original,), "system"),
)
_BATCH_CASES = (
    # The original finishes unheard, and its replacement is far from done.
    _Case(kind="batch", tasks=(task("app", 38),), settings={"ReschedulePolicy": reschedules(29)}),
    _Case((_kill_original,), "batch", (task("app", 25), hooked("poststop", task("tidy")))),
    # The replacement finishes, while the original waits to restart.
    _Case((_kill_original,), "batch", (task("app", 24),), _SLOW_RESTART, "keep_original"),
    _Case((_kill_original,), "batch", (task("app", 24),), _SLOW_RESTART),
    _Case(kind="batch", tasks=(task("app", AN_HOUR),)),
)


# The leader may die over the node's first word or over its report, with the choice still to make.
_RETURNS: tuple[Move, ...] = (
    *[moves.come_back] * 3,
    partial(moves.server_crash, meanwhile=moves.come_back),
    *[partial(moves.server_crash, meanwhile=moves.come_back, skip=1)] * 2,
)


def reconnect(setup: Setup) -> Move:
    return _return(setup, setup.pick_several("cases", 9, _CASES), moves.cut, _trouble(setup))


def reconnect_of_batch_work(setup: Setup) -> Move:
    """Work that is done is not done again, whichever alloc did it."""
    return _return(setup, list(_BATCH_CASES), moves.cut, _trouble(setup))


def reconnect_amid_trouble(setup: Setup) -> Move:
    """A fault on a whole node overrides how each job has fared, so it has seeds of its own."""

    def second_cut(now: Situation) -> Steps:
        yield Partition(SECOND_CLIENT)
        yield from moves.until_missed(now, SECOND_CLIENT)

    trouble = setup.pick("trouble", second_cut, moves.doing(Drain(FIRST_CLIENT, force=True)))
    return _return(setup, setup.pick_several("cases", 5, _CASES + _BATCH_CASES), moves.cut, trouble)


def reconnect_after_power_cut(setup: Setup) -> Move:
    """No original has lived through, which each rule takes in its own way."""
    others = [case for case in _CASES + _BATCH_CASES if case != _Case(reconcile=case.reconcile)]
    others = [case for case in others if _kill_original not in case.events]
    cases = [*(_Case(reconcile=name) for name in _RULES), *setup.pick_several("cases", 2, others)]
    # If the replacement is waiting to restart, either may stay. No check can tell that from a
    # choice whose facts went unrecorded, as they do when the leader dies over the return.
    is_free = any(case.settings == _SLOW_RESTART for case in cases)
    returns = (moves.come_back,) if is_free else _RETURNS
    return _return(setup, cases, moves.doing(PowerOff(FIRST_CLIENT)), _trouble(setup), returns)


def _trouble(setup: Setup) -> Move:
    return setup.pick("mishap", nothing, nothing, restart_server, moves.collect)


def _apply(now: Situation, events: dict[str, tuple[Event, ...]]) -> Steps:
    for name, own in events.items():
        for event in own:
            yield from event(now, name)


def _return(
    setup: Setup,
    dealt: list[_Case],
    leave: Move,
    trouble: Move,
    returns: tuple[Move, ...] = _RETURNS,
) -> Move:
    setup.cluster(clients=1, heartbeat=5, grace=3)
    cases = {f"job{number}": case for number, case in enumerate(dealt, 1)}
    rules = setup.pick_several("rules", len(cases), _RULES)
    for (name, case), usual in zip(cases.items(), rules, strict=True):
        policies: Block = {"Disconnect": {"LostAfter": 600}, "RestartPolicy": QUICK_RESTARTS}
        if case.kind != "system":
            policies["ReschedulePolicy"] = reschedules(5)
            if "block" in setup.reach.spellings:
                policies["Disconnect"]["Reconcile"] = case.reconcile or usual
        block = job(name, case.kind, group("app", *case.tasks, **policies | case.settings))
        setup.add(block)
        setup.add(released(block, 1))
    bulky = group("app", task("app", Resources={"CPU": 2000, "MemoryMB": 2000}))
    filler = setup.add(job("filler", "service", bulky, Constraints=[rule("=", SECOND_CLIENT)]))

    def leave_again(now: Situation) -> Steps:
        yield from moves.cut(now)
        yield from moves.until_missed(now, FIRST_CLIENT)
        yield from after(now, 15)
        yield from moves.come_back(now)

    # The winner is an alloc like any other from here on.
    sequels: list[Move] = [
        *(nothing, moves.evaluate, leave_again),
        moves.doing(*start(*(f"{name}-v1" for name in list(cases)[:3]))),
        moves.doing(Drain(FIRST_CLIENT, setup.reach.paced(30))),
    ]

    def story(now: Situation) -> Steps:
        yield from start(*cases)
        yield from after(now, 3)
        if restarted := [name for name, case in cases.items() if case.restarted_before]:
            for name in restarted:
                yield from _kill_original(now, name)
            yield from after(now, 15)
        yield from operations.add_client(now)
        if setup.pick("outscored", False, False, True):  # A fuller node scores higher.
            yield Submit(filler)
        yield from leave(now)
        yield from moves.until_missed(now, FIRST_CLIENT)
        yield from after(now, 7)
        yield from _apply(now, {name: case.events for name, case in cases.items()})
        yield from after(now, 25)
        yield from trouble(now)
        yield from setup.pick("return", *returns)(now)
        if setup.pick("slow return", False, False, True):  # Its messages overtake each other.
            yield Latency(FIRST_CLIENT, 0.5, 0.25)
        yield from after(now, 40)
        yield from _apply(now, {name: case.later for name, case in cases.items()})
        yield from after(now, 70)
        if setup.pick("recalled from disk", True, False):  # It must come to the same choice.
            yield from restart_server(now)
            yield from moves.evaluate(now)
        yield from setup.pick("sequel", *sequels)(now)

    return story
