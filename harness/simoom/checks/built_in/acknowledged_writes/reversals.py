"""The server never takes back a write, a stop, a promotion or the end of a deployment."""

from collections.abc import Iterator
from itertools import pairwise

from simoom.checks.breaches import breach
from simoom.checks.built_in.acknowledged_writes import rules
from simoom.checks.findings import Finding, Violated
from simoom.history.history import History
from simoom.history.objects import DEPLOYMENT_ENDED, Job
from simoom.history.records import DeploymentChanged, Forgot, Record


def reversals(history: History) -> Iterator[Finding]:
    for lapse in history.of(Forgot)[:1]:
        claim = f"the server went back to an older state of the {lapse.kind} {lapse.id}"
        story = (
            (lapse.earliest, f"it had shown that {lapse.kind} as of write {lapse.shown}"),
            (lapse.at, f"it listed it as of write {lapse.listed}"),
        )
        yield Violated(lapse.at, claim, story, rules.NOTHING_IS_FORGOTTEN.promise)
    for job in history.jobs:
        for what, was, old, new in _undone(job):
            lines = (old.at, f"{what} was {was}"), (new.at, "it no longer was")
            claim = f"{what} was {was}, and then no longer"
            yield breach(history, rules.NOTHING_IS_FORGOTTEN, claim, new, *lines, of=job)


def _undone(job: Job) -> Iterator[tuple[str, str, Record, Record]]:
    for alloc in job.allocs:
        if alloc.stopped:
            revivals = (
                state for state in alloc.after(alloc.stopped.index) if state.desired == "run"
            )
            if revival := next(revivals, None):
                yield alloc.name, "stopped", alloc.stopped, revival
    for deployment in job.deployments:
        for old, new in pairwise(deployment.changes):
            if old.status in DEPLOYMENT_ENDED and new.status in (
                "running",
                "paused",
            ):
                yield f"the deployment of {job.id}", old.status, old, new
            elif _promoted(old) - _promoted(new):
                yield f"the deployment of {job.id}", "promoted", old, new


def _promoted(state: DeploymentChanged) -> set[str]:
    return {name for name, group in state.groups.items() if group.promoted}
