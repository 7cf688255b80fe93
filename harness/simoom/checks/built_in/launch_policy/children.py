"""The launches of a job's children: what each holds, and how long it runs."""

from typing import NamedTuple

from msgspec.structs import replace

from simoom.checks.breaches import breach
from simoom.checks.built_in.launch_policy import rules
from simoom.checks.facts.clocks import Clocks
from simoom.checks.facts.faults import WRITE_SECONDS
from simoom.checks.facts.room import holds_resources
from simoom.checks.findings import Finding
from simoom.checks.permits.versions import as_asked, difference, origins
from simoom.checks.wanted.evals import evals_by_job, is_open
from simoom.checks.wanted.stopping import is_wanted
from simoom.history.history import History
from simoom.history.objects import Job
from simoom.history.policy import JobPolicy
from simoom.history.records import JobChanged
from simoom.history.spans import Spans, any_of


class Launch(NamedTuple):
    child: Job
    change: JobChanged  # Two launches in one second are two versions of one child.


def launches_of(history: History, parent: Job) -> list[Launch]:
    """Returns the launches of the job's children, oldest first."""
    found = (
        Launch(child, _narrowed(history, parent, change))
        for child in parent.children
        for change, origin in history.view(origins)[child]
        if origin is parent
    )
    return sorted(found, key=lambda launch: launch.change.index)


def _narrowed(history: History, parent: Job, change: JobChanged) -> JobChanged:
    """Narrows the time of a launch that was seen after a gap, by the time in the child's ID."""
    if change.launch_time is None or history.epoch is None:
        return change
    ahead = max(history.view(Clocks).of_leaders(parent.first.earliest, change.at))
    since_named = change.at - (change.launch_time - history.epoch - ahead)
    return replace(change, slack=min(change.slack, max(0.0, since_named + WRITE_SECONDS)))


def versions_at(parent: Job, launch: Launch) -> list[JobChanged]:
    """Returns the parent's versions that the launch may have been made from."""
    change = launch.change
    states = parent.during(change.earliest - WRITE_SECONDS, change.at)
    return [state for state in states if state.index <= change.index]


def unlike_its_parent(history: History, parent: Job, launch: Launch) -> Finding | None:
    child = replace(launch.change, periodic=None, parameterized=False)
    versions = versions_at(parent, launch)
    settings = [difference(_expected(parent, version, child), child) for version in versions]
    if not settings or not all(settings):
        return None
    claim = f"{child.id} differs from its parent in the {settings[-1]}"
    line = child.at, f"{child.id} was launched"
    return breach(history, rules.CHILD_IS_ITS_PARENT, claim, child, line, of=parent)


def _expected(parent: Job, version: JobChanged, child: JobChanged) -> JobPolicy:
    """Returns what the child should hold, allowing for the meta that a dispatch adds."""
    known = {group.fingerprint for each in parent.milestones for group in each.groups}
    own = {g.name: g.fingerprint for g in child.groups if g.fingerprint not in known}
    groups = tuple(
        replace(g, fingerprint=own[g.name]) if version.parameterized and g.name in own else g
        for g in version.groups
    )
    return replace(as_asked(version), groups=groups, periodic=None, parameterized=False)


def surely_going(history: History, child: Job) -> Spans:
    evals = history.view(evals_by_job).get(child.id, ())
    blocked = (each.surely(lambda state: state.status == "blocked") for each in evals)
    wanted = any_of([*blocked, *(alloc.surely(is_wanted) for alloc in child.allocs)])
    return wanted & Spans(era for _, era in child.eras)


def possibly_going(history: History, child: Job) -> Spans:
    evals = history.view(evals_by_job).get(child.id, ())
    return any_of(
        [
            Spans([(child.first.earliest, child.first.at + WRITE_SECONDS)]),
            *(each.possibly(is_open) for each in evals),
            *(alloc.possibly(holds_resources) for alloc in child.allocs),
        ]
    )
