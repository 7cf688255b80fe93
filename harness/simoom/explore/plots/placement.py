"""Where allocs may go: room, to the last MHz or MB, and constraints."""

from functools import partial

from simoom.explore import operations
from simoom.explore.plots import moves
from simoom.explore.plots.jobs import (
    DISTINCT_HOSTS,
    NO_RESCHEDULES,
    NO_RESTARTS,
    Block,
    group,
    hooked,
    job,
    released,
    rule,
    task,
)
from simoom.explore.plots.moves import after, nothing, rest, restart_server, start
from simoom.explore.plots.setup import Setup
from simoom.explore.situation import Move, Situation, Steps
from simoom.scenario.steps import Cordon, StopJob, Submit, Together, Uncordon
from simoom_faults.power import PowerOff, PowerOn

_HOSTNAME = "${attr.unique.hostname}"
# Each leaves out one or two of three clients, unless it is about what all of them share.
_RULES: tuple[list[Block], ...] = (
    [rule("=", "client-2")],
    [rule("=", "client-4", _HOSTNAME)],  # It has yet to join.
    [rule("!=", "client-1")],
    [rule("regexp", "t-[23]$", _HOSTNAME)],
    [rule("set_contains", "client-3")],
    [rule("set_contains_any", "client-9, client-3,client-2")],
    [rule("!=", "client-3", _HOSTNAME), rule("!=", "client-1")],
    [rule("is_set", attribute="${attr.kernel.name}"), rule("=", "dc1", "${node.datacenter}")],
)


def scarce_room(setup: Setup) -> Move:
    """A node has 1000 of one resource, and a hog holds 600 of that."""
    scarce, key = setup.pick("resource", ("CPU", "cpu"), ("MemoryMB", "memory"))
    freeing = setup.pick("freeing", "stop", "purge", "scale", "finish", "failure", "shrink")
    opening = setup.pick("opening", "join", "uncordon", "return")
    setup.cluster(1 if opening == "join" else 2, 30, 30, **{key: 1000})

    def sized(plain: Block, size: int) -> Block:
        return plain | {"Resources": plain["Resources"] | {scarce: size}}

    def phased(size: int) -> Block:
        """Of tasks that never run side by side, only the largest set counts."""
        return group(
            "app",
            sized(task("app"), size - 200),
            hooked("prestart", sized(task("proxy"), 100), sidecar=True),
            hooked("poststart", sized(task("announce"), 100)),
            hooked(setup.pick("hook", "prestart", "poststop"), sized(task("chore"), 250)),
        )

    def hog(size: int) -> str:
        ends = 120 if freeing == "finish" else None
        slow = task("app", ends, stubborn=True, KillTimeout=25)  # It holds its room till it ends.
        policies = {"RestartPolicy": NO_RESTARTS, "ReschedulePolicy": NO_RESCHEDULES}
        app = group("app", sized(slow, size), **policies)
        return setup.add(job("hog", "batch" if ends else "service", app))

    big, small = hog(600), hog(100)
    over = setup.add(job("over", "service", phased(401)))
    snug = job("snug", setup.pick("snug", "service", "system"), phased(400))
    exact, updated = setup.add(snug), setup.add(released(snug, 1))
    grown = setup.add(job("snug", snug["Type"], phased(401)))
    rival = setup.add(job("rival", "service", group("app", sized(task("app"), 600))))
    free: dict[str, Move] = {
        "stop": moves.doing(StopJob(big)),
        "purge": moves.doing(StopJob(big, purge=True)),
        "scale": moves.doing(Submit(big, count=0, wait=False)),
        "finish": nothing,
        "failure": lambda now: moves.kill(now, lambda alloc: alloc.job == "hog"),
        "shrink": lambda now: start(small),
    }

    def story(now: Situation) -> Steps:
        if opening == "uncordon":
            yield Cordon("client-2")
        elif opening == "return":
            yield PowerOff("client-2")
            yield from moves.until_missed(now, "client-2")
        yield Submit(big)
        yield Together(tuple((step,) for step in start(over, rival)))
        yield Submit(exact)
        yield from start(grown)  # It does not fit, so the old alloc stays.
        yield from rest(now)
        yield from start(updated)  # This fits, but only in the place of the old.
        yield from setup.pick("mishap", nothing, restart_server, moves.collect)(now)
        yield from rest(now)
        yield from free[freeing](now)
        if setup.pick("crash as room appears", True, False):
            yield from after(now, 5)  # The next news is that the hog has ended.
            yield from moves.server_crash(now)
        yield from rest(now)
        if opening == "join":
            yield from operations.add_client(now)
        else:
            yield Uncordon("client-2") if opening == "uncordon" else PowerOn("client-2")
        yield from rest(now)

    return story


def constraints(setup: Setup) -> Move:
    """A system job shows just which nodes are thought to suit it. A group of two spreads out."""
    setup.cluster(clients=3)
    kinds = setup.pick_several("types", 4, ("system", "system", "sysbatch", "service", "batch"))
    levels = setup.pick_several("levels", 4, ("job", "group", "task"))
    labels = []
    for index, rules in enumerate(setup.pick_several("rules", 4, _RULES)):
        main = task("app")
        app = group("app", main, Count=1 if kinds[index].startswith("sys") else 2)
        block = job(f"picky{index + 1}", kinds[index], app)
        {"job": block, "group": app, "task": main}[levels[index]]["Constraints"] = rules
        labels.append(setup.add(block))

    def story(now: Situation) -> Steps:
        yield from start(*labels)
        yield from rest(now)
        yield from operations.add_client(now)
        yield from rest(now)

    return story


def distinct_hosts(setup: Setup) -> Move:
    """Some allocs have no host that may take them until one more joins."""
    setup.cluster(clients=2)
    apart: Block = {"Constraints": [DISTINCT_HOSTS]}
    jobs = (
        job("web", "service", group(), group("side", Count=2), **apart),
        job("shop", "service", group(Count=3, **apart), group("side", **apart)),
        job("pairs", "service", group(Count=5), Constraints=[rule("distinct_property", "2")]),
    )
    first = [setup.add(each) for each in jobs]
    second = [setup.add(released(each, 1)) for each in jobs]
    stopped = setup.pick("stopped", *first)

    def story(now: Situation) -> Steps:
        stop_one = partial(moves.stop_alloc, which=lambda alloc: alloc.job == stopped)
        for move in (moves.doing(*start(*first)), stop_one, moves.doing(*start(*second))):
            yield from move(now)
            yield from rest(now)
        yield from operations.add_client(now)
        yield from rest(now)

    return story


def queue(setup: Setup) -> Move:
    """Work waits in several groups and jobs, and room appears for one alloc at a time."""
    setup.cluster(1, 30, 30, memory=1000)

    def bulky(name: str, count: int = 1) -> Block:
        return group(name, task(name, Resources={"CPU": 50, "MemoryMB": 300}), Count=count)

    hog = setup.add(job("hog", "service", bulky("app", 3)))
    kind = setup.pick("type", "service", "batch")
    waiting = setup.pick(
        "waiting",
        [job("web", "service", bulky("app"), bulky("side"), bulky("more"))],
        [job("web", "service", bulky("app"), bulky("side")), job("shop", kind, bulky("app"))],
        [job("web", "service", bulky("app", 2)), job("shop", kind, bulky("app"))],
    )
    labels = [setup.add(each) for each in waiting]
    # It never fits, and ends up wanting nothing. Its eval must not stay blocked.
    hopeless = setup.add(job("hopeless", "service", Constraints=[rule("=", "client-9")]))
    giving_up = StopJob(hopeless), Submit(hopeless, count=0, wait=False)

    def story(now: Situation) -> Steps:
        yield Submit(hog)
        yield from start(*labels, hopeless)
        troubles = setup.pick_several("mishaps", 3, (nothing, nothing, nothing, restart_server))
        for count, trouble in zip((2, 1, 0), troubles, strict=True):
            yield from trouble(now)
            yield Submit(hog, count=count, wait=False)
            yield from rest(now)
        yield setup.pick("giving up", *giving_up)

    return story
