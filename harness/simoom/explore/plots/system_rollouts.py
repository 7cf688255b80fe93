"""Updates of system jobs: their pace, and nodes that are passed over."""

from functools import partial

from simoom.explore import operations
from simoom.explore.plots import moves
from simoom.explore.plots.jobs import NO_RESTARTS, Block, group, job, released, rule, task
from simoom.explore.plots.moves import SECOND_CLIENT, after, rest, restart_server, start
from simoom.explore.plots.rollouts import PACE
from simoom.explore.plots.setup import Setup
from simoom.explore.situation import Move, Situation, Steps
from simoom.scenario.steps import Cordon, Submit, Uncordon
from simoom_faults.network import Heal, Partition

ONE_BY_ONE: Block = PACE | {"MaxParallel": 1, "Stagger": 25}


def system_job(name: str, update: Block, *tasks: Block) -> Block:
    policies = {"Update": update, "RestartPolicy": NO_RESTARTS, "Disconnect": {"LostAfter": 900}}
    return job(name, "system", group("app", *tasks, **policies))


def has_deployments(setup: Setup) -> bool:
    return setup.reach.capabilities.scheduler == "reference"  # Nomad lacks them before 1.11.


def system_rollout(setup: Setup) -> Move:
    setup.cluster(clients=3)
    update = ONE_BY_ONE | {"MaxParallel": setup.pick("max_parallel", 1, 2)}
    if has_deployments(setup):
        update |= setup.pick("canary", {}, {"Canary": 30}, {"Canary": 50, "AutoPromote": True})
        update |= {"AutoRevert": setup.pick("auto_revert", True, False)}
    good, bad = (system_job("monitor", update, each) for each in (task("app"), task("app", 15, 1)))
    first, second = setup.add(good), setup.add(released(good, 1))
    narrower = released(good, 1) | {"Constraints": [rule("!=", "client-3")]}
    third = setup.add(setup.pick("next", bad, bad, narrower))
    # A node is passed over for a while, and then has its turn.
    closing, opening = setup.pick(
        "passed over",
        ((), ()),
        ((Cordon(SECOND_CLIENT),), (Uncordon(SECOND_CLIENT),)),
        ((Partition(SECOND_CLIENT),), (Heal(SECOND_CLIENT),)),
    )
    unproven = partial(moves.kill, which=lambda alloc: alloc.version == 1)
    troubles: list[Move] = [moves.evaluate, restart_server, operations.add_client, unproven]

    def story(now: Situation) -> Steps:
        yield Submit(first)
        yield from closing
        yield from start(second)
        yield from after(now, 10)
        yield from setup.pick("mishap", *troubles)(now)
        yield from rest(now)
        yield from operations.promote(now)
        yield from rest(now)
        yield from opening
        yield from rest(now)
        yield from start(third)
        yield from after(now, 90)
        yield from setup.pick("at last", moves.evaluate, operations.add_client)(now)
        yield from rest(now)

    return story


def stragglers(setup: Setup) -> Move:
    """Two nodes miss a whole rollout. They return together, and must still take turns."""
    setup.cluster(clients=3)
    monitor = system_job("monitor", ONE_BY_ONE)
    first, second = setup.add(monitor), setup.add(released(monitor, 1))
    cut_off = setup.pick("cut off", True, False)

    def story(now: Situation) -> Steps:
        late = now.clients[1:]
        yield Submit(first)
        yield from map(Partition if cut_off else Cordon, late)
        for node in late if cut_off else ():
            yield from moves.until_missed(now, node)
        yield from start(second)
        yield from rest(now)
        yield from map(Heal if cut_off else Uncordon, late)
        for _ in range(2):  # An eval that has nothing to do with the rollout gives nobody a turn.
            yield from after(now, 8)
            yield from moves.evaluate(now)
        yield from rest(now)

    return story
