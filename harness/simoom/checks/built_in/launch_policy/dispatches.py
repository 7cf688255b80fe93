"""Each dispatched child has a request, and each accepted dispatch has a child."""

from collections.abc import Iterator
from math import inf

from simoom.checks.breaches import breach
from simoom.checks.built_in.launch_policy import rules
from simoom.checks.built_in.launch_policy.children import Launch, launches_of
from simoom.checks.findings import Finding
from simoom.checks.obligations import demand
from simoom.checks.wanted.writes import Writes
from simoom.history.history import History
from simoom.history.objects import Job
from simoom.history.records import JobChanged
from simoom.history.writes import Write


def unasked_dispatches(history: History, parent: Job) -> Iterator[tuple[Launch, Finding | None]]:
    unspent = history.view(Writes).about(parent.id, "dispatch")
    holders: dict[str, Job] = {}
    for launch in launches_of(history, parent):
        child, change = launch
        line = change.at, f"{child.id} was dispatched"
        if (write := _origin(unspent, change)) is None:
            claim = f"{parent.id} got a child that no dispatch asked for"
            yield launch, breach(history, rules.DISPATCH_IS_ASKED, claim, change, line, of=parent)
            continue
        unspent.remove(write)
        finding, token = None, write.terms.token
        if token and (first := holders.get(token)) and _was_there(first, change):
            claim = f"{parent.id} got a second child for the token {token}"
            before = first.first.at, f"{first.id} was dispatched with that token"
            rule = rules.ONE_CHILD_A_TOKEN
            finding = breach(history, rule, claim, change, before, line, of=parent)
        if token:
            holders[token] = child
        yield launch, finding


def _origin(unspent: list[Write], change: JobChanged) -> Write | None:
    """Returns the dispatch that made the child: by its answer, its token, or for lack of one."""
    sent = [write for write in unspent if write.start <= change.at]
    named = (write for write in sent if write.child == change.id)
    alike = (write for write in sent if (write.terms.token or None) == change.token)
    return next(named, None) or next((w for w in alike if change.token or not w.child), None)


def _was_there(first: Job, second: JobChanged) -> bool:
    return first.removed is None or first.removed.earliest > second.at


def missing_dispatch(history: History, write: Write) -> Finding | None:
    """An accepted dispatch must have a child: its own, or one with the same token."""
    token, others = write.terms.token, history.view(Writes).about(write.subject, "dispatch")
    is_taken = write.child is not None and any(
        other.child == write.child
        and other.number < write.number
        and not (token and other.terms.token == token)
        for other in others
    )
    children = (
        job
        for job in history.jobs
        if job.first.parent == write.subject
        and (job.first.token == token if token else write.child in (None, job.id))
        and (job.removed is None or job.removed.at >= write.start)
    )
    shown_at = inf if is_taken else min((job.first.earliest for job in children), default=inf)
    claim = f"{write.subject} has no child for a dispatch that was accepted"
    told = f"the server accepted a dispatch of {write.subject}", "it had no child for it"
    parent = next((job for job in reversed(history.jobs) if job.id == write.subject), None)
    return demand(history, rules.CHILD_SHOWS, claim, [(write.end, shown_at)], told, of=parent)
