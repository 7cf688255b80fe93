"""Bugs in updates, scaling and stops that come while a node is disconnected."""

from simoom.bugs.bug import Bug, Report, Risk
from simoom.bugs.disconnects import has_lost_after, reschedules_when_away
from simoom.bugs.evidence import Evidence
from simoom.checks.built_in import no_leaks
from simoom.checks.built_in.converges import rules as converges
from simoom.checks.built_in.no_duplicates import rules as no_duplicates
from simoom.checks.built_in.placement import rules as placement
from simoom.checks.built_in.rollout_policy import rules as rollout_policy
from simoom.checks.graces import GRACE
from simoom.checks.wanted.stopping import is_wanted
from simoom.history.objects import Alloc
from simoom.history.records import AllocChanged


def _scale_down_took_an_unknown_alloc(seen: Evidence) -> bool:
    if not (job := seen.job) or not seen.breaks(no_duplicates.COPIES_ARE_ENDED):
        return False
    return any(
        (stop := _stop_while_unknown(alloc))
        and stop.at < seen.at
        and seen.count_fell(alloc.group, stop.index)
        and any((s := heir.at(seen.at)) and s.desired == "run" for heir in alloc.replacements)
        for alloc in job.allocs
    )


def _placed_twice_for_an_update(seen: Evidence) -> bool:
    return any(
        earlier.first.version < new.first.version
        and earlier.just_before(new.first).status == "unknown"
        for new in seen.allocs_if_it_breaks(placement.PLACEMENT_FILLS_A_VACANCY)
        for earlier in new.slot[: new.turn]
    )


def _deployment_wants_more_than_the_count(seen: Evidence) -> bool:
    """It took in an `unknown` alloc, and then waited for more healthy ones than the group has."""
    if not seen.job or not seen.breaks(
        rollout_policy.FAILURE_IS_EARNED, rollout_policy.DEPLOYMENT_MOVES_ON
    ):
        return False
    states = (each.at(seen.at - GRACE) for each in seen.job.deployments)
    return any(
        (group := seen.job.policy(name, deployment.version))
        and progress.desired_total > group.count
        and any(
            (state.status, state.deployment) == ("unknown", deployment.id)
            for alloc in seen.job.groups[name]
            for state in alloc.changes
        )
        for deployment in states
        if deployment and deployment.status == "running"
        for name, progress in deployment.groups.items()
    )


def _old_verdict_counts_for_the_new_deployment(seen: Evidence) -> bool:
    """The verdict is the one from before, and came along with the agent's first news since."""
    for alloc in seen.allocs_if_it_breaks(rollout_policy.HEALTH_IS_EARNED):
        *earlier, verdict = (state for state in alloc.changes if state.at <= seen.at)
        joined = alloc.when(lambda state: state.deployment == verdict.deployment)  # noqa: B023
        verdicts = [state for state in earlier if state.healthy is not None]
        if not joined or not verdicts or verdicts[-1].index >= joined.index:
            continue
        is_first = all(s.tasks == joined.tasks for s in earlier if s.index >= joined.index)
        has_news = (verdict.status, verdict.tasks) != (earlier[-1].status, earlier[-1].tasks)
        if verdicts[-1].healthy == verdict.healthy and is_first and has_news:
            return True
    return False


def _replaced_again_for_an_update(seen: Evidence) -> bool:
    """An update gave a successor to an `unknown` original whose replacement was still wanted."""
    return any(
        (original := new.replaces)
        and (stop := _stop_while_unknown(original))
        and stop.version < new.first.version
        and stop.index == new.first.index
        and any(
            heir.first.index < stop.index and is_wanted(heir.just_before(stop))
            for heir in original.replacements
        )
        for placed in seen.allocs_if_it_breaks(placement.PLACEMENT_FILLS_A_VACANCY)
        for new in placed.slot[: placed.turn + 1]
        if new.first.version == placed.first.version and is_wanted(new.at(seen.at) or new.first)
    )


def _job_stopped_while_unknown(seen: Evidence) -> bool:
    return any(
        (stop := _stop_while_unknown(alloc)) and alloc.job and stop.at in alloc.job.stopped
        for alloc in seen.allocs_if_it_breaks(no_leaks.UNWANTED_IS_ENDED)
    )


def _stop_while_unknown(alloc: Alloc) -> AllocChanged | None:
    stop = alloc.stopped
    return stop if stop and alloc.just_before(stop).status == "unknown" else None


def _canary_update_stopped_unknown_allocs(seen: Evidence) -> bool:
    job = seen.job
    if job is None or not seen.breaks(converges.WORK_IS_PLACED, rollout_policy.CANARIES_ARE_PLACED):
        return False
    latest = job.at(seen.at)
    if latest is None or not any(group.update and group.update.canary for group in latest.groups):
        return False
    submitted = job.submissions[latest.version]
    return any(
        (stop := _stop_while_unknown(alloc))
        and submitted.index < stop.index
        and stop.at < seen.at
        and alloc.first.version < latest.version
        and not alloc.replacements
        for alloc in job.allocs
    )


def _updated_in_place_while_unknown(seen: Evidence) -> bool:
    for alloc in seen.allocs_if_it_breaks(rollout_policy.UPDATE_REACHES_ALL):
        raised = alloc.when(lambda state: state.version > alloc.first.version)  # noqa: B023
        changes = (c for c in alloc.changes if raised and c.version > alloc.just_before(c).version)
        return any(alloc.just_before(change).status == "unknown" for change in changes)
    return False


BUGS = (
    Bug(
        "unknown-is-not-surplus",
        "A scale-down during a disconnect can stop an `unknown` original in place of its "
        "replacement, so the group runs more than its count",
        None,
        _scale_down_took_an_unknown_alloc,
        Risk(
            "runs twice",
            "beyond its count, if it is scaled down during a partition",
            "disconnect",
            ("service",),
            lambda group: reschedules_when_away(group) and group.count > 1,
        ),
    ),
    Bug(
        "update-while-away-replaces-once",
        "An update during a disconnect replaces both an `unknown` original and its replacement, "
        "and then stops one of the two new allocs",
        None,
        _replaced_again_for_an_update,
    ),
    Bug(
        "update-while-away-can-succeed",
        "A deployment that begins during a disconnect waits for both an `unknown` original and "
        "its replacement. One of them is stopped, so it fails although its count is healthy",
        None,
        _deployment_wants_more_than_the_count,
        Risk(
            "is out of date",
            "if it is updated in place while a node is disconnected: the deployment fails",
            "disconnect",
            ("service",),
            has_lost_after,
        ),
    ),
    Bug(
        "update-while-away-earns-its-health",
        "An alloc that is updated in place while its node is away or rebooting is called healthy "
        "at once, by its verdict from the deployment before, whatever `min_healthy_time` says",
        None,
        _old_verdict_counts_for_the_new_deployment,
    ),
    Bug(
        "outdated-original-is-replaced-once",
        "An update during a disconnect places more allocs than the count",
        None,
        _placed_twice_for_an_update,
    ),
    Bug(
        "job-stopped-while-away-ends",
        "An alloc whose job was stopped during a disconnect runs on when its node returns",
        None,
        _job_stopped_while_unknown,
    ),
    Bug(
        "canary-update-while-away-keeps-work",
        "A canary update during a disconnect, with no room for replacements, stops the `unknown` "
        "allocs. Nothing is placed when their node returns",
        Report(16644, is_only_alike=True),
        _canary_update_stopped_unknown_allocs,
        Risk(
            "goes down",
            "for good, if a canary update comes in a partition and there is no room elsewhere",
            kinds=("service",),
            needs=lambda group: has_lost_after(group) and group.update and group.update.canary,
            faults=("rollout-in-partition",),
            check="converges",
        ),
    ),
    Bug(
        "update-while-away-takes-effect",
        "With no room for a replacement, an `unknown` alloc gets a new version in place, so the "
        "old process runs on, listed as the new one",
        Report(14925, is_only_alike=True),
        _updated_in_place_while_unknown,
        Risk(
            "is out of date",
            "but listed as new, if an update comes in a partition and there is no room elsewhere",
            kinds=("service",),
            needs=has_lost_after,
            faults=("rollout-in-partition",),
            check="converges",
        ),
    ),
)
