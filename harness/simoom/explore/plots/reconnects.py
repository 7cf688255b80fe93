"""A node returns from `unknown`, and each of its jobs has fared differently meanwhile."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial

from simoom.explore import operations
from simoom.explore.plots import beats
from simoom.explore.plots.beats import HOME, REFUGE, after, nothing, restart_server, start
from simoom.explore.plots.cast import Cast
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
    return beats.kill(now, lambda alloc: (alloc.job, alloc.node) == (job, HOME))


def _kill_heir(now: Situation, job: str) -> Steps:
    return beats.kill(now, lambda alloc: (alloc.job, alloc.node) == (job, REFUGE))


def _stop_original(now: Situation, job: str) -> Steps:
    return beats.stop_alloc(now, lambda alloc: (alloc.job, alloc.node) == (job, HOME))


def _stop_heir(now: Situation, job: str) -> Steps:
    return beats.stop_alloc(now, lambda alloc: (alloc.job, alloc.node) == (job, REFUGE))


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
_NO_HEIR: Block = {"ReschedulePolicy": NO_RESCHEDULES}
_SLOW_RESTART: Block = {"RestartPolicy": {"Attempts": 1, "Delay": 70}}
_FOR_EACH_RULE = (
    _Case(),
    _Case((_kill_original,)),  # It is running again by the time of its return.
    _Case((_kill_original,), settings=_SLOW_RESTART),
    _Case((_kill_heir,), settings=_FRAIL),
)
_CASES = (
    *(replace(case, reconcile=name) for case in _FOR_EACH_RULE for name in _RULES),
    _Case(tasks=(task("app", Leader=True), task("peer")), reconcile="longest_running"),
    _Case((_kill_heir,), settings=_SLOW_RESTART, reconcile="best_score"),
    *(_Case(reconcile=name, restarted_before=True) for name in ("best_score", "longest_running")),
    _Case((_kill_original,), settings=_FRAIL),
    _Case((_kill_original,), settings=_FRAIL | _NO_HEIR),
    _Case((_kill_original, _kill_heir), settings=_FRAIL),
    # An original that was kept, over an heir or before one was due, fails like any other alloc.
    *(
        _Case(
            settings={"RestartPolicy": NO_RESTARTS, "ReschedulePolicy": reschedules(delay)},
            reconcile="keep_original",
            later=(_kill_original,),
        )
        for delay in (22, 50)
    ),
    _Case((_stop_original,)),
    _Case((_stop_heir,)),
    _Case((_update,), settings={"Update": QUICK_DEPLOYMENT}),
    _Case((_update,), settings=_NO_HEIR),
    _Case((_stop,)),
    _Case((_scale_down,)),
    _Case((_scale_down,), settings={"Count": 2}),
    *[_Case(settings={"Constraints": [rule("=", HOME)]})] * 3,  # Its heir waits for a node.
    _Case((_update,), "system"),
    _Case((_kill_original,), "system"),
)
_BATCH_CASES = (
    # The original finishes unheard, and its heir is far from done.
    _Case(kind="batch", tasks=(task("app", 38),), settings={"ReschedulePolicy": reschedules(29)}),
    _Case((_kill_original,), "batch", (task("app", 25), hooked("poststop", task("tidy")))),
    # The heir finishes, while the original waits to restart.
    _Case((_kill_original,), "batch", (task("app", 24),), _SLOW_RESTART, "keep_original"),
    _Case((_kill_original,), "batch", (task("app", 24),), _SLOW_RESTART),
    _Case(kind="batch", tasks=(task("app", AN_HOUR),)),
)


# The leader may die over the node's first word or over its report, with the choice still to make.
_RETURNS: tuple[Move, ...] = (
    *[beats.come_back] * 3,
    partial(beats.server_crash, meanwhile=beats.come_back),
    *[partial(beats.server_crash, meanwhile=beats.come_back, skip=1)] * 2,
)


def reconnect(cast: Cast) -> Move:
    return _return(cast, cast.hand("cases", 9, _CASES), beats.cut, _mishap(cast))


def reconnect_of_batch_work(cast: Cast) -> Move:
    """Work that is done is not done again, whichever alloc did it."""
    return _return(cast, list(_BATCH_CASES), beats.cut, _mishap(cast))


def reconnect_amid_trouble(cast: Cast) -> Move:
    """What befalls a whole node overrides how each job has fared, so it has seeds of its own."""

    def second_cut(now: Situation) -> Steps:
        yield Partition(REFUGE)
        yield from beats.until_missed(now, REFUGE)

    trouble = cast.pick("trouble", second_cut, beats.doing(Drain(HOME, force=True)))
    return _return(cast, cast.hand("cases", 5, _CASES + _BATCH_CASES), beats.cut, trouble)


def reconnect_after_power_cut(cast: Cast) -> Move:
    """No original has lived through, which each rule takes in its own way."""
    others = [case for case in _CASES + _BATCH_CASES if case != _Case(reconcile=case.reconcile)]
    others = [case for case in others if _kill_original not in case.events]
    cases = [*(_Case(reconcile=name) for name in _RULES), *cast.hand("cases", 2, others)]
    return _return(cast, cases, beats.doing(PowerOff(HOME)), _mishap(cast))


def _mishap(cast: Cast) -> Move:
    return cast.pick("mishap", nothing, nothing, restart_server, beats.collect)


def _befall(now: Situation, events: dict[str, tuple[Event, ...]]) -> Steps:
    for name, own in events.items():
        for event in own:
            yield from event(now, name)


def _return(cast: Cast, dealt: list[_Case], leave: Move, mishap: Move) -> Move:
    cast.cluster(clients=1, heartbeat=5, grace=3)
    cases = {f"job{number}": case for number, case in enumerate(dealt, 1)}
    rules = cast.hand("rules", len(cases), _RULES)
    for (name, case), usual in zip(cases.items(), rules, strict=True):
        policies: Block = {"Disconnect": {"LostAfter": 600}, "RestartPolicy": QUICK_RESTARTS}
        if case.kind != "system":
            policies["ReschedulePolicy"] = reschedules(5)
            if "block" in cast.reach.spellings:
                policies["Disconnect"]["Reconcile"] = case.reconcile or usual
        block = job(name, case.kind, group("app", *case.tasks, **policies | case.settings))
        cast.add(block)
        cast.add(released(block, 1))
    bulky = group("app", task("app", Resources={"CPU": 2000, "MemoryMB": 2000}))
    filler = cast.add(job("filler", "service", bulky, Constraints=[rule("=", REFUGE)]))

    def leave_again(now: Situation) -> Steps:
        yield from beats.cut(now)
        yield from beats.until_missed(now, HOME)
        yield from after(now, 15)
        yield from beats.come_back(now)

    # The winner is an alloc like any other from here on.
    sequels: list[Move] = [
        *(nothing, beats.evaluate, leave_again),
        beats.doing(*start(*(f"{name}-v1" for name in list(cases)[:3]))),
        beats.doing(Drain(HOME, cast.reach.paced(30))),
    ]

    def story(now: Situation) -> Steps:
        yield from start(*cases)
        yield from after(now, 3)
        if restarted := [name for name, case in cases.items() if case.restarted_before]:
            for name in restarted:
                yield from _kill_original(now, name)
            yield from after(now, 15)
        yield from operations.add_client(now)
        if cast.pick("outscored", False, False, True):  # A fuller node scores higher.
            yield Submit(filler)
        yield from leave(now)
        yield from beats.until_missed(now, HOME)
        yield from after(now, 7)
        yield from _befall(now, {name: case.events for name, case in cases.items()})
        yield from after(now, 25)
        yield from mishap(now)
        yield from cast.pick("return", *_RETURNS)(now)
        if cast.pick("slow return", False, False, True):  # Its messages overtake each other.
            yield Latency(HOME, 0.5, 0.25)
        yield from after(now, 40)
        yield from _befall(now, {name: case.later for name, case in cases.items()})
        yield from after(now, 70)
        if cast.pick("recalled from disk", True, False):  # It must come to the same choice.
            yield from restart_server(now)
            yield from beats.evaluate(now)
        yield from cast.pick("sequel", *sequels)(now)

    return story
