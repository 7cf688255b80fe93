"""Random moves against the servers. Those that need several have nothing to act on with one."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from simoom.explore import leaders, pauses
from simoom.explore.leaders import DIRECTIONS, MODES
from simoom.explore.situation import Move, Situation, Steps, StepsGiving
from simoom.explore.standing import WAYS_DOWN, bring_back, way_up
from simoom.scenario.steps import Evaluate, Sleep, StopJob, Submit
from simoom_faults.agent import Pause, RestartAgent
from simoom_faults.disk import Corruption, CorruptState, Wipe
from simoom_faults.network import Latency, Partition, ResetConnections
from simoom_faults.power import Reboot
from simoom_faults.step import Step

_CATCHING_UP_SECONDS = 10.0


def some_server(now: Situation) -> str | None:
    """One that runs, and mostly the leader."""
    running = [server for server in now.servers if now.is_running(server)]
    if now.view.leader in running and now.chance(0.7):
        return now.view.leader
    return now.random.choice(running) if running else None


def _one_of_several(now: Situation) -> StepsGiving[str | None]:
    server = some_server(now) if len(now.servers) > 1 else None
    return (yield from now.refer_to(server)) if server else None


def hit_server(now: Situation) -> Steps:
    if server := some_server(now):
        faults: tuple[Callable[[str], Step], ...] = (*WAYS_DOWN, RestartAgent, Reboot, Pause)
        yield now.random.choice(faults)((yield from now.refer_to(server)))


def cut_server(now: Situation) -> Steps:
    """Most of these cuts are partial, so that the machines disagree on who is gone."""
    if len(now.servers) == 1 or not (server := some_server(now)):
        return
    peer = now.random.choice([each for each in now.servers if each != server])
    reference = yield from now.refer_to(server)
    scopes: list[dict[str, Any]] = [
        {},
        {"from_": now.peers_of(reference)},
        {"from_": (peer,)},
        {"from_": (now.pick_node(now.clients),)},
        {"from_": tuple(now.clients)},
        {"from_": (peer, now.pick_node(now.clients))},
        {"only": "rpc"},
        {"only": "gossip"},
        {"opened_by": "peer"},
        {"opened_by": "peer", "only": "rpc"},
    ]
    direction = now.random.choice(DIRECTIONS)
    yield Partition(reference, now.random.choice(MODES), direction, **now.random.choice(scopes))
    if now.chance(0.6):
        yield from pauses.a_while(now)
        yield from now.meanwhile()
        yield from pauses.a_while(now)
        yield from bring_back(now, server, reference)


def disturb_server(now: Situation) -> Steps:
    if reference := (yield from _one_of_several(now)):
        peers = now.random.choice(((), now.peers_of(reference)))
        slow = Latency(reference, now.random.choice((0.02, 0.1, 0.2)), from_=peers)
        yield now.random.choice((slow, ResetConnections(reference, peers)))


def change_leader(now: Situation) -> Steps:
    if len(now.servers) > 1 and now.servers_are_sound:
        yield from leaders.change_of_leader(now)


def lose_quorum(now: Situation) -> Steps:
    if len(now.servers) > 1 and now.servers_are_sound:
        yield from leaders.lose_quorum(now, now.random.choice((10, 30, 60)))


def write_via_deposed(now: Situation) -> Steps:
    """It must not accept what the next leader will never hear of."""
    if len(now.servers) == 1 or not now.servers_are_sound or now.view.leader is None:
        return
    old = yield from now.refer_to(now.view.leader)
    cut, remedy = now.random.choice((leaders.cut_from_peers, leaders.cut_from_all))(now, old)
    yield cut
    yield from now.random.choice((pauses.instant, leaders.until_led))(now)
    if labels := [label for label, entry in now.jobs.items() if entry.id in now.view.jobs]:
        label = now.random.choice(labels)
        update = Submit(label, env=now.next_release(), wait=False)
        nudge = update if now.is_parent(now.jobs[label].id) else Evaluate(label)
        writes = (update, update, StopJob(label, purge=now.chance(0.5)), nudge)
        yield replace(now.random.choice(writes), via=old)
    yield from leaders.until_led(now)
    yield remedy


def damage_follower(now: Situation, *, may_change_leader: bool = True) -> Steps:
    """Never so many in a run that a majority could have forgotten a write."""
    spared = len(now.servers) - len(now.damaged_servers) > now.shape.majority
    if not (spared and now.servers_are_sound) or (follower := now.view.follower) is None:
        return
    now.damaged_servers.add(follower)
    reference = yield from now.refer_to(follower)
    damages: tuple[Corruption, ...] = ("delete", "truncate", "garbage", "zero-page")
    damage = CorruptState(reference, now.random.choice(damages))
    yield now.random.choice(WAYS_DOWN)(reference)
    yield now.random.choice((damage, Wipe(reference, "data-dir")))
    yield way_up(now, follower)(reference)
    yield Sleep(_CATCHING_UP_SECONDS)
    if may_change_leader and now.chance(0.7):  # What it has failed to get back shows once it leads.
        yield from change_leader(now)


SERVER_FAULTS: dict[Move, int] = {
    hit_server: 4,
    cut_server: 4,
    change_leader: 3,
    lose_quorum: 2,
    write_via_deposed: 2,
    damage_follower: 2,
    disturb_server: 1,
}
