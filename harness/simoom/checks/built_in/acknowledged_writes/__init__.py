"""The other checks take a job's versions and a node's eligibility from the server's records.

This one holds those records to the operator's writes, both ways: each write shows, and nothing
else does.
"""

from collections.abc import Iterator

from simoom.checks.breaches import verdict_on
from simoom.checks.built_in.acknowledged_writes.collection import periodic_collection
from simoom.checks.built_in.acknowledged_writes.effects import EFFECTS
from simoom.checks.built_in.acknowledged_writes.removals import unasked_removals
from simoom.checks.built_in.acknowledged_writes.reversals import reversals
from simoom.checks.built_in.acknowledged_writes.snapshots import unrestored_jobs
from simoom.checks.built_in.acknowledged_writes.unasked import (
    needless_versions,
    unasked_job_changes,
    unasked_node_changes,
)
from simoom.checks.findings import Finding
from simoom.checks.gaps import Gaps
from simoom.history.history import History


def acknowledged_writes(history: History) -> Iterator[Finding]:
    """What the server accepted takes effect, and outlasts any restart or change of leader."""
    for write in history.writes:
        if write.accepted and (effect := EFFECTS.get(write.verb)):
            yield from verdict_on(f"{write.verb} {write.subject}", effect(history, write))
    yield from unrestored_jobs(history)
    for job in history.jobs:
        yield from unasked_job_changes(history, job)
        yield from needless_versions(history, job)
        yield from filter(None, [periodic_collection(history, job)])
    for node in history.nodes.values():
        yield from unasked_node_changes(history, node)
    yield from unasked_removals(history)
    yield from reversals(history)
    yield from history.view(Gaps).in_server()
