"""Things that are pending in a leader's memory, each of which the next leader must take up.

None is due until well after an election, and none is followed by an event that would bring it to
mind again: that a new leader has forgotten a timer shows only while nothing else happens.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from simoom.explore import interventions
from simoom.explore.plots import beats
from simoom.explore.plots.beats import doing, in_turn, nothing, pause, start
from simoom.explore.plots.cast import Cast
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
from simoom.explore.situation import Move
from simoom.scenario.steps import Dispatch, Query, Sleep, StopJob, Submit, Wait


class Stake(NamedTuple):
    jobs: list[str]  # They are submitted first, and have time to come up.
    arm: Move = nothing  # Just before the upheaval.
    sequel: Move = nothing  # After it.
    lasts: float = 130.0  # From then until all is long overdue.


Staking = Callable[[Cast], Stake]

DUE = 70  # Seconds from `arm`.
_COLLECTED_WITHIN_SECONDS = 4.25 * AN_HOUR
_DEADLINES: Block = {"MinHealthyTime": 5, "HealthyDeadline": 15, "ProgressDeadline": DUE + 20}


def _kill(name: str) -> Move:
    return partial(beats.kill, which=lambda alloc: alloc.job == name)


def _releases(cast: Cast, *releases: Block) -> Stake:
    first, second = map(cast.add, releases)
    return Stake([first], doing(*start(second)))


def delayed(cast: Cast) -> Stake:
    """The second eval is due well after the first."""
    app = group(Count=2, RestartPolicy=NO_RESTARTS, ReschedulePolicy=reschedules(DUE))
    label = cast.add(job("frail", "service", app))
    return Stake([label], in_turn(_kill(label), pause(15), _kill(label)))


def _queued(cast: Cast) -> Stake:
    """The leader stores a failure with its eval, and dies before that has run."""
    app = group(RestartPolicy=NO_RESTARTS, ReschedulePolicy=reschedules(5))
    label = cast.add(job("hasty", "service", app))
    return Stake([label], partial(beats.server_crash, meanwhile=_kill(label)))


def _blocked(cast: Cast, *, freed_unseen: bool) -> Stake:
    """Room appears after the upheaval, or is the last thing that the old leader stores."""
    bulky = task("app", stubborn=True, Resources={"CPU": 50, "MemoryMB": 2500})
    suffix = "-b" if freed_unseen else "-a"
    size = {"Resources": {"CPU": 2500, "MemoryMB": 50}} if freed_unseen else {}
    hog, heir = (
        cast.add(job(name + suffix, "service", group("app", bulky | size | {"KillTimeout": 10})))
        for name in ("hog", "heir")
    )
    if freed_unseen:
        return Stake([hog, heir], in_turn(doing(StopJob(hog)), pause(3), beats.server_crash))
    return Stake([hog, heir], sequel=doing(StopJob(hog)))


def deadline(cast: Cast, *, reverts: bool) -> Stake:
    """Its alloc is found unhealthy before the upheaval, and then only the timer is left."""
    update = _DEADLINES | {"AutoRevert": reverts}
    name = "reverting" if reverts else "stuck"
    good, bad = (job(name, "service", group("app", *t), Update=update) for t in ((), NEVER_UP))
    stake = _releases(cast, good, bad)
    return stake._replace(arm=in_turn(stake.arm, pause(18)))


def _promoted(cast: Cast) -> Stake:
    """Its canary is promoted, and the other group then gets stuck."""
    app = group("canary", Update=_DEADLINES | {"Canary": 1, "AutoPromote": True})
    good, bad = (
        job("promoted", "service", app, group("app", *tasks, Update=_DEADLINES))
        for tasks in ((), NEVER_UP)
    )
    stake = _releases(cast, good, released(bad, 1))
    return stake._replace(arm=in_turn(stake.arm, pause(18)))


def _canary(cast: Cast, *, healthy_unseen: bool) -> Stake:
    """It is healthy after the upheaval, or that is the last thing that the old leader stores."""
    update = {"Canary": 1, "AutoPromote": True, "MinHealthyTime": 15 if healthy_unseen else 28}
    web = job("bird" if healthy_unseen else "canary", "service", group(Count=2), Update=update)
    stake = _releases(cast, web, released(web, 1))
    if healthy_unseen:
        return stake._replace(arm=in_turn(stake.arm, pause(5), beats.server_crash))
    return stake


def _rolling(cast: Cast) -> Stake:
    web = job("rolling", "service", group(Count=3), Update={"MinHealthyTime": 25})
    return _releases(cast, web, released(web, 1))


def _written(cast: Cast) -> Stake:
    """Writes that were only just acknowledged, and more of them to whoever leads next."""
    kept, gone = (cast.add(job(name, "service")) for name in ("kept", "gone"))
    writes = StopJob(gone, purge=cast.pick("purge", True, False)), Submit(kept, count=2, wait=False)
    return Stake([kept, gone], doing(*writes), doing(Submit(kept, count=1, wait=False)))


def _scheduled(cast: Cast) -> Stake:
    """Its first child still runs after the upheaval, and holds back the next for a while."""
    label = cast.add(periodic("nightly", EACH_MINUTE | {"ProhibitOverlap": True}, 100))
    return Stake([label], pause(35), in_turn(pause(200), doing(StopJob(label))))


def _falling_due(cast: Cast) -> Stake:
    """Its second launch is due just after the upheaval has begun."""
    label = cast.add(periodic("minutely", EACH_MINUTE, 2))
    launched = Wait(Query("runs", {"job": (label,), "alive": (True,)}), within=120.0)
    return Stake([label], doing(launched, Sleep(58.5)), in_turn(pause(130), doing(StopJob(label))))


def _paused(cast: Cast) -> Stake:
    """It stays so for longer than its progress deadline, and is resumed by the next leader."""
    web = job("paused", "service", group(Count=2), Update=_DEADLINES | {"MinHealthyTime": 10})
    stake = _releases(cast, web, released(web, 1))
    arm = in_turn(stake.arm, pause(2), partial(interventions.pause_deployments, only="paused"))
    return stake._replace(arm=arm, sequel=in_turn(pause(100), interventions.resume_deployments))


def _dispatched(cast: Cast) -> Stake:
    """The next leader is sent a token that the last one has used."""
    label = cast.add(job("encode", "batch", ParameterizedJob={}))
    return Stake([label], doing(Dispatch(label, "a")), doing(Dispatch(label, "a")))


def _garbage(cast: Cast) -> Stake:
    """Nobody asks for it to be collected."""
    dead = cast.add(job("dead", "service"))
    stake = Stake([dead], doing(StopJob(dead)))
    has_time = cast.reach.servers and not cast.reach.real_time
    return stake._replace(lasts=_COLLECTED_WITHIN_SECONDS) if has_time else stake


OF_JOBS: tuple[Staking, ...] = (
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
