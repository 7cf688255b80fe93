"""The servers themselves. The other checks read only the leader, and wait while there is none."""

from collections.abc import Iterator

from simoom.checks.built_in.servers_agree.elections import judge_elections
from simoom.checks.built_in.servers_agree.states import judge_states
from simoom.checks.findings import Finding
from simoom.history.history import History


def servers_agree(history: History) -> Iterator[Finding]:
    """Once healed and settled there is one leader, and every server holds the same."""
    if history.header.cluster.servers > 1:
        yield from judge_elections(history)
        yield from judge_states(history)
