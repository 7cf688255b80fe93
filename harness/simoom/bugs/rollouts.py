"""Bugs in the deployments, updates and scaling of services."""

from msgspec.structs import replace

from simoom.bugs.bug import Bug, Report, Risk
from simoom.bugs.evidence import Evidence
from simoom.checks.built_in import no_needless_stop
from simoom.checks.built_in.converges import rules as converges
from simoom.checks.built_in.no_duplicates import rules as no_duplicates
from simoom.checks.built_in.rollout_policy import rules as rollout_policy
from simoom.checks.built_in.rollout_policy.progress import REPORT_LAG_SECONDS
from simoom.checks.facts.faults import WRITE_SECONDS
from simoom.checks.graces import GRACE
from simoom.history.objects import Alloc
from simoom.history.policy import GroupPolicy

_BROKEN_BY_AN_UNKNOWN_CANARY = (
    rollout_policy.UPDATE_NEEDS_A_SUCCESSOR,
    rollout_policy.CANARIES_COME_FIRST,
    no_needless_stop.KILL_HAS_A_PERMIT,
    no_duplicates.COPIES_ARE_ENDED,
)


def has_update_block(group: GroupPolicy) -> bool:
    return group.update is not None and group.update.max_parallel > 0


def _fails_while_paused(seen: Evidence) -> bool:
    """The rule describes this bug and nothing else."""
    return seen.breaks(rollout_policy.PAUSE_STOPS_THE_CLOCK)


def _stop_keeps_a_failed_alloc(seen: Evidence) -> bool:
    """A lower count or a promotion left one too many, and a failed alloc was counted."""
    # If the same version changes a task, the stop passes for a part of that update.
    for alloc in seen.allocs_if_it_breaks(
        no_needless_stop.KILL_HAS_A_PERMIT, rollout_policy.UPDATE_NEEDS_A_SUCCESSOR
    ):
        if (stop := alloc.stopped) and seen.count_fell(alloc.group, stop.index):
            return bool(_failed_as_of(alloc, stop.index))
        if _canary_gave_way(alloc):
            return True
    # The failed alloc's successor may then take a name that another has.
    twins = seen.allocs_if_it_breaks(no_duplicates.COPIES_ARE_ENDED)
    return any(
        canary.stopped and canary.stopped.index == twin.first.index and _canary_gave_way(canary)
        for twin in twins
        if twin.job and twin.replaces and twin.replaces.name != twin.name
        for canary in twin.job.groups[twin.group]
    )


def _failed_as_of(sibling: Alloc, index: int) -> list[Alloc]:
    """Returns the allocs of its group that had failed, and kept their place, as of that write."""
    return [
        alloc
        for alloc in (sibling.job.groups[sibling.group] if sibling.job else ())
        if (state := alloc.as_of(index)) and (state.desired, state.status) == ("run", "failed")
    ]


def _canary_gave_way(alloc: Alloc) -> bool:
    """Whether it was stopped as soon as it was promoted, beside an older alloc that had failed."""
    promoted, stop = alloc.when(lambda state: not state.canary), alloc.stopped
    if not (alloc.first.canary and promoted and stop and promoted.index < stop.index):
        return False
    failed = _failed_as_of(alloc, stop.index - 1)
    return stop.at < promoted.at + GRACE and any(a.first.version < stop.version for a in failed)


def _only_affinities_changed(seen: Evidence) -> bool:
    for alloc in seen.allocs_if_it_breaks(
        rollout_policy.IN_PLACE_STOPS_NOTHING, no_needless_stop.KILL_HAS_A_PERMIT
    ):
        old, latest = alloc.policy(seen.at), seen.latest
        new = seen.job.policy(alloc.group, latest.version) if seen.job and latest else None
        if old and new and old.affinities != new.affinities:
            return replace(old, affinities=new.affinities, count=new.count) == new
    return False


def _failed_after_it_was_healthy(seen: Evidence) -> bool:
    """It failed during its deployment, which has since succeeded without it."""
    successful = {each.id: each for each in seen.deployments if each.status == "successful"}
    return seen.job_kind == "service" and any(
        (state.desired, state.status, state.healthy) == ("run", "failed", True)
        and state.deployment in successful
        and failed.index < successful[state.deployment].index
        for alloc in seen.allocs_if_it_breaks(converges.WORK_IS_PLACED)
        if (state := alloc.at(seen.at)) and (failed := alloc.first_called("failed"))
    )


def _an_unknown_canary_counts(seen: Evidence) -> bool:
    """An alloc was stopped, or placed as a canary, in the write that marked a canary unknown."""
    if not seen.job or not seen.breaks(*_BROKEN_BY_AN_UNKNOWN_CANARY):
        return False
    canaries = (alloc.first_called("unknown") for alloc in seen.job.allocs)
    writes = {mark.index for mark in canaries if mark and mark.canary}
    return any(
        (alloc.stopped and alloc.stopped.index in writes)
        or (alloc.first.canary and alloc.first.index in writes)
        for alloc in seen.allocs
    )


def _scaled_version_is_born_stable(seen: Evidence) -> bool:
    """The failed version, or the one that it went back to, was stable before it was deployed."""
    job, latest = seen.job, seen.latest
    if job is None or latest is None or seen.allocs:
        return False
    if not seen.breaks(rollout_policy.FAILURE_IS_UNDONE, rollout_policy.REVERT_IS_ASKED):
        return False
    scales = [w for w in seen.history.writes if (w.verb, w.subject) == ("scale", job.id)]
    return any(
        born.stable and born.groups == latest.groups and born.version <= latest.version
        for born in job.submissions.values()
        if any(scale.start <= born.at <= scale.end + WRITE_SECONDS for scale in scales)
    )


def _reverts_to_a_stop(seen: Evidence) -> bool:
    """The version that it went back to is the last one marked stable, and a stop had made it."""
    job, latest = seen.job, seen.latest
    if not (job and latest and latest.stopped and seen.breaks(rollout_policy.REVERT_IS_ASKED)):
        return False
    versions = {state.version: state for state in job.changes if state.version < latest.version}
    stable = [state for state in versions.values() if state.stable]
    return any(state.stopped and state.groups == latest.groups for state in stable[-1:])


def _failed_deployment_was_collected(seen: Evidence) -> bool:
    latest = seen.latest
    goes_on = seen.job_kind == "service" and seen.breaks(rollout_policy.FAILURE_ENDS_ROLLOUT)
    if not (seen.job and latest and (goes_on or seen.breaks(rollout_policy.CANARIES_COME_FIRST))):
        return False
    return any(
        (each.last.version, each.last.status) == (latest.version, "failed")
        for each in seen.job.deployments
        if each.removed and each.removed.earliest <= seen.at
    )


def _deployment_leaves_out_a_failed_alloc(seen: Evidence) -> bool:
    """It wanted fewer than the count, by the allocs that had failed before it began."""
    if not seen.job or not seen.breaks(rollout_policy.SUCCESS_IS_EARNED):
        return False
    for deployment in seen.job.deployments:
        began, end = deployment.first, deployment.when(lambda state: state.status == "successful")
        for name, progress in end.groups.items() if end and end.at == seen.at else ():
            states = (alloc.as_of(began.index) for alloc in seen.job.groups[name])
            failed = sum(bool(s and (s.desired, s.status) == ("run", "failed")) for s in states)
            group = seen.job.policy(name, began.version)
            if group and 0 < group.count - progress.desired_total <= failed:
                return True
    return False


def _update_in_place_overtakes_a_start(seen: Evidence) -> bool:
    """A task that the server held as pending had started by the time its agent got the update."""
    for alloc in seen.allocs_if_it_breaks(rollout_policy.HEALTH_IS_REPORTED):
        state = alloc.at(seen.at) or alloc.first
        joined = alloc.when(lambda s: s.deployment == state.deployment) or state  # noqa: B023
        heard = seen.first_reachable(alloc.node, joined.at)
        known = {name for name, task in joined.tasks.items() if task.state == "running"}
        unreported = [run for run in seen.live_runs if run.task not in known]
        if joined is not alloc.first and unreported:
            return all(run.start <= heard + REPORT_LAG_SECONDS for run in unreported)
    return False


BUGS = (
    Bug(
        "deployment-counts-a-failed-alloc",
        "A deployment leaves a failed alloc that awaits its reschedule out of its total, and so "
        "succeeds before the replacement is healthy",
        Report(16588),
        _deployment_leaves_out_a_failed_alloc,
    ),
    Bug(
        "unreported-start-gets-healthy",
        "An alloc never becomes healthy if it is updated in place after a task has started, but "
        "before the server has heard of that",
        None,
        _update_in_place_overtakes_a_start,
    ),
    Bug(
        "scale-down-drops-the-failed-alloc",
        "Scaling down, or the promotion of a canary, stops a healthy alloc and keeps one that has "
        "failed",
        Report(27906),
        _stop_keeps_a_failed_alloc,
        Risk(
            "goes down",
            "in part, if it is scaled down while one copy has failed: a healthy one is stopped",
            kinds=("service",),
            needs=lambda group: group.count > 1,
        ),
    ),
    Bug(
        "healthy-alloc-that-fails-is-replaced",
        "An alloc that fails during its deployment, after it was healthy, is not rescheduled. The "
        "deployment succeeds, and the group stays short",
        None,
        _failed_after_it_was_healthy,
        Risk(
            "goes down",
            "in part, if a healthy copy fails before its deployment has ended: it is not replaced",
            "reschedule",
            ("service",),
            lambda group: has_update_block(group) and group.count > 1,
        ),
    ),
    Bug(
        "unknown-canary-keeps-the-old-version",
        "When a canary's node disconnects, an alloc of the old version is stopped before "
        "any promotion. The new canary can get a name that is taken, and then runs twice",
        Report(12503, is_only_alike=True),
        _an_unknown_canary_counts,
        Risk(
            "goes down",
            "in part, if a canary's node is cut off: a copy of the old version is stopped",
            kinds=("service",),
            needs=lambda group: (
                group.disconnect.lost_after and group.update and group.update.canary
            ),
        ),
    ),
    Bug(
        "paused-deployment-outlasts-its-deadline",
        "A paused deployment fails at its `progress_deadline`",
        Report(27804, "pull"),
        _fails_while_paused,
        Risk(
            "is out of date",
            "if its deployment is paused past progress_deadline, and so fails",
            kinds=("service",),
            needs=has_update_block,
        ),
    ),
    Bug(
        "failed-scale-is-reverted",
        "A version that `job scale` makes is stable before it is deployed, so `auto_revert` does "
        "nothing when its deployment fails",
        Report(27832, "pull", is_only_alike=True),
        _scaled_version_is_born_stable,
    ),
    Bug(
        "revert-skips-a-stopped-version",
        "The version that `job stop` makes stays stable. If the next deployment fails, "
        "`auto_revert` goes back to it, and so stops the job",
        None,
        _reverts_to_a_stop,
    ),
    Bug(
        "failed-canary-outlasts-gc",
        "Once a failed deployment has been collected, its update goes on: a drain places the "
        "version whose canaries failed, and any eval resumes a rolling update",
        Report(5619, is_only_alike=True),
        _failed_deployment_was_collected,
    ),
    Bug(
        "affinity-change-is-in-place",
        "Changing only an affinity's weight replaces the allocs",
        Report(25070),
        _only_affinities_changed,
    ),
)
