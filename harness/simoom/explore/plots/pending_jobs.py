"""Things that are pending in a leader's memory, each of which the next leader must take up.

None is due until well after an election, and none is followed by an event that would bring it to
mind again: that a new leader has forgotten a timer shows only while nothing else happens.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from simoom.explore import interventions
from simoom.explore.plots import moves
from simoom.explore.plots.jobs import (
    AN_HOUR,
    NEVER_UP,
    NO_RESTARTS,
    Block,
    group,
    job,
    released,
    reschedules,
    task,
)
from simoom.explore.plots.launches import EACH_MINUTE, periodic
from simoom.explore.plots.moves import doing, in_turn, nothing, pause, start
from simoom.explore.plots.setup import Setup
from simoom.explore.situation import Move
from simoom.scenario.steps import Dispatch, Query, Sleep, StopJob, Submit, Wait


class Pending(NamedTuple):
    jobs: list[str]  # They are submitted first, and have time to come up.
    before: Move = nothing  # Just before the servers' fault.
    afterwards: Move = nothing  # After it.
    lasts: float = 130.0  # From then until all is long overdue.


MakePending = Callable[[Setup], Pending]

DUE = 70  # Seconds from `arm`.
_COLLECTED_WITHIN_SECONDS = 4.25 * AN_HOUR
_DEADLINES: Block = {"MinHealthyTime": 5, "HealthyDeadline": 15, "ProgressDeadline": DUE + 20}


def _kill(name: str) -> Move:
    return partial(moves.kill, which=lambda alloc: alloc.job == name)


def _releases(setup: Setup, *releases: Block) -> Pending:
    first, second = map(setup.add, releases)
    return Pending([first], doing(*start(second)))


def delayed(setup: Setup) -> Pending:
    """The second eval is due well after the first."""
    app = group(Count=2, RestartPolicy=NO_RESTARTS, ReschedulePolicy=reschedules(DUE))
    label = setup.add(job("frail", "service", app))
    return Pending([label], in_turn(_kill(label), pause(15), _kill(label)))


def _queued(setup: Setup) -> Pending:
    """The leader stores a failure with its eval, and dies before that has run."""
    app = group(RestartPolicy=NO_RESTARTS, ReschedulePolicy=reschedules(5))
    label = setup.add(job("hasty", "service", app))
    return Pending([label], partial(moves.server_crash, meanwhile=_kill(label)))


def _blocked(setup: Setup, *, freed_unseen: bool) -> Pending:
    """Room appears after the servers' fault, or is the last thing that the old leader stores."""
    bulky = task("app", stubborn=True, Resources={"CPU": 50, "MemoryMB": 2500})
    suffix = "-b" if freed_unseen else "-a"
    size = {"Resources": {"CPU": 2500, "MemoryMB": 50}} if freed_unseen else {}
    hog, waiter = (
        setup.add(job(name + suffix, "service", group("app", bulky | size | {"KillTimeout": 10})))
        for name in ("hog", "heir")
    )
    if freed_unseen:
        return Pending([hog, waiter], in_turn(doing(StopJob(hog)), pause(3), moves.server_crash))
    return Pending([hog, waiter], afterwards=doing(StopJob(hog)))


def deadline(setup: Setup, *, reverts: bool) -> Pending:
    """Its alloc is found unhealthy before the servers' fault, and then only the timer is left."""
    update = _DEADLINES | {"AutoRevert": reverts}
    name = "reverting" if reverts else "stuck"
    good, bad = (job(name, "service", group("app", *t), Update=update) for t in ((), NEVER_UP))
    pending = _releases(setup, good, bad)
    return pending._replace(before=in_turn(pending.before, pause(18)))


def _promoted(setup: Setup) -> Pending:
    """Its canary is promoted, and the other group then gets stuck."""
    app = group("canary", Update=_DEADLINES | {"Canary": 1, "AutoPromote": True})
    good, bad = (
        job("promoted", "service", app, group("app", *tasks, Update=_DEADLINES))
        for tasks in ((), NEVER_UP)
    )
    pending = _releases(setup, good, released(bad, 1))
    return pending._replace(before=in_turn(pending.before, pause(18)))


def _canary(setup: Setup, *, healthy_unseen: bool) -> Pending:
    """It is healthy after the fault, or that is the last thing that the old leader stores."""
    update = {"Canary": 1, "AutoPromote": True, "MinHealthyTime": 15 if healthy_unseen else 28}
    web = job("bird" if healthy_unseen else "canary", "service", group(Count=2), Update=update)
    pending = _releases(setup, web, released(web, 1))
    if healthy_unseen:
        return pending._replace(before=in_turn(pending.before, pause(5), moves.server_crash))
    return pending


def _rolling(setup: Setup) -> Pending:
    web = job("rolling", "service", group(Count=3), Update={"MinHealthyTime": 25})
    return _releases(setup, web, released(web, 1))


def _written(setup: Setup) -> Pending:
    """Writes that were only just acknowledged, and more of them to whoever leads next."""
    kept, gone = (setup.add(job(name, "service")) for name in ("kept", "gone"))
    writes = (
        StopJob(gone, purge=setup.pick("purge", True, False)),
        Submit(kept, count=2, wait=False),
    )
    return Pending([kept, gone], doing(*writes), doing(Submit(kept, count=1, wait=False)))


def _scheduled(setup: Setup) -> Pending:
    """Its first child still runs after the servers' fault, and holds back the next for a while."""
    label = setup.add(periodic("nightly", EACH_MINUTE | {"ProhibitOverlap": True}, 100))
    return Pending([label], pause(35), in_turn(pause(200), doing(StopJob(label))))


def _falling_due(setup: Setup) -> Pending:
    """Its second launch is due just after the servers' fault has begun."""
    label = setup.add(periodic("minutely", EACH_MINUTE, 2))
    launched = Wait(Query("runs", {"job": (label,), "alive": (True,)}), within=120.0)
    return Pending(
        [label], doing(launched, Sleep(58.5)), in_turn(pause(130), doing(StopJob(label)))
    )


def _paused(setup: Setup) -> Pending:
    """It stays so for longer than its progress deadline, and is resumed by the next leader."""
    web = job("paused", "service", group(Count=2), Update=_DEADLINES | {"MinHealthyTime": 10})
    pending = _releases(setup, web, released(web, 1))
    before = in_turn(
        pending.before, pause(2), partial(interventions.pause_deployments, only="paused")
    )
    return pending._replace(
        before=before, afterwards=in_turn(pause(100), interventions.resume_deployments)
    )


def _dispatched(setup: Setup) -> Pending:
    """The next leader is sent a token that the last one has used."""
    label = setup.add(job("encode", "batch", ParameterizedJob={}))
    return Pending([label], doing(Dispatch(label, "a")), doing(Dispatch(label, "a")))


def _garbage(setup: Setup) -> Pending:
    """Nobody asks for it to be collected."""
    dead = setup.add(job("dead", "service"))
    pending = Pending([dead], doing(StopJob(dead)))
    has_time = setup.reach.servers and not setup.reach.real_time
    return pending._replace(lasts=_COLLECTED_WITHIN_SECONDS) if has_time else pending


OF_JOBS: tuple[MakePending, ...] = (
    *(
        delayed,
        _queued,
        _promoted,
        _rolling,
        _written,
        _garbage,
    ),
    *(_scheduled, _falling_due, _dispatched, _paused),
    *(partial(_blocked, freed_unseen=unseen) for unseen in (False, True)),
    *(partial(deadline, reverts=reverts) for reverts in (False, True)),
    *(partial(_canary, healthy_unseen=unseen) for unseen in (False, True)),
)
