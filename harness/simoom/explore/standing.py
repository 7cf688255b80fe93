"""The faults and cordons that stand, and what ends each."""

from collections.abc import Callable, Iterator

from simoom.explore.situation import Situation, Steps
from simoom.scenario.steps import Uncordon
from simoom_faults.agent import KillAgent, Resume, StartAgent, StopAgent
from simoom_faults.disk import FreeDisk
from simoom_faults.network import Heal
from simoom_faults.power import PowerOff, PowerOn
from simoom_faults.step import Step

OfAMachine = Callable[[str], Step]

WAYS_DOWN: tuple[OfAMachine, ...] = (StopAgent, KillAgent, PowerOff)


def mend(now: Situation) -> Steps:
    """End one of the things that stand."""
    if standing := list(standing_faults(now)):
        remedy, node = now.random.choice(standing)
        yield remedy((yield from now.refer_to(node)))


def mend_all(now: Situation) -> Steps:
    for node in (*now.servers, *now.clients):
        yield from bring_back(now, node, node)
    yield from [remedy(node) for remedy, node in standing_faults(now)]


def bring_back(now: Situation, node: str, reference: str) -> Steps:
    for remedy, affected in list(standing_faults(now)):
        if affected == node and remedy is not Uncordon:
            yield remedy(reference)


def any_stands(now: Situation) -> bool:
    return any(standing_faults(now))


def way_up(now: Situation, node: str) -> OfAMachine:
    if not now.view.machines[node].on:
        return PowerOn
    return Resume if now.agent(node) == "paused" else StartAgent


def standing_faults(now: Situation) -> Iterator[tuple[OfAMachine, str]]:
    for node in (*now.servers, *now.clients):
        machine = now.view.machines[node]
        if machine.disk_is_full:
            yield FreeDisk, node
        if now.has_link_fault(node) or machine.clock_offset:
            yield Heal, node
        if now.is_cordoned(node) and now.is_led:
            yield Uncordon, node
        if machine.agent != "up":
            yield way_up(now, node), node
