"""Faults on the links between clients and the server. They combine, and stand until healed."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import ClassVar

from simoom_faults.fault import Fault, FaultDidNotLand, confirm, machine_named, running_machine
from simoom_faults.machine import CutMode, Direction, Fleet, Link, LinkFaults
from simoom_faults.step import Node, Positive, Seconds


@dataclass(frozen=True)
class Partition(Fault):
    """Cut a client off from the server, or the server from every client."""

    keyword: ClassVar[str] = "partition"
    node: Node
    mode: CutMode = "stall"
    direction: Direction = "both"

    async def inject(self, fleet: Fleet) -> bool:
        direction = self.direction
        if machine_named(fleet, self.node).is_server:
            direction = _AS_CLIENTS_SEE_IT[direction]

        def cut(standing: LinkFaults) -> LinkFaults:
            adds_other_way = standing.cut == self.mode and standing.direction != direction
            # A connection that is refused carries nothing either way.
            both_ways = adds_other_way or self.mode == "refuse"
            return replace(standing, cut=self.mode, direction="both" if both_ways else direction)

        return await _change_links(fleet, self.node, cut)

    def undo(self) -> Fault:
        return Heal(self.node)


@dataclass(frozen=True)
class Latency(Fault):
    """Delay a node's traffic each way, give or take `jitter`."""

    keyword: ClassVar[str] = "latency"
    node: Node
    delay: Seconds
    jitter: Seconds = 0.0

    async def inject(self, fleet: Fleet) -> bool:
        def slow(standing: LinkFaults) -> LinkFaults:
            return replace(standing, delay_seconds=self.delay, jitter_seconds=self.jitter)

        return await _change_links(fleet, self.node, slow)

    def undo(self) -> Fault:
        return Heal(self.node)


@dataclass(frozen=True)
class Throttle(Fault):
    """Limit a node's traffic to `rate` KB/s each way."""

    keyword: ClassVar[str] = "throttle"
    node: Node
    rate: Positive

    async def inject(self, fleet: Fleet) -> bool:
        return await _change_links(
            fleet, self.node, lambda standing: replace(standing, rate_kb_per_s=self.rate)
        )

    def undo(self) -> Fault:
        return Heal(self.node)


@dataclass(frozen=True)
class ResetConnections(Fault):
    """Break a node's open connections once; new ones work."""

    keyword: ClassVar[str] = "reset_connections"
    effects = ("breaks-connections",)
    node: Node

    async def inject(self, fleet: Fleet) -> bool:
        await running_machine(fleet, self.node)
        for client, link in _links(fleet, self.node).items():
            if await fleet.machines[client].is_on() and not await link.reset_connections():
                raise FaultDidNotLand(f"{client} still has a connection from before the reset")
        return True


@dataclass(frozen=True)
class Heal(Fault):
    """End a node's network faults, or with no node all of them."""

    keyword: ClassVar[str] = "heal"
    node: Node | None = None

    async def inject(self, fleet: Fleet) -> bool:
        return await _change_links(fleet, self.node, lambda _: LinkFaults())


_AS_CLIENTS_SEE_IT: dict[Direction, Direction] = {"both": "both", "out": "in", "in": "out"}


def _links(fleet: Fleet, node: str | None) -> dict[str, Link]:
    """By client: its own link or, for the server or no node, every client's."""
    if node is not None and (links := machine_named(fleet, node).links):
        return {node: links[0]}
    return {name: link for name, each in fleet.machines.items() for link in each.links}


async def _change_links(
    fleet: Fleet, node: str | None, change: Callable[[LinkFaults], LinkFaults]
) -> bool:
    changed = {}
    for client, link in _links(fleet, node).items():
        wanted = change(link.faults)
        if wanted != link.faults:
            await link.set_faults(wanted)
            changed[client] = link
    for client, link in changed.items():
        await _confirm_link(client, link)
    return bool(changed)


async def _confirm_link(client: str, link: Link) -> None:
    # Asks for what stands now, since a step running beside this one may have added to it.
    await confirm(
        lambda: link.shows(link.faults), f"the link of {client} does not behave as it was set to"
    )
