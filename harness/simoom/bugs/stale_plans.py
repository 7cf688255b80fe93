"""Bugs in which a plan undoes a write that came after its scheduler had read the state."""

from itertools import pairwise

from simoom.bugs.bug import Bug
from simoom.bugs.evidence import Evidence
from simoom.checks.built_in.acknowledged_writes import rules as acknowledged_writes
from simoom.checks.built_in.converges import rules as converges
from simoom.checks.graces import GRACE
from simoom.history.objects import Alloc
from simoom.history.records import AllocChanged


def _revival(alloc: Alloc) -> AllocChanged | None:
    """The write that wanted the alloc again, if it came just after its eviction."""
    eviction = alloc.stopped
    if eviction is None or eviction.desired != "evict":
        return None
    revival = next((s for s in alloc.after(eviction.index) if s.desired == "run"), None)
    return revival if revival and revival.earliest < eviction.at + GRACE else None


def _eviction_was_overwritten(seen: Evidence) -> bool:
    if seen.breaks(acknowledged_writes.NOTHING_IS_FORGOTTEN):
        revivals = map(_revival, seen.job.allocs if seen.job else ())
        return any(revival and revival.at == seen.at for revival in revivals)
    return any(
        (revival := _revival(alloc)) and revival.at <= seen.at
        for alloc in seen.allocs_if_it_breaks(converges.WORK_IS_PLACED)
    )


def _success_brings_back_its_version(seen: Evidence) -> bool:
    """The write that ended a deployment well also put its version over a later one."""
    if seen.job is None or not seen.breaks(acknowledged_writes.JOB_CHANGE_IS_ASKED):
        return False
    ends = (each.when(lambda state: state.status == "successful") for each in seen.job.deployments)
    successes = {(end.index, end.version) for end in ends if end}
    return any(
        new.at == seen.at and new.version < old.version and (new.index, new.version) in successes
        for old, new in pairwise(seen.job.changes)
    )


BUGS = (
    Bug(
        "update-outlasts-the-last-deployment",
        "An accepted update is lost if it comes as the last deployment succeeds. Marking the old "
        "version stable makes it the job's current version again",
        None,
        _success_brings_back_its_version,
    ),
    Bug(
        "evicted-alloc-stays-evicted",
        "An evicted alloc is wanted again if a plan of its own job updates it in place just "
        "afterwards. Its agent has stopped it all the same",
        None,
        _eviction_was_overwritten,
    ),
)
