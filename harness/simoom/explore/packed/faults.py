"""The faults that open a round of a packed scenario. What they leave standing ends with the round.

Each takes the round's client, and may take for granted neither that it is sound nor that the
servers have a leader: another fault may have come first.
"""

from collections.abc import Callable
from dataclasses import replace

from simoom.explore import client_traits, leaders, operations, server_faults
from simoom.explore.leaders import MODES
from simoom.explore.situation import Situation, Steps
from simoom.explore.standing import way_up
from simoom.scenario.steps import (
    LEADER,
    Cordon,
    Drain,
    Gc,
    RestoreSnapshot,
    SaveSnapshot,
    Sleep,
)
from simoom_faults.agent import KillAgent, Pause, RestartAgent, StartAgent, StopAgent
from simoom_faults.clock import ShiftClock
from simoom_faults.disk import CorruptState, FillDisk, FreeDisk, SaveState, Wipe
from simoom_faults.network import Heal, Latency, Partition, ResetConnections
from simoom_faults.power import PowerOff, Reboot
from simoom_faults.step import Step

Fault = Callable[[Situation, str], Steps]

_STOPS_WITHIN_SECONDS = 15.0


def _bring_down(now: Situation, node: str, *ways: Callable[[str], Step]) -> Steps:
    """An agent that hangs when it is asked to stop is killed, as a service manager would do."""
    step = now.random.choice(ways)(node)
    yield replace(step, within=_STOPS_WITHIN_SECONDS) if isinstance(step, StopAgent) else step
    if now.agent(node) == "up":
        yield KillAgent(node)


def cut(now: Situation, node: str) -> Steps:
    yield Partition(node, now.random.choice(MODES), now.random.choice(("both",) * 4 + ("in",)))


def power_off(now: Situation, node: str) -> Steps:
    yield PowerOff(node)


def agent_down(now: Situation, node: str) -> Steps:
    if now.is_running(node):
        yield from _bring_down(now, node, KillAgent, KillAgent, StopAgent, Pause)


def agent_restart(now: Situation, node: str) -> Steps:
    if now.view.machines[node].disk_is_full:  # Nomad would refuse to start.
        yield FreeDisk(node)
    if now.is_running(node):
        yield from _bring_down(now, node, StopAgent, KillAgent)
        yield StartAgent(node)


def reboot(now: Situation, node: str) -> Steps:
    if now.view.machines[node].disk_is_full:
        yield FreeDisk(node)
    yield Reboot(node)


def flap(now: Situation, node: str) -> Steps:
    """It is missed, returns for an instant, and is cut off again."""
    missed_after = now.shape.longest_ttl + now.shape.heartbeat_grace
    yield from (Partition(node), Sleep(missed_after + 1), Heal(node))
    yield from (Sleep(now.random.choice((0.2, 1.0, 3.0))), Partition(node))


def poor_link(now: Situation, node: str) -> Steps:
    if now.view.machines[node].on and now.chance(0.4):
        yield ResetConnections(node)
    yield Latency(node, now.random.choice((0.2, 0.6)))


def drain(now: Situation, node: str) -> Steps:
    if now.is_led:
        deadline, spares_system = now.random.choice((4.0, 12.0, 3600.0)), now.chance(0.2)
        if now.chance(0.2):
            yield Drain(node, force=True, ignore_system=spares_system)
        else:
            yield Drain(node, deadline, ignore_system=spares_system)


def cordon(now: Situation, node: str) -> Steps:
    """The client, or all the others, so that its work has nowhere to go."""
    if now.is_led:
        others = [each for each in now.clients if each != node]
        yield from map(Cordon, now.random.choice(([node], others, others, now.clients)))


def client_clock(now: Situation, node: str) -> Steps:
    yield ShiftClock(node, now.random.choice((45.0, 3600.0)) * now.random.choice((1, -1)))


def client_disk(now: Situation, node: str) -> Steps:
    yield FillDisk(node)


def client_gc(now: Situation, node: str) -> Steps:
    if now.is_running(node):
        yield Gc(node)
        if now.chance(0.5):
            yield from agent_restart(now, node)


def lost_state(now: Situation, node: str) -> Steps:
    """Its agent starts again on a disk that lacks something."""
    if not now.is_running(node) or now.view.machines[node].disk_is_full:
        return
    loss: Step = now.random.choice(
        (
            *(CorruptState(node, "delete"), CorruptState(node, "rollback")),
            *(Wipe(node, "alloc-dirs"), Wipe(node, "data-dir")),
            CorruptState(node, now.random.choice(("truncate", "zero-page", "flip-bit"))),
        )
    )
    if loss == CorruptState(node, "rollback"):
        yield from (SaveState(node), Sleep(4.0))
    yield from _bring_down(now, node, KillAgent, StopAgent, PowerOff)
    yield loss
    yield way_up(now, node)(node)


def other_settings(now: Situation, node: str) -> Steps:
    machine = now.view.machines[node]
    if now.is_running(node) and machine.shape and not machine.disk_is_full:
        yield from _bring_down(now, node, StopAgent)
        yield StartAgent(node, set=client_traits.other_keys(now.random, machine.shape))


def new_client(now: Situation, node: str) -> Steps:
    if now.servers_are_sound and len(now.clients) == len(now.shape.client_names):
        yield from operations.join(now, {"meta": {"rack": "r3"}})


def _can_spare_a_server(now: Situation) -> bool:
    """A Nomad server that has lost its data may have no vote for minutes, with none elected."""
    return now.servers_are_sound and not now.damaged_servers


def leader_lost(now: Situation, node: str) -> Steps:
    """A lone server is restarted instead."""
    if not _can_spare_a_server(now):
        return
    if len(now.servers) == 1:
        yield now.random.choice((RestartAgent, Reboot))(LEADER)
        yield Sleep(3.0)
    else:
        yield from leaders.unseat_leader(now, now.random.choice(leaders.UNSEATINGS))


def leader_returns(now: Situation, node: str) -> Steps:
    if _can_spare_a_server(now) and len(now.servers) > 1:
        yield from leaders.come_back_to_lead(now)


def quorum_lost(now: Situation, node: str) -> Steps:
    seconds = now.random.choice((6.0, 14.0))
    if _can_spare_a_server(now) and len(now.servers) > 1:
        yield from leaders.lose_quorum(now, seconds)
    elif len(now.servers) == 1 and now.servers_are_sound:
        yield from (Reboot(LEADER, seconds), Sleep(3.0))


def follower_cut(now: Situation, node: str) -> Steps:
    """It falls behind, and its clients still reach it."""
    if _can_spare_a_server(now) and (follower := now.view.follower):
        cut_off, _ = leaders.cut_from_peers(now, (yield from now.refer_to(follower)))
        yield cut_off


def server_damaged(now: Situation, node: str) -> Steps:
    yield from server_faults.damage_follower(now, may_change_leader=False)


def server_gc(now: Situation, node: str) -> Steps:
    if now.is_led:
        yield Gc(LEADER)


def snapshot(now: Situation, node: str) -> Steps:
    if now.servers_are_sound:
        yield SaveSnapshot()
        yield from now.meanwhile()
        yield Sleep(now.random.choice((2.0, 8.0)))
        yield RestoreSnapshot()


def server_clock(now: Situation, node: str) -> Steps:
    if server := server_faults.some_server(now):
        by = now.random.choice((8.0, 20.0, 45.0, 45.0, 600.0, 7200.0)) * now.random.choice((1, -1))
        yield ShiftClock((yield from now.refer_to(server)), by)


def server_disk(now: Situation, node: str) -> Steps:
    if _can_spare_a_server(now) and (server := server_faults.some_server(now)):
        yield FillDisk((yield from now.refer_to(server)))


# Each round has one of these,
FIRST_FAULTS: tuple[Fault, ...] = (
    *(cut, cut, cut, cut, power_off, power_off, agent_down, agent_down, flap),
    *(drain, drain, drain, cordon, cordon, client_disk, client_clock, agent_restart),
    *(leader_lost, leader_lost, server_clock),
)
# and then one or two of these, while the first stands.
FURTHER_FAULTS: tuple[Fault, ...] = (
    *(cut, power_off, agent_down, agent_restart, agent_restart, agent_restart, reboot, poor_link),
    *(drain, drain, cordon, client_clock, client_disk, client_gc, lost_state, lost_state),
    *(other_settings, new_client, server_gc, server_gc, server_gc, snapshot),
    *(leader_lost, leader_lost, leader_lost, leader_returns, quorum_lost, server_damaged),
    *(server_clock, server_disk, follower_cut),
)
# After they have been undone, one of these shows what a machine has failed to store.
LAST_FAULTS: tuple[Fault | None, ...] = (
    *(agent_restart, agent_restart, agent_restart, reboot, client_gc, server_gc),
    *[None] * 5,
)
