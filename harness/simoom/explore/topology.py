"""How many servers a seed has, whether its clients differ, and what that adds to any story."""

from dataclasses import replace
from random import Random
from typing import Any, NamedTuple

from simoom.explore import leaders
from simoom.explore.reach import Reach
from simoom.explore.situation import Situation, Steps
from simoom.history.records import SERVER
from simoom.scenario.steps import FOLLOWER, LEADER, Settle, Sleep
from simoom_faults.step import Step

# Shares of the seeds. With the plots that need several servers, about a fifth have them.
_SEVERAL = 0.15
_FIVE_OF_SEVERAL = 0.15
_UNLIKE = 0.1
_UNLIKE_IF_FIXED = 0.75
# Shares of the steps that could be so.
_VIA_FOLLOWER = 0.2
_PAUSES_WITH_AN_ELECTION = 0.3
_SHORTEST_PAUSE_FOR_AN_ELECTION_SECONDS = 15.0


class Topology(NamedTuple):
    servers: int
    unlike: bool


PLAIN = Topology(servers=1, unlike=False)


def draw_topology(random: Random, reach: Reach, *, needs_several: bool) -> Topology:
    if reach.servers is not None:
        return Topology(reach.servers, random.random() < _UNLIKE_IF_FIXED)
    servers = 1
    if reach.capabilities.has(["several servers"]) and (
        needs_several or random.random() < _SEVERAL
    ):
        servers = 5 if random.random() < _FIVE_OF_SEVERAL and not reach.real_time else 3
    return Topology(servers, random.random() < _UNLIKE)


def addressed(now: Situation, step: Any) -> Step:
    """A lone server goes by its name, and some writes go to a follower, which forwards them."""
    if len(now.servers) == 1:
        step = replace(step, node=SERVER) if getattr(step, "node", None) == LEADER else step
    elif getattr(step, "via", FOLLOWER) is None and now.servers_are_sound:
        steady = now.now > now.view.servers_changed_at + leaders.ELECTION_SECONDS
        step = replace(step, via=FOLLOWER) if steady and now.chance(_VIA_FOLLOWER) else step
    written: Step = step
    return written


def with_a_change_of_leader(now: Situation, step: Step) -> Steps:
    """A plot pauses while something is pending. If it has had no second election, one may come."""
    is_long = isinstance(step, Sleep) and step.duration >= _SHORTEST_PAUSE_FOR_AN_ELECTION_SECONDS
    could = len(now.servers) > 1 and len(now.view.elections) == 1 and now.servers_are_sound
    if could and (is_long or isinstance(step, Settle)) and now.chance(_PAUSES_WITH_AN_ELECTION):
        began = now.now
        yield from leaders.hand_over(now)
        if isinstance(step, Sleep):
            step = Sleep(max(1.0, round(step.duration - (now.now - began), 1)))
    yield step
