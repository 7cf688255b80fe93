"""The rules of `servers-agree`."""

from simoom.checks.rules import obligation

LEADER_IS_ELECTED = obligation(
    "A majority of servers that can reach each other has a leader.",
    "After 30s more, while each of the others is either among them or wholly out of reach. A "
    "server whose log was destroyed counts again once it has followed a leader for that long",
)
SERVERS_HOLD_THE_SAME = obligation(
    "Once healed, every server names the one leader, and holds the same jobs, nodes and allocs.",
    "Each running server is asked for its own state at the end, and after 30s more if they differ",
)
