"""Clients that differ, and jobs that care."""

from simoom.explore import operations
from simoom.explore.fleets import CLASS, DATACENTER, RACK, ports, rule_on, volumes
from simoom.explore.plots import beats
from simoom.explore.plots.beats import nothing, rest, restart_server, start
from simoom.explore.plots.cast import Cast
from simoom.explore.plots.jobs import Block, group, job, released, task
from simoom.explore.situation import Move, Situation, Steps
from simoom.scenario.steps import StopJob, Submit
from simoom_faults.agent import StartAgent, StopAgent

_EAST: Block = {"datacenter": "east", "meta": {"rack": "r1"}}
_WEST: Block = {"datacenter": "west", "class": "ssd", "meta": {"rack": "r2"}}
_FLEET: tuple[Block, ...] = (
    _EAST | {"host_volumes": ["logs"]},
    _WEST | {"host_volumes": ["pgdata", "logs"]},
    _EAST | {"pool": "storage", "class": "ssd", "host_volumes": ["pgdata"]},
)
_MADE_UP: Block = {"attributes": {"kernel.name": "windows"}, "drivers": ["docker"]}
_NEWCOMERS: tuple[Block, ...] = (
    {"datacenter": "east-2", "class": "gpu", "host_volumes": ["pgdata"]},
    _WEST | {"pool": "storage", "meta": {"rack": "r3"}},
)
_CHANGES: tuple[tuple[str, Block], ...] = (
    ("client-1", {"datacenter": "west"}),
    ("client-1", {"class": "ssd", "meta": {"rack": "r3"}}),
    ("client-1", {"host_volumes": ["pgdata", "logs"]}),
    ("client-2", {"pool": "storage"}),
    ("client-2", {"meta": {}, "host_volumes": []}),
    ("client-3", {"pool": "default"}),
    ("client-1", {"reserved": {"memory": 4000}}),
)


def _constrained(*rules: Block) -> Block:
    return {"Constraints": list(rules)}


# The settings of a job, and of its group.
_DEMANDS: tuple[tuple[Block, Block], ...] = (
    ({}, {}),
    ({"Datacenters": ["west"]}, {}),
    ({"Datacenters": ["east", "north"], "NodePool": "all"}, {}),
    ({"Datacenters": ["ea*"]}, {}),
    ({"NodePool": "storage"}, {}),
    ({"NodePool": "all"}, volumes("pgdata")),
    ({}, volumes("pgdata", "logs")),
    (_constrained(rule_on(CLASS, "ssd")), {}),
    ({}, _constrained(rule_on(RACK, "r2", "!="))),
    ({}, _constrained(rule_on(RACK, "r3"))),
    ({}, _constrained(rule_on(RACK, "r2", ">="))),
    ({}, _constrained(rule_on(RACK, "", "is_not_set"))),
    ({"NodePool": "all"}, _constrained(rule_on("${node.pool}", "storage"))),
    ({}, _constrained(rule_on("${attr.kernel.name}", "linux"))),
    ({}, _constrained(rule_on("${attr.driver.docker}", "", "is_set"))),
)


def whereabouts(cast: Cast) -> Move:
    """A system job shows just which nodes are thought to suit it, as they come and change."""
    made_up = _MADE_UP if cast.reach.capabilities.has(["made-up attributes"]) else {}
    cast.fleet(_FLEET[0] | made_up, *_FLEET[1:])
    kinds = cast.hand("types", 5, ("system", "system", "system", "sysbatch", "service", "batch"))

    def demanding(number: int, demand: tuple[Block, Block]) -> str:
        app = group(Count=1 if kinds[number].startswith("sys") else 2, **demand[1])
        return cast.add(job(f"picky{number + 1}", kinds[number], app, **demand[0]))

    labels = [demanding(*each) for each in enumerate(cast.hand("demands", 5, _DEMANDS))]
    moved = [demanding(*each) for each in enumerate(cast.hand("next demands", 2, _DEMANDS))]
    apart = _constrained(rule_on(RACK, "", "distinct_property"))
    labels.append(cast.add(job("racked", "service", group(Count=3), NodePool="all", **apart)))

    def story(now: Situation) -> Steps:
        yield from start(*labels)
        yield from rest(now)
        yield from cast.pick("mishap", nothing, restart_server)(now)
        for node, keys in cast.hand("changes", 2, _CHANGES):
            yield from (StopAgent(node), StartAgent(node, set=keys))
            yield from rest(now)
        yield from operations.join(now, cast.pick("newcomer", *_NEWCOMERS))
        yield from rest(now)
        yield from start(*moved)

    return story


def static_ports(cast: Cast) -> Move:
    """A port is taken until the last task of its holder has ended."""
    cast.fleet(_EAST, _WEST)
    slow = task("app", stubborn=True, KillTimeout=25)
    web = job("web", "service", group("app", slow, Count=3, **ports(80, 443)))
    rival = job("rival", cast.pick("rival", "service", "system"), group(**ports(443)))
    twins = job("twins", "service", *(group(name, **ports(8080)) for name in ("a", "b", "c")))
    labels = [cast.add(each) for each in (web, rival, twins)]
    update = cast.add(released(web, 1))
    moved = cast.add(job("web", "service", group("app", slow, Count=2, **ports(80, 8443))))

    def story(now: Situation) -> Steps:
        yield from start(*labels)
        yield from rest(now)
        yield from cast.pick("mishap", nothing, restart_server)(now)
        yield from start(update)
        yield from rest(now)
        yield cast.pick("freeing", StopJob(update), *start(moved))
        yield from rest(now)
        yield from operations.add_client(now)

    return story


def _liking(attribute: str, value: str, weight: int) -> Block:
    return rule_on(attribute, value) | {"Weight": weight}


def _spread(attribute: str, **percents: int) -> Block:
    targets = [{"Value": value, "Percent": percent} for value, percent in percents.items()]
    spread = {"Attribute": attribute, "Weight": 100} | (
        {"SpreadTarget": targets} if targets else {}
    )
    return {"Spreads": [spread]}


# A group's count, and what it prefers.
_PREFERENCES: tuple[tuple[int, Block], ...] = (
    (1, {"Affinities": [_liking(CLASS, "ssd", 100)]}),
    (1, {"Affinities": [_liking(RACK, "r3", 50)]}),
    (1, {"Affinities": [_liking(DATACENTER, "east", -100)]}),
    (1, {"Affinities": [_liking(RACK, "r1", 25), _liking(RACK, "r3", 100)]}),
    (2, {"Affinities": [_liking(RACK, "r9", 100)]}),  # No node has it, and any will do.
    (4, _spread(DATACENTER)),
    (3, _spread(RACK)),
    (4, _spread(DATACENTER, east=25, west=75)),
)


def preferences(cast: Cast) -> Move:
    """The nodes are so large that how full they are hardly counts."""
    cast.fleet(_EAST, _WEST, _EAST | {"meta": {"rack": "r3"}}, cpu=40000, memory=40960)
    labels, dealt = [], cast.hand("preferences", 3, _PREFERENCES)
    for number, level in enumerate(cast.hand("levels", 3, ("job", "group", "task"))):
        (count, preference), main = dealt[number], task("app")
        app = group("app", main, Count=count)
        block = job(f"choosy{number + 1}", cast.pick("type", "service", "service", "batch"), app)
        of_task = main if "Affinities" in preference else app
        {"job": block, "group": app, "task": of_task}[level].update(preference)
        labels.append(cast.add(block))
    # Other preferences move nothing that runs.
    reconsidered = cast.add(block | {"Affinities": [_liking(RACK, "r2", -50)]})

    def story(now: Situation) -> Steps:
        for label in labels:
            yield Submit(label)
        yield from beats.stop_alloc(now, lambda alloc: alloc.job == labels[0])
        yield from rest(now)
        yield Submit(labels[1], count=dealt[1][0] + 2, wait=False)
        yield from start(reconsidered)
        yield from rest(now)
        yield Submit(reconsidered, env=now.next_release(), wait=False)

    return story
