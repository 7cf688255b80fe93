"""The ways in which one of several servers stops leading, and another begins.

A leader that dies takes its timers with it. One that is cut off or frozen lives on with them, and
may be elected again, so most ways leave its process alive.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from simoom.explore.situation import Move, Situation, Steps, StepsGiving
from simoom.scenario.steps import LEADER, Query, Sleep, Wait
from simoom_faults.agent import KillAgent, Pause, Resume, StartAgent, StopAgent
from simoom_faults.machine import CutMode, Direction
from simoom_faults.network import Heal, Partition
from simoom_faults.power import PowerOff, PowerOn
from simoom_faults.step import Step

# It takes a reference to a server, and gives a fault with its remedy.
Unseating = Callable[[Situation, str], tuple[Step, Step]]

MODES: tuple[CutMode, ...] = ("stall", "stall", "drop", "refuse")
DIRECTIONS: tuple[Direction, ...] = ("both", "both", "out", "in")
ELECTION_SECONDS = 6.0
_MOST_ELECTIONS_FOR_A_COMEBACK = 5


def killed(now: Situation, server: str) -> tuple[Step, Step]:
    return now.random.choice((KillAgent, KillAgent, StopAgent))(server), StartAgent(server)


def powered_off(now: Situation, server: str) -> tuple[Step, Step]:
    return PowerOff(server), PowerOn(server)


def frozen(now: Situation, server: str) -> tuple[Step, Step]:
    return Pause(server), Resume(server)


def cut_from_peers(now: Situation, server: str) -> tuple[Step, Step]:
    """Its clients still reach it."""
    peers = now.peers_of(server)
    cut = Partition(server, now.random.choice(MODES), now.random.choice(DIRECTIONS), peers)
    return replace(cut, only="rpc") if now.chance(0.25) else cut, Heal(server, peers)


def cut_from_all(now: Situation, server: str) -> tuple[Step, Step]:
    """But for clients with a fault of their own, which the remedy would end."""
    sound = [node for node in now.clients if not now.has_link_fault(node)]
    others = () if sound == now.clients else (*now.peers_of(server), *sound)
    return Partition(server, now.random.choice(MODES), from_=others), Heal(server, others)


SURVIVED: tuple[Unseating, ...] = (frozen, cut_from_peers, cut_from_peers, cut_from_all)
UNSEATINGS: tuple[Unseating, ...] = (killed, powered_off, *SURVIVED)


def until_led(now: Situation) -> Steps:
    """A wait alone could be met by the old leader, before anyone has missed it."""
    yield Sleep(ELECTION_SECONDS)
    # Nomad takes a wiped server for a new one, which for a while has no vote.
    may_lack_votes = now.is_server_armed or (now.reach.real_time and now.damaged_servers)
    if now.view.leader is None and now.view.has_quorum and not may_lack_votes:
        yield Wait(Query("nodes", {LEADER: (True,)}))


def unseat_leader(now: Situation, how: Unseating) -> StepsGiving[tuple[str, Step] | None]:
    """Until another leads. Returns a reference to the old one, and what brings it back."""
    if now.view.leader is None:
        return None
    old = yield from now.refer_to(now.view.leader)
    fault, remedy = how(now, old)
    yield fault
    yield from until_led(now)
    return old, remedy


def hand_over(now: Situation, how: Unseating | None = None, away: float = 0.0) -> Steps:
    """The old leader is back after `away` more seconds, as a follower."""
    if unseated := (yield from unseat_leader(now, how or now.random.choice(UNSEATINGS))):
        if away:
            yield Sleep(now.reach.paced(away))
        yield unseated[1]


def come_back_to_lead(now: Situation, away: float = 0.0) -> Steps:
    """Leaders are unseated until the first is elected again, with what it had then in memory."""
    first = now.view.leader
    yield from hand_over(now, now.random.choice(SURVIVED), away)
    for _ in range(2 if now.reach.real_time else _MOST_ELECTIONS_FOR_A_COMEBACK):
        if now.view.leader != first:
            yield Sleep(2.0)  # It has to catch up before it can win.
            yield from hand_over(now)


def lose_quorum(now: Situation, seconds: float) -> Steps:
    """Just enough servers go. If the leader is spared, it may well be the next one too."""
    leader = now.view.leader
    followers = [server for server in now.servers if server != leader]
    gone = now.random.sample(followers, now.shape.majority)
    if leader is not None and now.chance(0.3):
        gone[-1] = leader
    remedies = []
    for reference in (yield from now.refer_to_each(gone)):
        how = now.random.choice((killed, powered_off, frozen, cut_from_peers))
        fault, remedy = how(now, reference)
        remedies.append(remedy)
        yield fault
    yield Sleep(max(ELECTION_SECONDS, now.reach.paced(seconds)))
    yield from remedies
    yield from until_led(now)


brief_loss_of_quorum = partial(lose_quorum, seconds=ELECTION_SECONDS)


def change_of_leader(now: Situation) -> Steps:
    """Any that is over in seconds, and leaves every server running."""
    ways: tuple[Move, ...] = (*[hand_over] * 4, come_back_to_lead, brief_loss_of_quorum)
    yield from now.random.choice(ways)(now)
