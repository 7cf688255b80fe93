"""Why the server stopped an alloc, as far as the history shows. Its own words do not count."""

from bisect import bisect_left

from simoom.checks.acts import Acts
from simoom.checks.graces import GRACE, Graces
from simoom.history.history import History
from simoom.history.objects import CLIENT_TERMINAL, Alloc, Job
from simoom.history.records import SERVER, AllocChanged, DeploymentChanged
from simoom.history.series import Series


def stop_has_cause(history: History, alloc: Alloc, *, job_changes: bool = True) -> bool:
    """A cause other than losing a reconnect, or being one too many."""
    stop, job = alloc.stopped, alloc.job
    if stop is None or job is None or stop.desired == "evict":
        return True
    until_then = [state for state in alloc.changes if state.index <= stop.index]
    return (
        any(state.status in CLIENT_TERMINAL for state in until_then)
        or (job_changes and _job_changed(history, job, alloc, stop))
        or _operator_moved(history, alloc, stop)
        or (any(state.canary for state in until_then) and _deployment_failed(history, job, stop))
    )


def _job_changed(history: History, job: Job, alloc: Alloc, stop: AllocChanged) -> bool:
    latest, before = job.as_of(stop.index), alloc.as_of(stop.index - 1) or stop
    if latest is None or latest.stopped or latest.version != before.version:
        return True
    if job.removed and job.removed.earliest <= stop.at:
        return True
    # An update in place may be followed by a stop of what it left over.
    update = alloc.when(lambda state: state.version == before.version)
    if update is None or update is alloc.first:
        return False
    return stop.earliest <= history.view(Graces).due(SERVER, update.at)


def _operator_moved(history: History, alloc: Alloc, stop: AllocChanged) -> bool:
    acts = history.view(Acts)
    if acts.on(alloc.id, "stop_alloc", end=stop.at):
        return True
    drains = acts.on(alloc.node, "drain", start=alloc.first.earliest, end=stop.at)
    if not drains:
        return False
    lately, node = stop.earliest - GRACE, history.nodes.get(alloc.node_id)
    return (
        any(state.migrate for state in alloc.changes)
        or any(drain.end >= lately for drain in drains)
        or (node is not None and any(state.draining for state in node.during(lately, stop.at)))
    )


def _deployment_failed(history: History, job: Job, stop: AllocChanged) -> bool:
    deployments = history.view(_deployments_by_version).get((job, stop.version), ())
    states = (deployment.as_of(stop.index) for deployment in deployments)
    return any(state and state.status == "failed" for state in states)


def _deployments_by_version(
    history: History,
) -> dict[tuple[Job, int], list[Series[DeploymentChanged]]]:
    found: dict[tuple[Job, int], list[Series[DeploymentChanged]]] = {}
    for job in history.jobs:
        for deployment in job.deployments:
            found.setdefault((job, deployment.first.version), []).append(deployment)
    return found


class Census:
    """How many allocs stood for a group, or for one name, just before each write."""

    def __init__(self, history: History) -> None:
        self._tallies: dict[int, tuple[list[int], list[int]]] = {}

    def is_surplus(self, alloc: Alloc, index: int) -> bool:
        if self._standing(alloc.slot, index) > 1:
            return True
        job = alloc.job
        latest = job.as_of(index) if job else None
        if job is None or latest is None or job.per_node:
            return False
        group = job.policy(alloc.group, latest.version)
        return self._standing(job.groups[alloc.group], index) > (group.count if group else 0)

    def _standing(self, allocs: list[Alloc], index: int) -> int:
        if id(allocs) not in self._tallies:
            spans = [span for alloc in allocs for span in _standing_spans(alloc)]
            ends = sorted(end for _, end in spans if end is not None)
            self._tallies[id(allocs)] = sorted(start for start, _ in spans), ends
        starts, ends = self._tallies[id(allocs)]
        return bisect_left(starts, index) - bisect_left(ends, index)


def _standing_spans(alloc: Alloc) -> list[tuple[int, int | None]]:
    finishes = alloc.job is not None and alloc.job.is_batch

    def stands(state: AllocChanged) -> bool:
        if state.status in CLIENT_TERMINAL:
            return finishes and state.status == "complete"
        return state.desired == "run"

    return [
        (on.index, off.index if isinstance(off, AllocChanged) else None)
        for on, off in alloc.stretches(stands)
    ]
