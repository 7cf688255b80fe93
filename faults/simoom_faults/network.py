"""Faults on the links between machines. They combine, and stand until healed."""

from dataclasses import dataclass, replace
from typing import ClassVar

from simoom_faults.fault import (
    Fault,
    FaultUnconfirmed,
    for_each,
    machine_named,
    running_machine,
    set_clock,
)
from simoom_faults.links import OpenedBy, all_links, change_links, describe, links_of
from simoom_faults.machine import Channel, CutMode, Direction, Fleet, Link, LinkFaults, Machine
from simoom_faults.step import Node, Positive, Seconds

_FROM_THE_OTHER_END: dict[Direction, Direction] = {"both": "both", "out": "in", "in": "out"}


@dataclass(frozen=True)
class Partition(Fault):
    """Cut a machine off from all others, or `from` some."""

    keyword: ClassVar[str] = "partition"
    node: Node
    mode: CutMode = "stall"
    direction: Direction = "both"
    from_: tuple[Node, ...] = ()
    only: Channel | None = None
    opened_by: OpenedBy = "either"

    async def inject(self, fleet: Fleet) -> bool:
        links = links_of(fleet, self.node, self.from_, self.only, self.opened_by)
        return await change_links(links, self._cut)

    def _cut(self, link: Link) -> LinkFaults:
        standing, direction = link.faults, self.direction
        if link.way.opener != self.node:
            direction = _FROM_THE_OTHER_END[direction]
        adds_other_way = standing.cut == self.mode and standing.direction != direction
        # A connection that is refused carries nothing either way.
        both_ways = adds_other_way or self.mode == "refuse"
        return replace(standing, cut=self.mode, direction="both" if both_ways else direction)

    def undo(self) -> Fault:
        return Heal(self.node, self.from_)


@dataclass(frozen=True)
class Latency(Fault):
    """Delay a node's traffic each way, give or take `jitter`."""

    keyword: ClassVar[str] = "latency"
    node: Node
    delay: Seconds
    jitter: Seconds = 0.0
    from_: tuple[Node, ...] = ()

    async def inject(self, fleet: Fleet) -> bool:
        return await change_links(
            links_of(fleet, self.node, self.from_),
            lambda link: replace(link.faults, delay_seconds=self.delay, jitter_seconds=self.jitter),
        )

    def undo(self) -> Fault:
        return Heal(self.node, self.from_)


@dataclass(frozen=True)
class Throttle(Fault):
    """Limit a node's traffic to `rate` KB/s each way."""

    keyword: ClassVar[str] = "throttle"
    node: Node
    rate: Positive
    from_: tuple[Node, ...] = ()

    async def inject(self, fleet: Fleet) -> bool:
        return await change_links(
            links_of(fleet, self.node, self.from_),
            lambda link: replace(link.faults, rate_kb_per_s=self.rate),
        )

    def undo(self) -> Fault:
        return Heal(self.node, self.from_)


@dataclass(frozen=True)
class ResetConnections(Fault):
    """Break a node's open connections once; new ones work."""

    keyword: ClassVar[str] = "reset_connections"
    effects = ("breaks-connections",)
    node: Node
    from_: tuple[Node, ...] = ()

    async def inject(self, fleet: Fleet) -> bool:
        await running_machine(fleet, self.node)

        async def reset(link: Link) -> None:
            if await fleet.machines[link.way.opener].is_on() and not await link.reset_connections():
                raise FaultUnconfirmed(
                    f"{describe(link.way)} still has a connection from before the reset"
                )

        await for_each(links_of(fleet, self.node, self.from_), reset)
        return True


@dataclass(frozen=True)
class Heal(Fault):
    """End a node's network faults and put its clock back, or with no node everyone's."""

    keyword: ClassVar[str] = "heal"
    node: Node | None = None
    from_: tuple[Node, ...] = ()  # Heals only those links, and no clock.

    def __post_init__(self) -> None:
        if self.from_ and self.node is None:
            raise ValueError("`from` names the other ends of a node's links, so it needs `node`")

    async def inject(self, fleet: Fleet) -> bool:
        shifted = [machine for machine in self._clocks(fleet) if machine.clock_offset]

        async def put_back(machine: Machine) -> None:
            await set_clock(machine, 0.0)

        # First, so that machines that meet again agree on the time.
        await for_each(shifted, put_back)
        # A link does not remember which of its ends a fault named, so either end heals it.
        links = all_links(fleet) if self.node is None else links_of(fleet, self.node, self.from_)
        return await change_links(links, lambda _: LinkFaults()) or bool(shifted)

    def _clocks(self, fleet: Fleet) -> list[Machine]:
        if self.node is None:
            return list(fleet.machines.values())
        return [] if self.from_ else [machine_named(fleet, self.node)]
