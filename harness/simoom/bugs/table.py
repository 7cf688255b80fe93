"""Every Nomad bug that the catalogue shows. docs/findings.md is made from this table."""

from simoom.bugs import (
    agents,
    batch,
    changes_while_away,
    disconnects,
    rollouts,
    servers,
    stop_on_client,
)

BUGS = tuple(
    bug
    for topic in (stop_on_client, disconnects, changes_while_away, batch, rollouts, agents, servers)
    for bug in topic.BUGS
)
