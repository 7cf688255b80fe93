"""Every Nomad bug that the catalogue shows. docs/findings.md is made from this table."""

from simoom.bugs import (
    agents,
    batch,
    changes_while_away,
    disconnects,
    drains,
    placements,
    rollouts,
    servers,
    stop_on_client,
    system_updates,
)

_TOPICS = (
    stop_on_client,
    disconnects,
    changes_while_away,
    batch,
    rollouts,
    system_updates,
    placements,
    drains,
    agents,
    servers,
)
BUGS = tuple(bug for topic in _TOPICS for bug in topic.BUGS)
