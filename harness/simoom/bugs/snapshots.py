"""Bugs that follow the restore of a snapshot."""

from math import inf

from simoom.bugs.bug import Bug, Report
from simoom.bugs.evidence import Evidence
from simoom.checks.built_in import no_leaks
from simoom.checks.built_in.converges import rules as converges
from simoom.checks.built_in.disconnect_policy import rules as disconnect_policy
from simoom.checks.built_in.rollout_policy import rules as rollout_policy
from simoom.checks.built_in.true_status import rules as true_status
from simoom.checks.graces import GRACE
from simoom.checks.wanted.writes import Writes
from simoom.history.records import AllocChanged, Restored

# What a server breaks by holding an outdated report of an alloc.
_BROKEN_BY_A_LOST_REPORT = (
    converges.TASKS_RUN,
    true_status.STATUS_FOLLOWS,
    true_status.TASK_STATE_FOLLOWS,
    rollout_policy.HEALTH_IS_REPORTED,
    rollout_policy.HEALTH_IS_EARNED,
)


def _vanished_with_a_restore(seen: Evidence) -> bool:
    if not seen.breaks(no_leaks.UNWANTED_IS_ENDED):
        return False
    restores = [restore for restore in seen.history.of(Restored) if restore.at < seen.at]
    return any(
        alloc is None or (alloc.removed and restore.earliest <= alloc.removed.at <= restore.at + 1)
        for run in seen.live_runs
        for alloc in [seen.history.allocs.get(run.alloc)]
        for restore in restores
        if run.start < restore.at + GRACE
    )


def _as_reported(state: AllocChanged) -> object:
    return state.status, state.healthy, {name: task.state for name, task in state.tasks.items()}


def _stop_was_undone(seen: Evidence) -> bool:
    """An alloc that its agent has stopped is wanted again, and so still holds its place."""
    restores = [restore.at for restore in seen.history.of(Restored) if restore.at <= seen.at]
    for alloc in seen.allocs_if_it_breaks(converges.WORK_IS_PLACED) if restores else ():
        now, writes = alloc.at(seen.at), seen.history.view(Writes)
        was_purged = writes.about(alloc.first.job, "purge", start=alloc.first.at, end=restores[-1])
        if now and now.desired == "run" and (was_purged or (alloc.stopped or now).at < now.at):
            return True
    return False


def _registration_was_undone(seen: Evidence) -> bool:
    """A restore was the last to take one of the alloc's services away, or to bring it back."""
    is_missing = seen.breaks(true_status.SERVICES_ARE_REGISTERED)
    if not is_missing and not seen.breaks(true_status.SERVICES_ARE_REMOVED):
        return False
    restores = {restore.at for restore in seen.history.of(Restored)}
    latest = {
        each.first.id: each
        for each in seen.history.services.values()
        if each.first.alloc in seen.finding.allocs and each.first.at <= seen.at
    }
    for each in latest.values():
        gone_at = each.removed.at if each.removed else inf
        is_gone = gone_at <= seen.at
        if is_gone == is_missing and (gone_at if is_gone else each.first.at) in restores:
            return True
    return False


def _report_went_with_a_restore(seen: Evidence) -> bool:
    """The alloc had ended, or the restore undid its last report and no other has come."""
    for alloc in seen.allocs_if_it_breaks(*_BROKEN_BY_A_LOST_REPORT):
        for restore in seen.history.of(Restored):
            before = [state for state in alloc.changes if state.at < restore.at]
            restored, now = alloc.at(restore.at), alloc.at(seen.at)
            if before and restored and now and restore.at <= seen.at:
                last, saved, held = map(_as_reported, (before[-1], restored, now))
                ends = [run.gone_by for run in seen.runs]
                has_ended = restored.status == "running" and max(ends, default=inf) < restore.at
                if has_ended or last != saved == held:
                    return True
    return _stop_was_undone(seen) or _registration_was_undone(seen)


def _evals_fail_on_new_servers(seen: Evidence) -> bool:
    """Every server was wiped before a restore, and an eval of the job has failed since."""
    if not seen.breaks(converges.WORK_IS_PLACED, disconnect_policy.ABSENCE_IS_MARKED):
        return False
    evals = (each.at(seen.at) for each in seen.evals)
    failures = [e.at for e in evals if e and e.status == "failed"]
    servers = seen.history.servers.names
    return any(
        restore.at < max(failures, default=-inf)
        and all(seen.faults.on(name, "removes-directories", end=restore.at) for name in servers)
        for restore in seen.history.of(Restored)
    )


BUGS = (
    Bug(
        "restore-stops-a-vanished-job",
        "A job that a restored snapshot does not hold keeps running on a reachable client",
        None,
        _vanished_with_a_restore,
    ),
    Bug(
        "restore-learns-what-ended",
        "After a restore, clients do not repeat what they reported since the snapshot. Work that "
        "has ended stays `running` and is not replaced, and newer services stay unregistered",
        None,
        _report_went_with_a_restore,
    ),
    Bug(
        "restore-replaces-a-gone-node",
        "After a restore into new servers, a gone node's alloc stays `running` and is not replaced",
        Report(16640),
        _evals_fail_on_new_servers,
    ),
)
