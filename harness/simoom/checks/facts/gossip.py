"""When one of Nomad's followers may have known its leader from Raft, and had no way to it.

A follower passes requests on to its leader only while gossip holds that server to be alive.
Gossip gives a member up some time after it began to suspect it, which may be long after the heal.
Until they meet again, that follower answers "No cluster leader". The times are from Nomad's logs.
"""

from simoom.checks.facts.releases import is_the_reference
from simoom.history.history import History
from simoom.history.spans import NEVER, Spans

_SUSPECTED_FOR_SECONDS = 30.0
_PROBE_SECONDS = 5.0
_REJOINS_WITHIN_SECONDS = 30.0


def follower_astray(history: History) -> Spans:
    if is_the_reference(history):
        return NEVER
    spans = []
    for server in history.servers.machines:
        for link in (link for (_, channel), link in server.links.items() if channel == "gossip"):
            one_way = link.possibly(lambda state: state.cut and state.direction != "both")
            for start, end in link.possibly(lambda state: state.cut):
                # The next probes clear a suspicion, unless its answer was lost in a one-way cut.
                lasts = _SUSPECTED_FOR_SECONDS if one_way.touches(start, end) else _PROBE_SECONDS
                given_up, cleared = start + _SUSPECTED_FOR_SECONDS, end + _PROBE_SECONDS + lasts
                if given_up < cleared:
                    spans.append((given_up, cleared + _REJOINS_WITHIN_SECONDS))
    return Spans(spans)
