"""Counting a group's allocs as the scheduler saw them at one write."""

from simoom.checks.facts.faults import WRITE_SECONDS
from simoom.checks.graces import GRACE
from simoom.history.history import History
from simoom.history.objects import AWAY, CLIENT_TERMINAL, Alloc, Job
from simoom.history.records import AllocChanged


def was_counted(alloc: Alloc, write: AllocChanged) -> bool:
    """Whether the scheduler may have counted the alloc towards its group at that write."""
    before = alloc.as_of(write.index - 1)
    if before is None or (alloc.removed and alloc.removed.at < write.earliest):
        return False
    if alloc.job and alloc.job.is_batch and (before.status == "complete" or before.migrate):
        return before.desired == "run" or not alloc.replacements
    if before.desired != "run":
        return False
    if before.status not in CLIENT_TERMINAL:
        return True
    end = alloc.when(lambda state: state.status in CLIENT_TERMINAL) or before
    return write.earliest <= end.at + WRITE_SECONDS and not _is_replaced(alloc, write)


def shares_its_name(history: History, alloc: Alloc, write: AllocChanged) -> bool:
    """Whether another reachable alloc had the same name, and was not stopped along with it."""
    return any(
        other is not alloc
        and (was_counted(other, write) or _awaits_reschedule(other, write))
        and not (other.stopped and other.stopped.index == write.index and was_counted(other, write))
        and _is_canary(other, write) == _is_canary(alloc, write)
        and not _is_away(history, other, write)
        for other in alloc.slot
    )


def excess(job: Job, alloc: Alloc, write: AllocChanged) -> int:
    """Returns how many allocs the group had above the lowest count that the write may rest on."""
    lately = [s for s in job.during(write.earliest - GRACE, write.at) if s.index <= write.index]
    groups = [job.policy(alloc.group, state.version) for state in lately]
    canary = _is_canary(alloc, write)
    wanted = min(
        (
            group.update.canary if canary and group.update else group.count
            for group in groups
            if group
        ),
        default=0,
    )
    standing = sum(
        was_counted(other, write)
        and _is_canary(other, write) == canary
        and not _has_stand_in(other, write)
        for other in job.groups[alloc.group]
    )
    return standing - wanted


def _is_away(history: History, alloc: Alloc, write: AllocChanged) -> bool:
    node = history.nodes.get(alloc.node_id)
    states = node.during(write.earliest - WRITE_SECONDS, write.at) if node else ()
    was_unknown = alloc.just_before(write).status == "unknown"
    return was_unknown and all(state.status in AWAY for state in states)


def _is_canary(alloc: Alloc, write: AllocChanged) -> bool:
    return alloc.just_before(write).canary


def _is_replaced(alloc: Alloc, write: AllocChanged) -> bool:
    return any(new.first.index < write.index for new in alloc.replacements)


def _awaits_reschedule(alloc: Alloc, write: AllocChanged) -> bool:
    state = alloc.as_of(write.index)
    return state is not None and (state.desired, state.status) == ("run", "failed")


def _has_stand_in(alloc: Alloc, write: AllocChanged) -> bool:
    before = alloc.as_of(write.index - 1) or alloc.first
    away = before.status == "unknown" and before.desired == "run"
    return away and any(was_counted(new, write) for new in alloc.slot[alloc.turn + 1 :])
