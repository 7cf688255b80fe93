"""Every Nomad bug that the catalogue shows. docs/findings.md is made from this table."""

from simoom.bugs import (
    agents,
    batch,
    changes_while_away,
    disconnects,
    drains,
    placements,
    replacements,
    rollouts,
    servers,
    snapshots,
    stale_plans,
    stop_on_client,
    system_updates,
    tasks,
)

_TOPICS = (
    stop_on_client,
    disconnects,
    changes_while_away,
    replacements,
    batch,
    rollouts,
    system_updates,
    tasks,
    placements,
    drains,
    agents,
    servers,
    snapshots,
    stale_plans,
)
BUGS = tuple(bug for topic in _TOPICS for bug in topic.BUGS)
