"""What plots are made of: waits, and faults that last no longer than they must."""

from collections.abc import Callable

from simoom.checks.claims import rows
from simoom.explore import faults, leaders, operations
from simoom.explore.leaders import MODES
from simoom.explore.situation import Move, Situation, Steps
from simoom.explore.standing import bring_back
from simoom.history.records import SERVER, AllocChanged
from simoom.scenario.steps import (
    LEADER,
    Evaluate,
    Gc,
    Query,
    Settle,
    Sleep,
    StopAlloc,
    Submit,
    Wait,
)
from simoom_faults.agent import KillAgent, RestartAgent, StartAgent
from simoom_faults.network import Partition
from simoom_faults.power import PowerOff, Reboot
from simoom_faults.step import Step
from simoom_faults.tasks import KillTask

Which = Callable[[AllocChanged], bool]

# Work starts on the only client, and a second joins to take it over.
FIRST_CLIENT, SECOND_CLIENT = "client-1", "client-2"

# A grace, after an agent has had its time to find a restarted server.
_STILL_SECONDS = 45.0
_LONGEST_REST_SECONDS = 900.0


def start(*labels: str) -> Steps:
    return (Submit(label, wait=False) for label in labels)


def after(now: Situation, seconds: float) -> Steps:
    yield Sleep(now.reach.paced(seconds))


def rest(now: Situation) -> Steps:
    """Until whatever has gone wrong has stood for too long. The next step might mend it."""
    if now.reach.real_time:
        yield Settle(horizon=now.reach.longest_pause_seconds)
    else:
        yield Settle(quiet=_STILL_SECONDS, within=_LONGEST_REST_SECONDS)


def until_missed(now: Situation, reference: str) -> Steps:
    shape, restarted = now.shape, len(now.view.elections) > 1 or now.term_renewed_at > 0
    ttl = shape.failover_heartbeat if restarted else shape.longest_ttl
    missed = Query("nodes", {"node": (reference,), "status": ("disconnected", "down")})
    yield Wait(missed, within=Wait(missed).within + ttl + shape.heartbeat_grace)


def cut(now: Situation) -> Steps:
    yield Partition(
        FIRST_CLIENT, now.random.choice(MODES), now.random.choice(("both", "both", "out"))
    )


def come_back(now: Situation) -> Steps:
    return bring_back(now, FIRST_CLIENT, FIRST_CLIENT)


def doing(*steps: Step) -> Move:
    return lambda now: iter(steps)


def in_turn(*moves: Move) -> Move:
    return lambda now: (step for move in moves for step in move(now))


def pause(seconds: float) -> Move:
    return lambda now: after(now, seconds)


def nothing(now: Situation) -> Steps:
    return iter(())


def restart_server(now: Situation) -> Steps:
    """Whoever leads next starts from what was stored. Only a power cut loses what is unsynced."""
    if len(now.servers) > 1:
        yield from leaders.change_of_leader(now)
    elif now.chance(0.3):
        yield from (KillAgent(SERVER), StartAgent(SERVER))
    else:
        yield now.random.choice((RestartAgent(SERVER), Reboot(SERVER)))


def server_outage(now: Situation, seconds: float = 40) -> Steps:
    """Nobody leads, for long enough that a timer may run out meanwhile."""
    if len(now.servers) > 1:
        yield from leaders.lose_quorum(now, seconds)
    else:
        yield Reboot(SERVER, now.reach.paced(seconds))


def server_crash(now: Situation, meanwhile: Move = nothing, skip: int = 0) -> Steps:
    """The leader dies as soon as it has next stored anything, and so before it can act on that."""
    leader = now.view.leader
    if leader is None or not now.reach.capabilities.has(["crash points"]):
        yield from meanwhile(now)
        yield from restart_server(now)
        return
    reference = yield from now.refer_to(leader)
    yield KillAgent(reference, "after-state-write", skip)
    yield from meanwhile(now)
    yield from after(now, 30)
    if now.agent(leader) == "up":
        now.armed[leader] = None
    yield RestartAgent(reference)


def restart_agent(now: Situation) -> Steps:
    if reference := (yield from faults.running_client(now)):
        if now.chance(0.5):
            yield RestartAgent(reference)
        else:
            yield from (KillAgent(reference), StartAgent(reference))


def reboot(now: Situation) -> Steps:
    if reference := (yield from faults.running_client(now)):
        yield Reboot(reference)


def lose_node(now: Situation) -> Steps:
    """Another has joined, so its work has somewhere to go."""
    if reference := (yield from faults.running_client(now)):
        yield from operations.add_client(now)
        yield PowerOff(reference)
        yield from until_missed(now, reference)


def collect(now: Situation) -> Steps:
    """Everywhere. What was forgotten shows at the next eval."""
    yield from map(Gc, (LEADER, *now.running_clients()))
    yield from evaluate(now)


def evaluate(now: Situation) -> Steps:
    known = ((job, label) for job, label in now.first_releases.items() if job in now.view.jobs)
    return (Evaluate(label) for job, label in known if not now.is_parent(job))


def running(now: Situation, which: Which = lambda alloc: True) -> list[rows.Run]:
    """One run, which is not about to end, for each such alloc that is wanted. By name."""
    runs = {run.alloc: run for run in now.lasting_runs(which)}
    return sorted(runs.values(), key=lambda run: run.name)


def kill(now: Situation, which: Which = lambda alloc: True, most: int = 1) -> Steps:
    for run in running(now, which)[:most]:
        if (label := (yield from now.label(run))) and now.view.runs[run.id].alive:
            yield KillTask(label)


def stop_alloc(now: Situation, which: Which = lambda alloc: True) -> Steps:
    for run in running(now, which)[:1]:
        if label := (yield from now.label(run)):
            yield StopAlloc(label)
