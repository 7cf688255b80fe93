"""Whether each child of a periodic or parameterized job should exist, and none is missing.

The other checks take a child for a job like any other. This one asks whether it should exist.
"""

from collections.abc import Iterator

from simoom.checks.breaches import verdict_on
from simoom.checks.built_in.launch_policy.children import launches_of, unlike_its_parent
from simoom.checks.built_in.launch_policy.dispatches import missing_dispatch, unasked_dispatches
from simoom.checks.built_in.launch_policy.missed import missed_launches, missing_forced_launch
from simoom.checks.built_in.launch_policy.periodic import LaunchPermits
from simoom.checks.facts.schedules import is_readable
from simoom.checks.findings import Finding, Undecided
from simoom.checks.gaps import Gaps
from simoom.history.history import History
from simoom.history.objects import Job


def launch_policy(history: History) -> Iterator[Finding]:
    """A periodic job launches once when due, and a dispatch or its token gives one child."""
    parents = [job for job in history.jobs if job.is_template]
    if not parents:
        return
    for parent in parents:
        if parent.first.parameterized:
            for launch, finding in unasked_dispatches(history, parent):
                findings = finding, unlike_its_parent(history, parent, launch)
                yield from verdict_on(launch.child.id, findings)
        elif history.epoch is not None:
            yield from _judge_periodic(history, parent, history.epoch)
    for write in history.writes:
        if write.accepted and write.verb in ("dispatch", "launch"):
            missing = missing_dispatch if write.verb == "dispatch" else missing_forced_launch
            yield from verdict_on(f"{write.verb} {write.subject}", [missing(history, write)])
    yield from history.view(Gaps).in_server()


def _judge_periodic(history: History, parent: Job, epoch: float) -> Iterator[Finding]:
    if not all(is_readable(each.periodic) for each in parent.milestones if each.periodic):
        yield Undecided(f"cannot read the schedule of {parent.id}")
        return
    permits = LaunchPermits(history, parent, epoch)
    for launch in launches_of(history, parent):
        findings = permits.judge(launch), unlike_its_parent(history, parent, launch)
        yield from verdict_on(launch.child.id, findings)
    yield from missed_launches(history, parent, epoch)
