"""Bugs in updates, scaling and stops that come while a node is disconnected."""

from collections.abc import Iterator

from simoom.bugs.bug import Bug, Report, Risk
from simoom.bugs.disconnects import has_lost_after, reschedules_when_away
from simoom.bugs.evidence import Evidence
from simoom.bugs.rollouts import has_update_block
from simoom.checks.built_in import no_leaks, no_needless_stop
from simoom.checks.built_in.converges import rules as converges
from simoom.checks.built_in.no_duplicates import rules as no_duplicates
from simoom.checks.built_in.placement import rules as placement
from simoom.checks.built_in.reconnect_choice import rules as reconnect_choice
from simoom.checks.built_in.rollout_policy import rules as rollout_policy
from simoom.checks.facts.faults import WRITE_SECONDS
from simoom.checks.graces import GRACE
from simoom.checks.wanted.stopping import is_wanted
from simoom.history.objects import Alloc, Job
from simoom.history.records import AllocChanged

_BROKEN_BY_AN_UNPACED_UPDATE = (
    rollout_policy.CANARIES_COME_FIRST,
    rollout_policy.ROLLOUT_KEEPS_PACE,
)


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
    """The agent's first report since an update in place had a verdict from before it."""
    for alloc in seen.allocs_if_it_breaks(rollout_policy.HEALTH_IS_EARNED):
        *earlier, verdict = (state for state in alloc.changes if state.at <= seen.at)
        joined = alloc.when(lambda state: state.deployment == verdict.deployment)  # noqa: B023
        if not joined or joined is alloc.first:
            continue
        if any(state.tasks != joined.tasks for state in earlier if state.index >= joined.index):
            continue
        if old := [state for state in earlier if state.healthy is not None]:
            # An agent repeats a verdict only along with other news.
            has_news = (verdict.status, verdict.tasks) != (earlier[-1].status, earlier[-1].tasks)
            if old[-1].index < joined.index and old[-1].healthy == verdict.healthy and has_news:
                return True
        if alloc.just_before(joined).healthy is None and _came_due(seen, alloc, joined):
            return True
    return False


def _came_due(seen: Evidence, alloc: Alloc, joined: AllocChanged) -> bool:
    """Whether it earned its health by the old version before its agent had heard of the new."""
    before = alloc.just_before(joined)
    group = alloc.job.policy(alloc.group, before.version) if alloc.job else None
    block = group and (group.update if before.deployment else group.migrate)
    if not block or not (starts := [run.start for run in seen.live_runs]):
        return False
    began = alloc.when(lambda state: state.deployment == before.deployment) or before
    due = max(began.at, *starts) + block.min_healthy_time
    return due <= min(seen.at, seen.first_reachable(alloc.node, joined.at)) + WRITE_SECONDS


def _replaced_twice(job: Job) -> Iterator[tuple[Alloc, Alloc]]:
    """Yields an `unknown` original's wanted replacement, and the successor that an update added."""
    for new in job.allocs:
        original = new.replaces
        stop = _stop_while_unknown(original) if original else None
        if original and stop and stop.index == new.first.index and stop.version < new.first.version:
            heirs = (heir for old in original.replacements for heir in _line_of(old))
            earlier = (heir for heir in heirs if heir.first.index < stop.index)
            yield from ((heir, new) for heir in earlier if is_wanted(heir.just_before(stop)))


def _line_of(alloc: Alloc) -> list[Alloc]:
    """It, and all that have replaced it in turn."""
    line = [alloc]
    for each in line:
        line += each.replacements
    return line


def _is_wanted_as_of(line: set[Alloc], index: int) -> bool:
    return any((state := alloc.as_of(index)) and is_wanted(state) for alloc in line)


def _update_doubles_a_name(seen: Evidence) -> bool:
    for pair in _replaced_twice(seen.job) if seen.job else ():
        lines = [set(_line_of(alloc)) for alloc in pair]
        both = lines[0] | lines[1]
        if seen.breaks(no_duplicates.COPIES_ARE_ENDED, reconnect_choice.ONE_SURVIVES):
            is_explained = all(line.intersection(seen.allocs) for line in lines)
        elif seen.breaks(placement.PLACEMENT_FILLS_A_VACANCY):
            is_explained = any(a.first.index == pair[1].first.index for a in seen.allocs)
        elif seen.breaks(rollout_policy.UPDATE_NEEDS_A_SUCCESSOR):  # Another name makes room.
            is_explained = any(
                alloc.stopped
                and alloc.first.version < pair[1].first.version
                and all(_is_wanted_as_of(line, alloc.stopped.index) for line in lines)
                for alloc in seen.allocs
            )
        else:  # The replacement of one of the two gets the missing name, and seems no rival of it.
            is_explained = any(
                alloc in both and alloc.name != pair[1].name
                for alloc in seen.allocs_if_it_breaks(no_needless_stop.KILL_HAS_A_PERMIT)
            )
        if is_explained:
            return True
    return False


def _surplus_unknown_alloc_is_replaced(seen: Evidence) -> bool:
    """The count fell while an original was `unknown`, and it got its replacement all the same."""
    if not (job := seen.job):
        return False
    if seen.breaks(placement.PLACEMENT_FILLS_A_VACANCY):
        heirs = [a for a in job.allocs if any(a.first.index == b.first.index for b in seen.allocs)]
    elif seen.breaks(no_duplicates.COPIES_ARE_ENDED):
        heirs = [alloc for alloc in seen.allocs if len({a.name for a in seen.allocs}) > 1]
    else:
        return False
    return any(
        (state := original.as_of(heir.first.index))
        and (state.desired, state.status) == ("run", "unknown")
        and original.replacements[0] is heir
        and any(
            version.index < heir.first.index and seen.count_fell(heir.group, version.index)
            for version in job.milestones
            if (then := original.as_of(version.index)) and then.status == "unknown"
        )
        for heir in heirs
        if (original := heir.replaces)
    )


def _update_meets_an_unfinished_reconnect(seen: Evidence) -> bool:
    """An alloc came back `pending`, and was stopped by the first eval since it ran again."""
    if not seen.job or not seen.breaks(*_BROKEN_BY_AN_UNPACED_UPDATE):
        return False
    writes = {s.index for alloc in seen.allocs for s in (alloc.first, alloc.stopped) if s}
    done = [each.when(lambda s: s.status == "complete") for each in seen.evals]
    evals = [each.index for each in done if each]
    for alloc in seen.job.allocs:
        if not (stop := alloc.stopped) or stop.index not in writes or stop.at < seen.at - GRACE:
            continue
        for _, back in alloc.stretches(lambda state: state.status == "unknown")[-1:]:
            if isinstance(back, AllocChanged) and back.status == "pending":
                ran = next((s for s in alloc.after(back.index) if s.status == "running"), stop)
                if not any(ran.index < index < stop.index for index in evals):
                    return ran is not stop
    return False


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
        "scale-down-while-away-keeps-the-count",
        "An `unknown` alloc that a lower count has made surplus is replaced all the same, so the "
        "group runs more than its count",
        None,
        _surplus_unknown_alloc_is_replaced,
    ),
    Bug(
        "update-while-away-replaces-once",
        "An update during a disconnect replaces both an `unknown` original and its replacement. "
        "Their name can then run twice, and another not at all",
        None,
        _update_doubles_a_name,
        also_in=("outdated-original-is-replaced-once",),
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
        "An alloc that is updated in place is called healthy at once, whatever `min_healthy_time` "
        "says, if its agent reports before it has heard of that, as after a disconnect or a reboot",
        None,
        _old_verdict_counts_for_the_new_deployment,
    ),
    Bug(
        "update-after-a-reconnect-keeps-its-pace",
        "An alloc that came back `pending` from a disconnect counts as reconnecting until its "
        "job's next eval. If that is an update, it ignores `canary` and `max_parallel`",
        None,
        _update_meets_an_unfinished_reconnect,
        Risk(
            "goes down",
            "all at once, in the first update after it came back from a disconnect mid-restart",
            "update",
            ("service",),
            lambda group: has_lost_after(group) and has_update_block(group),
        ),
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
