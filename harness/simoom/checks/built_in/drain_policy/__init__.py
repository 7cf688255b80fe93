"""A drain is how nodes are replaced without an outage: never too fast, and never stuck."""

from collections.abc import Iterator

from simoom.checks.breaches import verdict_on
from simoom.checks.built_in.drain_policy import rules
from simoom.checks.built_in.drain_policy.pace import early_completion, early_migration
from simoom.checks.built_in.drain_policy.progress import stalls
from simoom.checks.built_in.rollout_policy.health import judge_health
from simoom.checks.findings import Finding
from simoom.checks.gaps import Gaps
from simoom.checks.wanted.drains import Drains
from simoom.history.history import History


def drain_policy(history: History) -> Iterator[Finding]:
    """A drain empties its node, at the pace of `migrate`, system allocs last, by its deadline."""
    drains = history.view(Drains)
    if not drains.all:
        return
    for drain in drains.all:
        if drain.sure:
            yield from verdict_on(drain.node, stalls(history, drain))
            yield from early_completion(history, drain)
    for job in history.jobs:
        for alloc in job.allocs:
            if (alloc.stopped or alloc.last.migrate) and drains.on(
                alloc.node_id, alloc.first.earliest
            ):
                yield from verdict_on(alloc, [early_migration(history, job, alloc)])
            if job.kind == "service":
                rule = rules.MIGRATE_HEALTH_IS_EARNED
                yield from filter(
                    None, judge_health(history, alloc, rule, rule, in_deployment=False)
                )
    yield from history.view(Gaps).in_server()
