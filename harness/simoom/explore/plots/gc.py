"""GC: the server's, of jobs that are finished only in part, and a crowded client's own."""

from simoom.explore import operations
from simoom.explore.plots import moves
from simoom.explore.plots.jobs import (
    AN_HOUR,
    NO_RESCHEDULES,
    NO_RESTARTS,
    group,
    job,
    reschedules,
    rule,
    task,
)
from simoom.explore.plots.moves import after, nothing, rest, restart_server, start
from simoom.explore.plots.setup import Setup
from simoom.explore.situation import Move, Situation, Steps
from simoom.scenario.steps import Gc, StopJob, Submit
from simoom_faults.agent import RestartAgent
from simoom_faults.power import Reboot

_PERIODIC_GC_SECONDS = 310
_CROWD = 52  # A client collects once it holds more than 50 allocs.


def half_finished(setup: Setup) -> Move:
    def failing(name: str) -> dict[str, object]:
        policies = {"RestartPolicy": NO_RESTARTS, "ReschedulePolicy": NO_RESCHEDULES}
        return group(name, task(name, 2, 1), **policies)

    done, lasting = group("done", task("done", 2)), group("long", task("long", AN_HOUR))
    unplaced = group("later", task("later", 2), Constraints=[rule("=", "client-2")])
    jobs = (
        job("report", "batch", done, lasting),
        job("import", "batch", done, unplaced),
        job("export", "batch", failing("broken"), lasting),
        job("backup", "batch", done),
        job("cleanup", "sysbatch", done, lasting),
        job("sweep", "sysbatch", done),
        job("web", "service", group(), failing("broken")),
        job("monitor", "system", Constraints=[rule("=", "client-2")]),
    )
    labels = [
        setup.add(each)
        for each in {j["ID"]: j for j in setup.pick_several("jobs", 4, jobs)}.values()
    ]
    spent = group("app", task("app", 2, 1), RestartPolicy=NO_RESTARTS)
    labels.append(setup.add(job("scan", "sysbatch", spent, lasting)))
    once = spent | {"ReschedulePolicy": reschedules(5, Attempts=1, Interval=AN_HOUR)}
    labels.append(setup.add(job("spent", setup.pick("spent", "service", "batch"), once, lasting)))

    def story(now: Situation) -> Steps:
        yield from start(*labels)
        yield from after(
            now, 30 if now.reach.real_time else setup.pick("age", 30, _PERIODIC_GC_SECONDS)
        )
        yield from start(*labels)  # The same job again is no new version.
        yield from rest(now)
        # Work that was stopped is not done, and has to run again.
        yield from moves.stop_alloc(now, lambda alloc: alloc.job in ("report", "export"))
        yield from moves.stop_alloc(now, lambda alloc: alloc.job == "cleanup")
        yield from rest(now)
        yield from moves.collect(now)
        yield from setup.pick("mishap", nothing, restart_server, moves.restart_agent)(now)
        yield from rest(now)
        yield from operations.add_client(now)
        yield from rest(now)
        yield from (StopJob(label, purge=now.chance(0.3)) for label in labels)
        yield from start(*labels)  # This time it is, and runs afresh.
        yield from rest(now)

    return story


def crowd(setup: Setup) -> Move:
    """The oldest alloc is the one that is still needed."""
    web = setup.add(job("web", "service"))
    many = group("app", task("app", 2), Count=5 if setup.reach.real_time else _CROWD)
    report = setup.add(job("report", "batch", many))

    def story(now: Situation) -> Steps:
        yield from (Submit(web), Submit(report))
        yield from rest(now)
        yield from moves.restart_agent(now)

    return story


def unreported(setup: Setup) -> Move:
    """Work ends while its node is cut off, so that only the agent's disk knows."""
    setup.cluster(clients=1, heartbeat=60, grace=60)
    failing = {"RestartPolicy": NO_RESTARTS, "ReschedulePolicy": NO_RESCHEDULES}
    labels = [
        setup.add(job("report", "batch", group("app", task("app", 8)))),
        setup.add(job("sweep", "sysbatch", group("app", task("app", 8)))),
        setup.add(job("web", "service", group("app", task("app", 8, 1), **failing))),
    ]

    def story(now: Situation) -> Steps:
        yield from start(*labels)
        yield from after(now, 4)
        yield from moves.cut(now)
        yield from after(now, 10)
        yield Gc(moves.FIRST_CLIENT)
        yield setup.pick("fault", RestartAgent(moves.FIRST_CLIENT), Reboot(moves.FIRST_CLIENT))
        yield from after(now, 5)
        yield from moves.come_back(now)
        yield from rest(now)

    return story
