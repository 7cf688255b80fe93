"""The job, allocs and machines that a violation is about."""

import math
from collections.abc import Collection
from dataclasses import dataclass, replace
from itertools import chain

from simoom.checks.findings import Violated
from simoom.history.history import History
from simoom.history.objects import Alloc, Job
from simoom.history.records import EvalChanged, StepStarted


@dataclass(frozen=True)
class Subject:
    """With no job and no machine named, as for an `expect`, it is the whole cluster."""

    jobs: frozenset[str]  # IDs. A periodic or dispatched child counts as its parent.
    allocs: tuple[Alloc, ...]  # Those named, with all that took turns at the same work.
    clients: frozenset[str]  # The one named, and those that held the allocs.
    is_a_job: bool  # And not a machine or the cluster, which might fail with no job at all.
    rivals: frozenset[str] = frozenset()  # Other jobs, which count only by the room that they take.

    @property
    def jobs_kept(self) -> frozenset[str]:
        return self.jobs | self.rivals

    def is_touched_by(self, step: StepStarted, history: History) -> bool:
        """Steps on a server, and those on nothing in particular, touch every subject."""
        options = step.options
        if self.rivals:
            return True
        if "job" in options:
            return options["job"] in self.jobs
        if "alloc" in options:
            return any(alloc.id == options["alloc"] for alloc in self.allocs)
        node = options.get("node")
        return node is None or node in self.clients or node in history.servers.names


def subjects_of(history: History, finding: Violated) -> list[Subject]:
    """The narrowest first: a machine may fail whatever runs on it."""
    subject = subject_of(history, finding)
    if subject.is_a_job or finding.node is None or not subject.jobs:
        return [subject]
    return [replace(subject, jobs=frozenset(), allocs=()), subject]


def subject_of(history: History, finding: Violated) -> Subject:
    placed = [alloc for alloc in history.allocs.values() if alloc.first.at <= finding.at]
    named = [alloc for alloc in placed if alloc.id in finding.allocs]
    jobs = {family_of(job) for job in history.jobs if job.id == finding.job}
    jobs |= {family_of(alloc.job) for alloc in named if alloc.job}
    is_a_job = bool(jobs)
    if named:
        allocs = [alloc for alloc in placed if any(alloc in each.slot for each in named)]
    elif is_a_job:
        allocs = [alloc for alloc in placed if alloc.job and family_of(alloc.job) in jobs]
    else:
        allocs = [alloc for alloc in placed if finding.node in (None, alloc.node)]
        jobs = {family_of(alloc.job) for alloc in allocs if alloc.job}
    clients = {alloc.node for alloc in allocs}
    if finding.node is not None:
        clients.add(finding.node)
    elif not is_a_job:
        jobs, clients = set(map(family_of, history.jobs)), set(history.machines)
    clients -= set(history.servers.names)
    return Subject(frozenset(jobs), tuple(allocs), frozenset(clients), is_a_job)


def with_rivals(history: History, subject: Subject) -> Subject:
    return replace(subject, rivals=frozenset(map(family_of, history.jobs)) - subject.jobs)


def lacked_room(history: History, jobs: Collection[str], until: float = math.inf) -> bool:
    """Whether one of these jobs had to wait for room, or to give it up."""
    family = [job for job in history.jobs if family_of(job) in jobs]
    ids = {job.id for job in family}
    evals = (each for each in history.of(EvalChanged) if each.job in ids and each.unplaced_groups)
    allocs = (alloc.stopped for job in family for alloc in job.allocs)
    evictions = (each for each in allocs if each and each.desired == "evict")
    return any(each.at <= until for each in chain(evals, evictions))


def family_of(job: Job) -> str:
    """The ID under which it was submitted: for a child, its parent's."""
    return family_of(job.parent) if job.parent else job.id
