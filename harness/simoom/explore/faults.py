"""The moves that break something, most of them on a client."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import get_args

from simoom.explore import pauses
from simoom.explore.client_traits import other_keys
from simoom.explore.hardware import HARDWARE_FAULTS
from simoom.explore.leaders import MODES
from simoom.explore.server_faults import hit_server, some_server
from simoom.explore.situation import Move, Situation, Steps, StepsGiving
from simoom.explore.standing import WAYS_DOWN, bring_back, way_up
from simoom.scenario.steps import LEADER, Gc, RemoveClient, Repeat, Sleep, Together
from simoom_faults.agent import KillAgent, Pause, RestartAgent, StartAgent, StopAgent
from simoom_faults.disk import Corruption, CorruptState, SaveState, Wipe
from simoom_faults.machine import CrashPoint, Direction
from simoom_faults.network import Heal, Latency, Partition, ResetConnections, Throttle
from simoom_faults.power import PowerOff, Reboot
from simoom_faults.step import Step
from simoom_faults.tasks import KillExecutor, KillTask

_DIRECTIONS: tuple[Direction, ...] = ("both", "both", "both", "both", "out", "in")


def partition(now: Situation) -> Steps:
    if not (nodes := [node for node in now.clients if not now.view.machines[node].cut]):
        return
    node = now.random.choice(now.servers) if now.chance(0.08) else now.pick_node(nodes)
    reference = yield from now.refer_to(node)
    cut = Partition(reference, now.random.choice(MODES), now.random.choice(_DIRECTIONS))
    if len(now.servers) > 1 and node in nodes and now.chance(0.5):  # It has to find another.
        some = now.random.sample(now.servers, now.random.randrange(1, len(now.servers)))
        cut = replace(cut, from_=tuple(sorted(some)))
    yield cut


def outage(now: Situation, *, collect: bool = False) -> Steps:
    cut = partial(Partition, mode=now.random.choice(MODES))
    return _away(now, *[cut] * 4, *[PowerOff] * 4, KillAgent, Pause, collect=collect)


def cut_off(now: Situation) -> Steps:
    return _away(now, partial(Partition, mode=now.random.choice(MODES)))


def agent_outage(now: Situation) -> Steps:
    return _away(now, StopAgent, KillAgent)


def _away(now: Situation, *ways: Callable[[str], Step], collect: bool = False) -> Steps:
    """A client is away until the server has acted on that, and then returns."""
    if nodes := [node for node in now.clients if now.is_sound(node)]:
        node = now.pick_node(nodes)
        reference = yield from now.refer_to(node)
        yield now.random.choice(ways)(reference)
        yield from pauses.eventful_while(now)
        if collect and now.is_led:  # It returns to a server that has forgotten.
            yield Gc(LEADER)
        if now.chance(0.9):
            yield from bring_back(now, node, reference)


def slow_down(now: Situation) -> Steps:
    reference = yield from now.refer_to(now.pick_node(now.clients))
    if now.chance(0.3):
        yield Throttle(reference, now.random.choice((1, 4, 32)))
    else:
        delay = now.random.choice((0.05, 0.2, 0.5, 1.5))
        yield Latency(reference, delay, now.random.choice((0.0, delay / 2)))


def flap(now: Situation) -> Steps:
    reference = yield from now.refer_to(now.pick_node(now.clients))
    away, back = (Sleep(now.random.choice((0.5, 2.0, 4.0, 6.0))) for _ in range(2))
    cut = Partition(reference, now.random.choice(MODES))
    yield Repeat(now.random.randint(2, 3), (cut, away, Heal(reference), back))


def _hit_client(fault: Callable[[str], Step], now: Situation) -> Steps:
    if reference := (yield from running_client(now)):
        yield fault(reference)


def reboot(now: Situation) -> Steps:
    if reference := (yield from running_client(now)):
        yield Reboot(reference, now.random.choice((0.0, 0.0, 2.0, 6.0, 15.0)))


def collect_on_client(now: Situation) -> Steps:
    """What an agent has forgotten shows when it next starts."""
    if reference := (yield from running_client(now)):
        yield Gc(reference)
        if now.chance(0.4):
            yield from now.random.choice((pauses.a_while, pauses.long_while))(now)
            yield RestartAgent(reference)


def hit_several(now: Situation) -> Steps:
    nodes = [node for node in (*now.clients, *now.servers) if now.is_running(node)]
    if len(nodes) > 1:
        faults: tuple[Callable[[str], Step], ...] = (RestartAgent, Reboot, PowerOff, KillAgent)
        fault = now.random.choice(faults)
        struck = now.random.sample(nodes, now.random.randint(2, len(nodes)))
        yield Together(tuple((fault(node),) for node in struck))


def arm_crash(now: Situation) -> Steps:
    nodes = now.running_clients()
    if not nodes or not now.reach.capabilities.has(["crash points"]):
        return
    node, point = now.pick_node(nodes), now.random.choice(get_args(CrashPoint))
    if now.chance(0.15) and (server := some_server(now)):
        node, point = server, "after-state-write"
    reference = yield from now.refer_to(node)
    now.armed[node] = None
    yield KillAgent(reference, point, now.random.choice((0, 0, 0, 1, 2, 4)))


def _hit_process(fault: Callable[[str, str | None], Step], now: Situation) -> Steps:
    soon = now.now + now.reach.reaction_seconds
    runs = now.live_runs()
    # One task's end can stop its siblings, and a stop in progress ends them at any moment.
    fleeting = {run.alloc for run in runs if now.scripted_end(run) <= soon}
    wanted = {id for id, alloc in now.view.allocs.items() if alloc.desired == "run"} - fleeting
    if runs := [run for run in runs if run.alloc in wanted]:
        node = now.pick_node([run.node for run in runs])
        run = now.random.choice([run for run in runs if run.node == node])
        label = yield from now.label(run)
        if label and now.view.runs[run.id].alive:
            has_siblings = len(now.view.latest_runs[run.alloc]) > 1
            yield fault(label, run.task if has_siblings and now.chance(0.6) else None)


def damage_state(now: Situation) -> Steps:
    if not (nodes := _clients_with_state(now)):
        return
    node = now.pick_node(nodes)
    reference = yield from now.refer_to(node)
    # Damaged bytes are all much the same to an agent; a DB that is sound but wrong is not.
    sound: tuple[Corruption, ...] = ("delete", "rollback", "drop-task-state", "drop-task-state")
    how = now.random.choice(sound if now.chance(0.6) else get_args(Corruption))
    if node in now.saved and now.chance(0.5):
        how = "rollback"
    fault = CorruptState(reference, how)
    if how == "rollback" and node not in now.saved:
        now.saved.add(node)
        yield SaveState(reference)
    elif now.reach.capabilities.has(fault.needs):
        yield from _while_down(now, node, reference, fault)


def wipe(now: Situation) -> Steps:
    if nodes := _clients_with_state(now):
        node = now.pick_node(nodes)
        reference = yield from now.refer_to(node)
        fault = Wipe(reference, "alloc-dirs" if now.chance(0.5) else "data-dir")
        yield from _while_down(now, node, reference, fault)


def redescribe(now: Situation) -> Steps:
    if now.shape.described and (nodes := now.running_clients()):
        node = now.pick_node(nodes)
        reference, client = (yield from now.refer_to(node)), now.view.machines[node].shape
        assert client is not None
        yield StopAgent(reference)
        yield StartAgent(reference, set=other_keys(now.random, client))


def remove_client(now: Situation) -> Steps:
    nodes = [node for node in now.clients if node not in now.armed]
    # Before anything has run, it could be the only one where anything can.
    if nodes and len(now.clients) > 1 and now.view.runs:
        node = now.pick_node(nodes)
        reference = yield from now.refer_to(node)
        now.clients.remove(node)
        yield RemoveClient(reference)


def _while_down(now: Situation, node: str, reference: str, fault: Step) -> Steps:
    yield now.random.choice(WAYS_DOWN)(reference)
    yield fault
    if now.chance(0.7):
        yield way_up(now, node)(reference)


def running_client(now: Situation) -> StepsGiving[str | None]:
    nodes = now.running_clients()
    return (yield from now.refer_to(now.pick_node(nodes))) if nodes else None


def _clients_with_state(now: Situation) -> list[str]:
    """An agent that has only just started may not have a DB yet, nor one whose disk is full."""
    started_by = now.now - 5 * now.reach.reaction_seconds
    machines = now.view.machines
    writing = (node for node in now.running_clients() if not machines[node].disk_is_full)
    return [node for node in writing if machines[node].changed_at < started_by]


forgotten_outage = partial(outage, collect=True)
restart_agent = partial(_hit_client, RestartAgent)
kill_task = partial(_hit_process, KillTask)

FAULTS: dict[Move, int] = {
    outage: 2,
    partition: 4,
    slow_down: 2,
    flap: 1,
    partial(_hit_client, ResetConnections): 1,
    partial(_hit_client, KillAgent): 2,
    partial(_hit_client, StopAgent): 1,
    restart_agent: 2,
    partial(_hit_client, Pause): 2,
    partial(_hit_client, PowerOff): 3,
    collect_on_client: 2,
    reboot: 2,
    hit_server: 2,
    hit_several: 1,
    arm_crash: 2,
    kill_task: 2,
    partial(_hit_process, KillExecutor): 1,
    damage_state: 3,
    wipe: 1,
    remove_client: 1,
    redescribe: 2,
    **HARDWARE_FAULTS,
}
