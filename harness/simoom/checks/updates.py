"""Updates that ask nothing of an alloc, and so are no cause to stop it."""

from bisect import bisect_left, bisect_right
from itertools import pairwise
from typing import Any

from msgspec.structs import replace

from simoom.history.history import History
from simoom.history.objects import Alloc, Job
from simoom.history.records import AllocChanged, JobSubmitted
from simoom.history.series import index_of


def updates_spare(history: History, job: Job, alloc: Alloc, stop: AllocChanged) -> bool:
    """Since it was placed its group has at most grown, so it could have stayed as it was."""
    node = history.nodes.get(alloc.node_id)
    there = node.as_of(stop.index) if node else None
    if there is None or there.status != "ready" or not there.eligible:
        return False
    if "unknown" in alloc.statuses or any(state.canary for state in alloc.changes):
        return False
    if (job.removed and job.removed.earliest <= stop.at) or job.id in history.view(_rewritten):
        return False
    first = bisect_left(job.changes, alloc.first.version, key=lambda change: change.version)
    since = job.changes[first : bisect_right(job.changes, stop.index, key=index_of)]
    versions = list(dict.fromkeys(change.version for change in since))
    unbroken = versions == list(range(alloc.first.version, alloc.first.version + len(versions)))
    if not since or not unbroken or any(change.stopped for change in since):
        return False
    return all(
        old and new and old.count <= new.count and replace(old, count=new.count) == new
        for old, new in pairwise(job.policy(alloc.group, version) for version in versions)
    )


def _rewritten(history: History) -> set[str]:
    """Jobs that were sent with other changes than a policy is sure to show, such as a port."""
    first: dict[str, object] = {}
    rewritten = set()
    for submitted in history.of(JobSubmitted):
        id, shape = str(submitted.job.get("ID")), _shape(submitted.job)
        if first.setdefault(id, shape) != shape:
            rewritten.add(id)
    return rewritten


def _shape(value: Any) -> object:
    if isinstance(value, dict):
        return {key: _shape(each) for key, each in value.items() if key not in ("Count", "Env")}
    return list(map(_shape, value)) if isinstance(value, list | tuple) else value
