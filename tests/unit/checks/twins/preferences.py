from simoom.history.policy import Affinity, Constraint, Spread, TaskPolicy
from support.histories import Tale, rules
from unit.checks.twins.registry import twins

NODES = ("client-1", "client-2", "client-3", "client-4")
DATACENTER = "${node.datacenter}"


def _cluster(**header):
    """Two nodes in the east, and two in the west."""
    tale = Tale(clients=4, **header)
    for node, datacenter in zip(NODES, ("east", "east", "west", "west"), strict=True):
        tale.offer(node, {"node.datacenter": datacenter, "node.unique.name": node})
    return tale


def _plan(tale, *numbers, first=0, meanwhile=lambda: None):
    """One plan places an alloc on each of these clients."""
    evaluation = tale.eval("job-register")
    meanwhile()
    with tale.one_write():
        return [
            tale.place(NODES[number - 1], number=turn, eval=evaluation)
            for turn, number in enumerate(numbers, first)
        ]


def _for(attribute, value, weight=50):
    return Affinity(Constraint(attribute, "=", value), weight)


WEST = (_for(DATACENTER, "west"),)
BARELY_CLIENT_1 = (_for("${node.unique.name}", "client-1", 10), _for(DATACENTER, "west", -90))


def _fill(tale, number, cpu, memory):
    tale.job(f"filler-{number}", tasks=(TaskPolicy(name="main", cpu=cpu, memory=memory),))
    return tale.launch(NODES[number - 1], job=f"filler-{number}")


@twins(rules.AFFINITY_COUNTS, right=[(50, 3), (-50, 1)], wrong=[(50, 1), (-50, 3), (1, 1)])
def under_an_affinity_for_the_west_of_some_weight_an_alloc_goes_to_client(weight_and_client):
    weight, number = weight_and_client
    tale = _cluster()
    tale.job(affinities=(_for(DATACENTER, "west", weight),))
    _plan(tale, number)
    return tale


@twins(rules.AFFINITY_COUNTS, right=["full", "cordoned", "ruled out"], wrong="open")
def the_preferred_node_is_passed_over_when_it_is(state):
    tale = _cluster()
    if state == "full":
        _fill(tale, 3, 100, 4000)
    tale.node("client-3", "ready", eligible=state != "cordoned")
    tale.job(
        affinities=(_for("${node.unique.name}", "client-3"),),
        datacenters=("east" if state == "ruled out" else "*",),
    )
    _plan(tale, 1)
    return tale


@twins(rules.AFFINITY_COUNTS, right=3000, wrong=[0, 100])
def a_weak_affinity_loses_to_a_node_that_holds_so_many_mhz_and_mb(load):
    tale = _cluster()
    if load:
        _fill(tale, 2, load, load)
    tale.job(affinities=BARELY_CLIENT_1)
    _plan(tale, 2)
    return tale


@twins(rules.AFFINITY_COUNTS, right=("1.9.7", 3510), wrong=[("1.9.7", 3500), ("1.11.3", 3510)])
def a_weak_affinity_for_a_node_with_3500_loses_on_a_release_to_one_with(release_and_load):
    release, load = release_and_load
    tale = _cluster(nomad_version=release)
    _fill(tale, 1, 3500, 3500)
    _fill(tale, 2, load, load)
    tale.job(affinities=BARELY_CLIENT_1)
    _plan(tale, 2)
    return tale


@twins(rules.AFFINITY_COUNTS, right=["a node opens", "room is freed"], wrong="nothing")
def the_west_is_passed_over_and_between_the_eval_and_its_plan(event):
    tale = _cluster()
    tale.node("client-4", "ready", eligible=False)
    filler = _fill(tale, 3, 100, 4000 if event == "room is freed" else 100)
    tale.node("client-3", "ready", eligible=event != "a node opens")
    tale.job(affinities=WEST)

    def meanwhile():
        if event == "a node opens":
            tale.node("client-3", "ready", eligible=True)
        elif event == "room is freed":
            tale.exits(filler, 0)

    _plan(tale, 1, meanwhile=meanwhile)
    return tale


@twins(rules.AFFINITY_COUNTS, right=3, wrong=2)
def after_a_failure_on_a_client_the_replacement_passes_over_client_3(number):
    tale = _cluster()
    tale.job(affinities=(_for("${node.unique.name}", "client-3"),))
    tale.exits(tale.launch(NODES[number - 1]), 1)
    _plan(tale.at(50), 1)
    return tale


@twins(rules.AFFINITY_COUNTS, right=[(3, 4, 1), (3, 4, 3)], wrong=[(3, 1, 2), (1, 2, 1)])
def three_allocs_that_prefer_the_west_go_to(numbers):
    tale = _cluster()
    tale.job(count=3, affinities=WEST)
    _plan(tale, *numbers)
    return tale


@twins(
    rules.SPREAD_COUNTS,
    right=[(1, 3), (4, 2), (1, 3, 2), (1, 2, 3, 4)],
    wrong=[(1, 2), (3, 3), (1, 2, 1), (1, 2, 1, 3)],
)
def one_plan_spreads_evenly_over_the_datacenters_to(numbers):
    tale = _cluster()
    tale.job(count=len(numbers), spreads=(Spread(DATACENTER, 50),))
    _plan(tale, *numbers)
    return tale


@twins(rules.SPREAD_COUNTS, right=3, wrong=2)
def beside_one_in_the_east_a_later_plan_spreads_evenly_to(number):
    tale = _cluster()
    tale.job(count=2, spreads=(Spread(DATACENTER, 50),))
    _plan(tale, 1)
    _plan(tale.at(50), number, first=1)
    return tale


@twins(rules.SPREAD_COUNTS, right=(3, 4, 3, 1), wrong=[(1, 2, 3, 4), (1, 2, 1, 2)])
def four_allocs_with_a_target_of_75_percent_for_the_west_go_to(numbers):
    tale = _cluster()
    tale.job(count=4, spreads=(Spread(DATACENTER, 50, (("west", 75),)),))
    _plan(tale, *numbers)
    return tale


@twins(rules.SPREAD_COUNTS, right=True, wrong=False)
def both_allocs_of_a_spread_go_east_when_an_affinity_outweighs_it(has_affinity):
    tale = _cluster()
    east = (_for(DATACENTER, "east", 100), _for(DATACENTER, "west", -100))
    halves = Spread(DATACENTER, 50, (("west", 50), ("east", 50)))
    tale.job(count=2, spreads=(halves,), affinities=east if has_affinity else ())
    _plan(tale, 1, 2)
    return tale
