"""An operator's everyday writes, each with a fault right after the server has accepted it."""

from collections.abc import Callable, Iterator

from simoom.explore.plots import moves
from simoom.explore.plots.jobs import (
    NO_DEPLOYMENT,
    NO_RESCHEDULES,
    NO_RESTARTS,
    QUICK_DEPLOYMENT,
    group,
    job,
    task,
)
from simoom.explore.plots.moves import after, nothing, rest, restart_server, start
from simoom.explore.plots.setup import Setup
from simoom.explore.situation import Move, Situation, Steps
from simoom.scenario.steps import Cordon, StopJob, Submit, Uncordon
from simoom_faults.agent import RestartAgent
from simoom_faults.step import Step

_WEB = "web"
_COUNT = 3
_EPISODES = 4

# An episode yields the writes that belong together, and then the next lot.
Episode = Callable[[Situation], Iterator[Steps]]


def _steps(*steps: Step) -> Steps:
    return iter(steps)


def _scale(count: int) -> Steps:
    yield Submit(_WEB, count=count, wait=False)


def _down_by_one(now: Situation) -> Iterator[Steps]:
    return map(_scale, (_COUNT - 1, _COUNT))


def _down_by_several(now: Situation) -> Iterator[Steps]:
    return map(_scale, (now.random.choice((0, 1)), _COUNT))


def _down_past_a_failure(now: Situation) -> Iterator[Steps]:
    yield moves.kill(now, lambda alloc: alloc.job == _WEB)
    yield from _down_by_one(now)


def _stop(now: Situation) -> Iterator[Steps]:
    yield from (_steps(StopJob(_WEB)), start(_WEB))


def _purge(now: Situation) -> Iterator[Steps]:
    yield from (_steps(StopJob(_WEB, purge=True)), start(_WEB))


def _resubmit_at_once(now: Situation) -> Iterator[Steps]:
    yield _steps(StopJob(_WEB, purge=now.chance(0.7)), *start(_WEB))


def _stop_alloc(now: Situation) -> Iterator[Steps]:
    yield moves.stop_alloc(now, lambda alloc: alloc.job == _WEB)


def _cordon(now: Situation) -> Iterator[Steps]:
    """Both nodes, so that new work has to wait."""
    yield _steps(*map(Cordon, now.clients))
    yield _steps(RestartAgent(now.clients[0]), *_scale(_COUNT + 1))
    yield _steps(*map(Uncordon, now.clients))
    yield _scale(_COUNT)


_ALL: tuple[Episode, ...] = (
    *(_down_by_one, _down_by_several, _down_past_a_failure),
    *(_stop, _purge, _resubmit_at_once, _stop_alloc, _cordon),
)


def everyday_writes(setup: Setup) -> Move:
    setup.cluster(clients=setup.pick("clients", 1, 2))
    app = group(Count=_COUNT, RestartPolicy=NO_RESTARTS, ReschedulePolicy=NO_RESCHEDULES)
    update = setup.pick("update", NO_DEPLOYMENT, NO_DEPLOYMENT, QUICK_DEPLOYMENT)
    setup.add(job(_WEB, "service", app, Update=update))
    # One ID begins with the other, and neither job's fate is the other's.
    twin = setup.add(
        setup.pick(
            "twin",
            job(f"{_WEB}-api", "service"),
            job(f"{_WEB}-api", "system"),
            job(_WEB[:-1], "batch", group("app", task("app", 20))),
        )
    )
    troubles = setup.pick_several("mishaps", 16, (nothing, nothing, restart_server, moves.collect))

    def story(now: Situation) -> Steps:
        yield from start(twin, _WEB)
        yield from after(now, 5)
        for episode in setup.pick_several("episodes", _EPISODES, _ALL):
            for writes in episode(now):
                yield from writes
                yield from troubles.pop()(now)
                yield from rest(now)
        yield StopJob(twin, purge=now.chance(0.5))

    return story


def resubmissions(setup: Setup) -> Move:
    """The same job again: unchanged it is no new version, and after a purge it is a new job."""
    update = {"MaxParallel": 1, "MinHealthyTime": 20}
    web = setup.add(job(_WEB, "service", group(Count=2), Update=update))
    report = setup.add(job("report", "batch", group("app", task("app", 2))))

    def story(now: Situation) -> Steps:
        for purge in (True, False):
            yield from start(web, report)
            yield from rest(now)
            yield from setup.pick("mishap", nothing, restart_server)(now)
            yield from start(web, report)
            yield from rest(now)
            yield from (StopJob(web, purge=purge), StopJob(report, purge=purge))
            yield from setup.pick("pause", nothing, rest)(now)
        yield from start(web, report)

    return story
