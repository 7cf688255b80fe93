"""When one of Nomad's followers may have known its leader from Raft, and had no way to it.

A follower passes requests on to its leader only while gossip holds that server to be alive.
Gossip gives a member up some time after it began to suspect it, which may be long after the heal.
Until they meet again, that follower answers "No cluster leader". The times are from Nomad's logs.
"""

from collections.abc import Iterator

from simoom.checks.facts.releases import is_the_reference
from simoom.history.history import History
from simoom.history.records import LinkChanged
from simoom.history.series import Series
from simoom.history.spans import NEVER, Span, Spans, any_of

_SUSPECTED_FOR_SECONDS = 30.0
_PROBE_SECONDS = 5.0
_REJOINS_WITHIN_SECONDS = 30.0


def follower_astray(history: History) -> Spans:
    if is_the_reference(history):
        return NEVER
    return any_of(
        Spans(_given_up(link))
        & (_follows(history, server.name, peer) | _follows(history, peer, server.name))
        for server in history.servers.machines
        for (peer, channel), link in server.links.items()
        if channel == "gossip"
    )


def _given_up(link: Series[LinkChanged]) -> Iterator[Span]:
    """When either end may have held the other to be dead."""
    one_way = link.possibly(lambda state: state.cut and state.direction != "both")
    for start, end in link.possibly(lambda state: state.cut):
        # The next probes clear a suspicion, unless its answer was lost in a one-way cut.
        lasts = _SUSPECTED_FOR_SECONDS if one_way.touches(start, end) else _PROBE_SECONDS
        given_up, cleared = start + _SUSPECTED_FOR_SECONDS, end + _PROBE_SECONDS + lasts
        if given_up < cleared:
            yield given_up, cleared + _REJOINS_WITHIN_SECONDS


def _follows(history: History, follower: str, leader: str) -> Spans:
    """When nothing but gossip could have kept the follower from passing a request on."""
    machine = history.machine(follower)
    cut = machine.link_to(leader).possibly(lambda state: state.cut)
    return (history.servers.led_by[leader] & machine.working) - cut
