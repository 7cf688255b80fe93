"""Each accepted write shows in the server's records."""

from collections.abc import Callable, Iterator
from math import inf

from simoom.checks.built_in.acknowledged_writes import rules
from simoom.checks.built_in.acknowledged_writes.collection import asked_collection
from simoom.checks.built_in.acknowledged_writes.restarts import missing_restarts
from simoom.checks.findings import Finding
from simoom.checks.gaps import Gaps
from simoom.checks.obligations import demand
from simoom.checks.permits.versions import difference, is_its_outcome
from simoom.checks.wanted.stopping import is_live
from simoom.checks.wanted.writes import JOB_VERBS, Writes
from simoom.history.history import History
from simoom.history.objects import Job
from simoom.history.records import JobChanged, Verb
from simoom.history.spans import Spans
from simoom.history.writes import Write

_NODE_VERBS: tuple[Verb, ...] = ("drain", "cordon", "uncordon")
# The statuses that each verb takes a deployment out of.
_STATUSES_BEFORE: dict[Verb, tuple[str, ...]] = {
    "pause-deployment": ("running",),
    "resume-deployment": ("paused",),
    "fail-deployment": ("running", "paused"),
}


def _jobs_named(history: History, write: Write) -> list[Job]:
    return [job for job in history.jobs if job.id == write.subject]


def _told(write: Write, name: str, outcome: str) -> tuple[str, str]:
    return f"the server accepted the {write.verb} of {name}", outcome


def _states_since(write: Write, jobs: list[Job]) -> Iterator[JobChanged]:
    for job in jobs:
        if job.removed is None or job.removed.at >= write.start:
            yield from job.during(write.start, inf)


def _job_write(history: History, write: Write) -> Iterator[Finding | None]:
    """A submission, stop or purge must show once. Any later change needs a write of its own."""
    name, what, jobs = write.subject, f"the {write.verb}", _jobs_named(history, write)
    shows: Callable[[JobChanged], bool] = lambda state: state.stopped and write.verb == "stop"  # noqa: E731
    if write.verb == "submit":
        shows = lambda s: not s.stopped and not (write.job and difference(write.job, s))  # noqa: E731
    shown_at = next((state.earliest for state in _states_since(write, jobs) if shows(state)), inf)
    if write.verb != "submit":
        there = [job for job in jobs if job.first.at <= write.start]
        gone = there[-1].removed if there else None
        shown_at = min(shown_at, gone.earliest if gone else inf if there else -inf)
    elif shown_at > write.end and write.job:
        near = [s for s in _states_since(write, jobs) if s.earliest <= write.end and not s.stopped]
        if near and (setting := difference(write.job, near[-1])):
            what = f"the submitted {setting}"
    shown_at = _unless_covered(history, write, shown_at)
    claim = f"{name} does not show {what}"
    told = _told(write, name, f"{what} did not show")
    job = jobs[-1] if jobs else None
    yield demand(history, rules.JOB_WRITE_SHOWS, claim, [(write.end, shown_at)], told, of=job)


def _unless_covered(history: History, write: Write, shown_at: float) -> float:
    """Ends the obligation at a later write, if a gap may hide that this one showed first."""
    later = history.view(Writes).about(write.subject, *JOB_VERBS, start=write.end)
    for other in (each for each in later if each is not write) if shown_at > write.end else ():
        if history.view(Gaps).over(write.start, other.start, write.subject, or_overload=False):
            shown_at = min(shown_at, other.start)
    return shown_at


def _edit(history: History, write: Write) -> Iterator[Finding | None]:
    """A `scale` or `revert` must show, but needs no new version if it changes nothing."""
    terms, jobs = write.terms, _jobs_named(history, write)

    def shows(job: Job, state: JobChanged) -> bool:
        if write.verb == "revert":
            return state.version == terms.version or is_its_outcome(write, job, state)
        return any((g.name, g.count) == (terms.group, terms.count) for g in state.groups)

    states = (s for job in jobs for s in _states_since(write, [job]) if shows(job, s))
    shown_at = _unless_covered(history, write, next((state.earliest for state in states), inf))
    claim = f"{write.subject} does not show the {write.verb}"
    told = _told(write, write.subject, f"the {write.verb} did not show")
    job = jobs[-1] if jobs else None
    yield demand(history, rules.EDIT_SHOWS, claim, [(write.end, shown_at)], told, of=job)


def _deployment_write(history: History, write: Write) -> Iterator[Finding | None]:
    if (deployment := history.deployments.get(write.terms.deployment or "")) is None:
        return
    before = _STATUSES_BEFORE[write.verb]
    states = (s for s in deployment.during(write.start, inf) if s.status not in before)
    others = history.view(Writes).about(write.subject, *_STATUSES_BEFORE, start=write.start)
    until = min(
        next((state.earliest for state in states), inf),
        deployment.removed.earliest if deployment.removed else inf,
        *(other.start for other in others if other is not write and other.end > write.start),
    )
    what = write.verb.removesuffix("-deployment")
    claim = f"the deployment of {write.subject} does not show the {what}"
    told = f"the server accepted the {what}", f"the deployment was still {' or '.join(before)}"
    job = next(reversed(_jobs_named(history, write)), None)
    yield demand(history, rules.STEERING_SHOWS, claim, [(write.end, until)], told, of=job)


def _node_write(history: History, write: Write) -> Iterator[Finding | None]:
    node = history.nodes.get(write.subject)
    if node is None:
        return
    reopens, name = write.verb == "uncordon", node.first.node
    states = (
        s
        for s in node.during(write.start, inf)
        if s.eligible == reopens and not (reopens and s.draining)
    )
    others = history.view(Writes).about(write.subject, *_NODE_VERBS, start=write.start)
    until = min(
        next((state.earliest for state in states), inf),
        node.removed.earliest if node.removed else inf,
        *(other.start for other in others if other is not write and other.end > write.start),
    )
    told = _told(write, name, f"{name} was still {'ineligible' if reopens else 'eligible'}")
    claim = f"{name} does not show the {write.verb}"
    yield demand(history, rules.NODE_WRITE_SHOWS, claim, [(write.end, until)], told, nodes=[name])


def _alloc_stop(history: History, write: Write) -> Iterator[Finding | None]:
    if alloc := history.allocs.get(write.subject):
        live = alloc.surely(is_live)
        told = _told(write, str(alloc), "it was still wanted")
        claim = f"{alloc.name} is not stopped although the operator asked"
        unmet = live.between(write.end, inf)
        yield demand(history, rules.ALLOC_STOP_SHOWS, claim, unmet, told, of=alloc, node=alloc.node)


def _promotion(history: History, write: Write) -> Iterator[Finding | None]:
    for job in _jobs_named(history, write):
        for deployment in job.deployments:
            waiting = deployment.surely(
                lambda state: (
                    state.status == "running"
                    and any(g.desired_canaries and not g.promoted for g in state.groups.values())
                )
            )
            if span := waiting.around(write.start):
                told = _told(write, job.id, "its canaries were still not promoted")
                claim = f"the deployment of {job.id} does not show the promotion"
                unmet = Spans([(write.end, span[1])])
                yield demand(history, rules.PROMOTION_SHOWS, claim, unmet, told, of=job)


# A child is for `launch-policy`. The other verbs leave nothing that must show.
EFFECTS: dict[Verb, Callable[[History, Write], Iterator[Finding | None]]] = {
    "submit": _job_write,
    "stop": _job_write,
    "purge": _job_write,
    "scale": _edit,
    "revert": _edit,
    "promote": _promotion,
    "stop-alloc": _alloc_stop,
    "restart-alloc": missing_restarts,
    "collect": asked_collection,
    **dict.fromkeys(_NODE_VERBS, _node_write),
    **dict.fromkeys(_STATUSES_BEFORE, _deployment_write),
}
