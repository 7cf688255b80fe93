"""Clients that differ, and jobs that care."""

from simoom.explore import operations
from simoom.explore.client_traits import CLASS, DATACENTER, RACK, ports, rule_on, volumes
from simoom.explore.plots import moves
from simoom.explore.plots.jobs import Block, group, job, released, task
from simoom.explore.plots.moves import nothing, rest, restart_server, start
from simoom.explore.plots.setup import Setup
from simoom.explore.situation import Move, Situation, Steps
from simoom.scenario.steps import StopJob, Submit
from simoom_faults.agent import StartAgent, StopAgent

_EAST: Block = {"datacenter": "east", "meta": {"rack": "r1"}}
_WEST: Block = {"datacenter": "west", "class": "ssd", "meta": {"rack": "r2"}}
_CLIENTS: tuple[Block, ...] = (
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


def suitable_nodes(setup: Setup) -> Move:
    """A system job shows just which nodes are thought to suit it, as they come and change."""
    made_up = _MADE_UP if setup.reach.capabilities.has(["made-up attributes"]) else {}
    setup.described_cluster(_CLIENTS[0] | made_up, *_CLIENTS[1:])
    kinds = setup.pick_several(
        "types", 5, ("system", "system", "system", "sysbatch", "service", "batch")
    )

    def demanding(number: int, demand: tuple[Block, Block]) -> str:
        app = group(Count=1 if kinds[number].startswith("sys") else 2, **demand[1])
        return setup.add(job(f"picky{number + 1}", kinds[number], app, **demand[0]))

    labels = [demanding(*each) for each in enumerate(setup.pick_several("demands", 5, _DEMANDS))]
    moved = [
        demanding(*each) for each in enumerate(setup.pick_several("next demands", 2, _DEMANDS))
    ]
    apart = _constrained(rule_on(RACK, "", "distinct_property"))
    labels.append(setup.add(job("racked", "service", group(Count=3), NodePool="all", **apart)))

    def story(now: Situation) -> Steps:
        yield from start(*labels)
        yield from rest(now)
        yield from setup.pick("mishap", nothing, restart_server)(now)
        for node, keys in setup.pick_several("changes", 2, _CHANGES):
            yield from (StopAgent(node), StartAgent(node, set=keys))
            yield from rest(now)
        yield from operations.join(now, setup.pick("newcomer", *_NEWCOMERS))
        yield from rest(now)
        yield from start(*moved)

    return story


def static_ports(setup: Setup) -> Move:
    """A port is taken until the last task of its holder has ended."""
    setup.described_cluster(_EAST, _WEST)
    slow = task("app", stubborn=True, KillTimeout=25)
    web = job("web", "service", group("app", slow, Count=3, **ports(80, 443)))
    rival = job("rival", setup.pick("rival", "service", "system"), group(**ports(443)))
    twins = job("twins", "service", *(group(name, **ports(8080)) for name in ("a", "b", "c")))
    labels = [setup.add(each) for each in (web, rival, twins)]
    update = setup.add(released(web, 1))
    moved = setup.add(job("web", "service", group("app", slow, Count=2, **ports(80, 8443))))

    def story(now: Situation) -> Steps:
        yield from start(*labels)
        yield from rest(now)
        yield from setup.pick("mishap", nothing, restart_server)(now)
        yield from start(update)
        yield from rest(now)
        yield setup.pick("freeing", StopJob(update), *start(moved))
        yield from rest(now)
        yield from operations.add_client(now)

    return story


def _affinity(attribute: str, value: str, weight: int) -> Block:
    return rule_on(attribute, value) | {"Weight": weight}


def _spread(attribute: str, **percents: int) -> Block:
    targets = [{"Value": value, "Percent": percent} for value, percent in percents.items()]
    spread = {"Attribute": attribute, "Weight": 100} | (
        {"SpreadTarget": targets} if targets else {}
    )
    return {"Spreads": [spread]}


# A group's count, and what it prefers.
_PREFERENCES: tuple[tuple[int, Block], ...] = (
    (1, {"Affinities": [_affinity(CLASS, "ssd", 100)]}),
    (1, {"Affinities": [_affinity(RACK, "r3", 50)]}),
    (1, {"Affinities": [_affinity(DATACENTER, "east", -100)]}),
    (1, {"Affinities": [_affinity(RACK, "r1", 25), _affinity(RACK, "r3", 100)]}),
    (2, {"Affinities": [_affinity(RACK, "r9", 100)]}),  # No node has it, and any will do.
    (4, _spread(DATACENTER)),
    (3, _spread(RACK)),
    (4, _spread(DATACENTER, east=25, west=75)),
)


def preferences(setup: Setup) -> Move:
    """The nodes are so large that how full they are hardly counts."""
    setup.described_cluster(_EAST, _WEST, _EAST | {"meta": {"rack": "r3"}}, cpu=40000, memory=40960)
    labels, dealt = [], setup.pick_several("preferences", 3, _PREFERENCES)
    for number, level in enumerate(setup.pick_several("levels", 3, ("job", "group", "task"))):
        (count, preference), main = dealt[number], task("app")
        app = group("app", main, Count=count)
        block = job(f"choosy{number + 1}", setup.pick("type", "service", "service", "batch"), app)
        of_task = main if "Affinities" in preference else app
        {"job": block, "group": app, "task": of_task}[level].update(preference)
        labels.append(setup.add(block))
    # Other preferences move nothing that runs.
    reconsidered = setup.add(block | {"Affinities": [_affinity(RACK, "r2", -50)]})

    def story(now: Situation) -> Steps:
        for label in labels:
            yield Submit(label)
        yield from moves.stop_alloc(now, lambda alloc: alloc.job == labels[0])
        yield from rest(now)
        yield Submit(labels[1], count=dealt[1][0] + 2, wait=False)
        yield from start(reconsidered)
        yield from rest(now)
        yield Submit(reconsidered, env=now.next_release(), wait=False)

    return story
