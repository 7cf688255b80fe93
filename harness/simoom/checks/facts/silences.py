"""When the server may have gone without a node's heartbeats, and the node without its answers."""

from math import inf

from simoom.checks.facts.contact import Contact
from simoom.checks.facts.gossip import follower_astray
from simoom.history.history import History
from simoom.history.spans import NEVER, Spans

# After a break, nothing shows when a heartbeat next got through. Nomad's agent took up to 11.6s.
_REDIAL_SECONDS = 12.0


class Silences:
    def __init__(self, history: History) -> None:
        self._history = history
        self._contact = history.view(Contact)
        self._spans: dict[tuple[str, float], Spans] = {}

    def of_link(self, node: str) -> Spans:
        """Returns when a heartbeat may not have arrived. Nomad's first can take 10s."""
        grace = self._history.header.cluster.heartbeat_grace
        return self._of(node, 0.0, _REDIAL_SECONDS) | self.refusals(grace)

    def since_last_heartbeat(self, node: str) -> Spans:
        """Returns when the agent may have been counting towards `stop_on_client_after`."""
        return self._of(node, self._contact.longest_ttl, 0.0)

    def refusals(self, seconds: float) -> Spans:
        """Returns when a follower may have refused heartbeats for that long."""
        return self._history.view(follower_astray) if seconds < _REDIAL_SECONDS else NEVER

    def _of(self, node: str, lead: float, first_dial: float) -> Spans:
        if (node, lead) not in self._spans:
            ways, starts = self._contact, self._history.machine(node).starts
            contact = Spans(
                (
                    start + (_REDIAL_SECONDS if turn else first_dial),
                    end - lead - ways.slowness(node, end, end),
                )
                for turn, (start, end) in enumerate(ways.in_touch(node))
            )
            alive = Spans([(starts[0].earliest if starts else -inf, inf)])
            self._spans[node, lead] = alive - contact
        return self._spans[node, lead]
