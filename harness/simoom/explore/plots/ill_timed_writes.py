"""Each thing that an operator can do to a job, at each awkward moment of its alloc.

Every pair of verb and state has a job of its own, so that no other eval mends what one left undone.
"""

from collections.abc import Callable
from itertools import product
from typing import NamedTuple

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
    reschedules,
    rule,
    task,
)
from simoom.explore.plots.moves import FIRST_CLIENT, after, nothing, rest, start
from simoom.explore.plots.setup import Setup
from simoom.explore.situation import Move, Situation, Steps
from simoom.scenario.steps import Cordon, Drain, StopAlloc, StopJob, Submit
from simoom_faults.power import PowerOff


class _Subject(NamedTuple):
    label: str  # Also the job's ID.
    replacing: str  # The labels of two further releases.
    in_place: str


Verb = Callable[[Situation, _Subject], Steps]


def _stop_alloc(now: Situation, subject: _Subject) -> Steps:
    """The newest, whether it has a process or not."""
    for alloc in [each for each in now.view.allocs.values() if each.job == subject.label][-1:]:
        if label := (yield from now.label_alloc(alloc.id)):
            yield StopAlloc(label)


def _stop(now: Situation, subject: _Subject) -> Steps:
    yield StopJob(subject.label)


def _purge(now: Situation, subject: _Subject) -> Steps:
    yield StopJob(subject.label, purge=True)


def _scale_to_nothing(now: Situation, subject: _Subject) -> Steps:
    yield Submit(subject.label, count=0, wait=False)


def _update(now: Situation, subject: _Subject) -> Steps:
    return start(subject.replacing)


def _update_in_place(now: Situation, subject: _Subject) -> Steps:
    return start(subject.in_place)


def _leave(now: Situation, subject: _Subject) -> Steps:
    return iter(())


_VERBS: tuple[Verb, ...] = (
    _stop_alloc,
    _stop,
    _purge,
    _scale_to_nothing,
    _update,
    _update_in_place,
)


class _State(NamedTuple):
    app: Block
    before: Verb = _leave  # What it takes to get there.


def _failed(policy: Block) -> _State:
    return _State(
        group("app", task("app", 5, 1), RestartPolicy=NO_RESTARTS, ReschedulePolicy=policy)
    )


_SLOW_TO_STOP = group("app", task("app", stubborn=True, ShutdownDelay=15, KillTimeout=25))
_STATES = (
    _State(group("app", task("app"), hooked("prestart", task("setup", 60)))),
    _State(group("app", task("app", 5, 1), RestartPolicy={"Attempts": 1, "Delay": 200})),
    _failed(reschedules(200)),
    _failed(NO_RESCHEDULES),
    _State(_SLOW_TO_STOP),
    _State(_SLOW_TO_STOP, _stop_alloc),  # Its successor waits for it.
    _State(_SLOW_TO_STOP, _stop),
)
# With the first the node becomes `disconnected`, and with the second it goes straight `down`.
_POLICIES: tuple[Block, ...] = (
    {"Disconnect": {"LostAfter": 60}, "ReschedulePolicy": reschedules(25)},
    {"Disconnect": {"StopOnClientAfter": 30}},
)


def _subject(setup: Setup, number: int, app: Block) -> _Subject:
    block = job(f"job{number}", "service", app)
    releases = block, released(block, 1), block | {"Constraints": [rule("is_set")]}
    return _Subject(*map(setup.add, releases))


def ill_timed_writes(setup: Setup) -> Move:
    pairs = [*product(_STATES, _VERBS), *product(_STATES, [_stop_alloc])]
    dealt = setup.pick_several("pairs", 4 if setup.reach.real_time else 16, pairs)
    cases = [
        (_subject(setup, n, state.app), state, verb) for n, (state, verb) in enumerate(dealt, 1)
    ]
    # Whatever is placed from then on goes to another node than its predecessor's.
    moves_out = setup.pick("moves out", True, True, False)

    def story(now: Situation) -> Steps:
        yield from start(*(subject.label for subject, _, _ in cases))
        yield from after(now, 10)
        if moves_out:
            yield from operations.add_client(now)
            yield Cordon(FIRST_CLIENT)
        for subject, state, _ in cases:
            yield from state.before(now, subject)
        yield from after(now, 5)
        for subject, _, verb in cases:
            yield from verb(now, subject)
        yield from after(now, 65)
        drains = (Drain(FIRST_CLIENT, force=True), Drain(FIRST_CLIENT, now.reach.paced(30)))
        yield setup.pick("drain", *drains)
        yield from after(now, 70)
        yield from (StopJob(each.label) for each, _, _ in cases if each.label in now.view.jobs)

    return story


def not_yet_missed(setup: Setup) -> Move:
    """The server takes each write for a node that is gone already, and never comes back."""
    setup.cluster(clients=1, heartbeat=15, grace=20)
    policies: list[Block] = [{}, setup.pick("policy", *_POLICIES)]
    dealt = setup.pick_several(
        "pairs", 4 if setup.reach.real_time else 12, [*product(policies, _VERBS)]
    )
    cases = [(_subject(setup, n, group(**each)), verb) for n, (each, verb) in enumerate(dealt, 1)]
    closing = setup.pick(
        "node", nothing, moves.doing(Cordon(FIRST_CLIENT)), moves.doing(Drain(FIRST_CLIENT, 3600.0))
    )

    def story(now: Situation) -> Steps:
        yield from start(*(subject.label for subject, _ in cases))
        yield from after(now, 15)
        yield from operations.add_client(now)
        yield from moves.cut(now) if setup.pick("way", True, False) else [PowerOff(FIRST_CLIENT)]
        for subject, verb in cases:
            yield from verb(now, subject)
        yield from closing(now)
        yield from moves.until_missed(now, FIRST_CLIENT)
        yield from after(now, 90)
        yield from rest(now)

    return story
