"""Where allocs may go: room, to the last MHz or MB, and constraints."""

from functools import partial

from simoom.explore import operations
from simoom.explore.plots import beats
from simoom.explore.plots.beats import after, nothing, rest, restart_server, start
from simoom.explore.plots.cast import Cast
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


def scarce_room(cast: Cast) -> Move:
    """A node has 1000 of one resource, and a hog holds 600 of that."""
    scarce, key = cast.pick("resource", ("CPU", "cpu"), ("MemoryMB", "memory"))
    freeing = cast.pick("freeing", "stop", "purge", "scale", "finish", "failure", "shrink")
    opening = cast.pick("opening", "join", "uncordon", "return")
    cast.cluster(1 if opening == "join" else 2, 30, 30, **{key: 1000})

    def sized(plain: Block, size: int) -> Block:
        return plain | {"Resources": plain["Resources"] | {scarce: size}}

    def phased(size: int) -> Block:
        """Of tasks that never run side by side, only the largest set counts."""
        return group(
            "app",
            sized(task("app"), size - 200),
            hooked("prestart", sized(task("proxy"), 100), sidecar=True),
            hooked("poststart", sized(task("announce"), 100)),
            hooked(cast.pick("hook", "prestart", "poststop"), sized(task("chore"), 250)),
        )

    def hog(size: int) -> str:
        ends = 120 if freeing == "finish" else None
        slow = task("app", ends, stubborn=True, KillTimeout=25)  # It holds its room till it ends.
        policies = {"RestartPolicy": NO_RESTARTS, "ReschedulePolicy": NO_RESCHEDULES}
        app = group("app", sized(slow, size), **policies)
        return cast.add(job("hog", "batch" if ends else "service", app))

    big, small = hog(600), hog(100)
    over = cast.add(job("over", "service", phased(401)))
    snug = job("snug", cast.pick("snug", "service", "system"), phased(400))
    exact, updated = cast.add(snug), cast.add(released(snug, 1))
    grown = cast.add(job("snug", snug["Type"], phased(401)))
    rival = cast.add(job("rival", "service", group("app", sized(task("app"), 600))))
    free: dict[str, Move] = {
        "stop": beats.doing(StopJob(big)),
        "purge": beats.doing(StopJob(big, purge=True)),
        "scale": beats.doing(Submit(big, count=0, wait=False)),
        "finish": nothing,
        "failure": lambda now: beats.kill(now, lambda alloc: alloc.job == "hog"),
        "shrink": lambda now: start(small),
    }

    def story(now: Situation) -> Steps:
        if opening == "uncordon":
            yield Cordon("client-2")
        elif opening == "return":
            yield PowerOff("client-2")
            yield from beats.until_missed(now, "client-2")
        yield Submit(big)
        yield Together(tuple((step,) for step in start(over, rival)))
        yield Submit(exact)
        yield from start(grown)  # It does not fit, so the old alloc stays.
        yield from rest(now)
        yield from start(updated)  # This fits, but only in the place of the old.
        yield from cast.pick("mishap", nothing, restart_server, beats.collect)(now)
        yield from rest(now)
        yield from free[freeing](now)
        if cast.pick("crash as room appears", True, False):
            yield from after(now, 5)  # The next news is that the hog has ended.
            yield from beats.server_crash(now)
        yield from rest(now)
        if opening == "join":
            yield from operations.add_client(now)
        else:
            yield Uncordon("client-2") if opening == "uncordon" else PowerOn("client-2")
        yield from rest(now)

    return story


def constraints(cast: Cast) -> Move:
    """A system job shows just which nodes are thought to suit it. A group of two spreads out."""
    cast.cluster(clients=3)
    kinds = cast.hand("types", 4, ("system", "system", "sysbatch", "service", "batch"))
    levels = cast.hand("levels", 4, ("job", "group", "task"))
    labels = []
    for index, rules in enumerate(cast.hand("rules", 4, _RULES)):
        main = task("app")
        app = group("app", main, Count=1 if kinds[index].startswith("sys") else 2)
        block = job(f"picky{index + 1}", kinds[index], app)
        {"job": block, "group": app, "task": main}[levels[index]]["Constraints"] = rules
        labels.append(cast.add(block))

    def story(now: Situation) -> Steps:
        yield from start(*labels)
        yield from rest(now)
        yield from operations.add_client(now)
        yield from rest(now)

    return story


def distinct_hosts(cast: Cast) -> Move:
    """Some allocs have no host that may take them until one more joins."""
    cast.cluster(clients=2)
    apart: Block = {"Constraints": [DISTINCT_HOSTS]}
    jobs = (
        job("web", "service", group(), group("side", Count=2), **apart),
        job("shop", "service", group(Count=3, **apart), group("side", **apart)),
        job("pairs", "service", group(Count=5), Constraints=[rule("distinct_property", "2")]),
    )
    first = [cast.add(each) for each in jobs]
    second = [cast.add(released(each, 1)) for each in jobs]
    stopped = cast.pick("stopped", *first)

    def story(now: Situation) -> Steps:
        stop_one = partial(beats.stop_alloc, which=lambda alloc: alloc.job == stopped)
        for move in (beats.doing(*start(*first)), stop_one, beats.doing(*start(*second))):
            yield from move(now)
            yield from rest(now)
        yield from operations.add_client(now)
        yield from rest(now)

    return story


def queue(cast: Cast) -> Move:
    """Work waits in several groups and jobs, and room appears for one alloc at a time."""
    cast.cluster(1, 30, 30, memory=1000)

    def bulky(name: str, count: int = 1) -> Block:
        return group(name, task(name, Resources={"CPU": 50, "MemoryMB": 300}), Count=count)

    hog = cast.add(job("hog", "service", bulky("app", 3)))
    kind = cast.pick("type", "service", "batch")
    waiting = cast.pick(
        "waiting",
        [job("web", "service", bulky("app"), bulky("side"), bulky("more"))],
        [job("web", "service", bulky("app"), bulky("side")), job("shop", kind, bulky("app"))],
        [job("web", "service", bulky("app", 2)), job("shop", kind, bulky("app"))],
    )
    labels = [cast.add(each) for each in waiting]
    # It never fits, and ends up wanting nothing. Its eval must not stay blocked.
    hopeless = cast.add(job("hopeless", "service", Constraints=[rule("=", "client-9")]))
    giving_up = StopJob(hopeless), Submit(hopeless, count=0, wait=False)

    def story(now: Situation) -> Steps:
        yield Submit(hog)
        yield from start(*labels, hopeless)
        mishaps = cast.hand("mishaps", 3, (nothing, nothing, nothing, restart_server))
        for count, mishap in zip((2, 1, 0), mishaps, strict=True):
            yield from mishap(now)
            yield Submit(hog, count=count, wait=False)
            yield from rest(now)
        yield cast.pick("giving up", *giving_up)

    return story
