"""Which links a network fault means, and changing them together."""

from collections.abc import Callable, Sequence
from typing import Literal

from simoom_faults.fault import FaultDidNotLand, confirm, for_each, machine_named
from simoom_faults.machine import Channel, Fleet, Link, LinkFaults, Way

OpenedBy = Literal["either", "peer"]


def all_links(fleet: Fleet) -> list[Link]:
    return [link for machine in fleet.machines.values() for link in machine.links]


def links_of(
    fleet: Fleet,
    node: str,
    peers: Sequence[str] = (),
    only: Channel | None = None,
    opened_by: OpenedBy = "either",
) -> list[Link]:
    """Those between the node and its `peers`, or anyone. If there is none, it says why."""
    machine = machine_named(fleet, node)
    for peer in peers:
        machine_named(fleet, peer)
    links = list(machine.links)
    if machine.is_server:
        links += [link for link in all_links(fleet) if link.way.server == node]
    if peers:
        links = [link for link in links if _other_end(link.way, node) in peers]
        if not links and set(peers) == {node}:
            raise FaultDidNotLand(f"`from` names only {node} itself")
        if not links:
            others = ", ".join(peer for peer in peers if peer != node)
            raise FaultDidNotLand(f"{node} has no link to {others}: clients talk only to servers")
    if only is not None:
        links = [link for link in links if link.way.channel == only]
        if not links:
            to = f" to {', '.join(peers)}" if peers else ""
            raise FaultDidNotLand(f"{node} has no {only} link{to}: only servers gossip, in pairs")
    if opened_by == "peer":
        links = [link for link in links if link.way.server == node]
        if not links:
            raise FaultDidNotLand(
                f"no peer opens a connection to {node}: a client opens all of its own"
            )
    return links


async def change_links(links: Sequence[Link], change: Callable[[Link], LinkFaults]) -> bool:
    """Whether any had to be changed. All are set before the first is confirmed."""
    changed = [link for link in links if change(link) != link.faults]

    # Both go by what stands at that moment, since a step beside this one may have added to it.
    async def set_faults(link: Link) -> None:
        await link.set_faults(change(link))

    async def confirm_faults(link: Link) -> None:
        otherwise = f"{describe(link.way)} does not behave as it was set to"
        await confirm(lambda: link.shows(link.faults), otherwise)

    await for_each(changed, set_faults)
    await for_each(changed, confirm_faults)
    return bool(changed)


def describe(way: Way) -> str:
    kind = "gossip link" if way.channel == "gossip" else "link"
    return f"the {kind} of {way.opener} to {way.server}"


def _other_end(way: Way, node: str) -> str:
    return way.server if way.opener == node else way.opener
