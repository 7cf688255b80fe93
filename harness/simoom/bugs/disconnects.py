"""Bugs in what happens to the allocs of a node that is out of touch."""

from collections.abc import Iterator
from itertools import groupby
from math import inf

from simoom.bugs.bug import Bug, Report, Risk
from simoom.bugs.evidence import Evidence
from simoom.checks.built_in import no_leaks, no_needless_stop
from simoom.checks.built_in.converges import rules as converges
from simoom.checks.built_in.disconnect_policy import rules as disconnect_policy
from simoom.checks.built_in.no_duplicates import rules as no_duplicates
from simoom.checks.built_in.placement import rules as placement
from simoom.checks.built_in.rollout_policy import rules as rollout_policy
from simoom.checks.built_in.true_status import rules as true_status
from simoom.checks.facts.faults import WRITE_SECONDS
from simoom.checks.graces import BATCHING_SECONDS, GRACE
from simoom.checks.permits.kills import Kills
from simoom.history.objects import Alloc
from simoom.history.policy import GroupPolicy
from simoom.history.records import AllocChanged

_RECONNECT_CHOICE = "reconnect-choice"


def _has_fence(group: GroupPolicy) -> bool:
    return bool(group.disconnect.stop_on_client_after)


def has_lost_after(group: GroupPolicy) -> bool:
    return bool(group.disconnect.lost_after)


def _reschedules_when_away(group: GroupPolicy) -> bool:
    may_reschedule = group.reschedule.unlimited or group.reschedule.attempts > 0
    return has_lost_after(group) and group.disconnect.replace and may_reschedule


def _another_eval_ends_the_wait(seen: Evidence) -> bool:
    if not seen.breaks(no_duplicates.STOP_ON_CLIENT_AFTER_HOLDS) or len(seen.allocs) != 2:
        return False
    original, replacement = seen.allocs
    lost, group = original.first_called("lost"), original.policy(seen.at)
    placing = seen.history.evals.get(replacement.first.eval or "")
    if lost is None or group is None or placing is None:
        return False
    wait_ends = lost.earliest + (group.disconnect.stop_on_client_after or 0.0)
    is_another = placing.first.id not in (lost.followup_eval, lost.eval)
    return is_another and lost.index < replacement.first.index and replacement.first.at < wait_ends


def _was_pending_when_cut_off(seen: Evidence) -> bool:
    for original in seen.allocs_if_it_breaks(no_duplicates.REPLACE_FALSE_HOLDS)[:1]:
        lost = original.first_called("lost")
        was_pending = lost is not None and original.just_before(lost).status == "pending"
        return was_pending and any(map(has_lost_after, original.policies()))
    return False


def _held_without_lost_after(seen: Evidence) -> bool:
    originals = seen.allocs_if_it_breaks(no_duplicates.REPLACE_FALSE_HOLDS)[:1]
    return any(not any(map(has_lost_after, original.policies())) for original in originals)


def _unknown_batch_is_not_replaced(seen: Evidence) -> bool:
    return seen.job_kind == "batch" and any(
        (state := alloc.at(seen.at)) and (state.desired, state.status) == ("run", "unknown")
        for alloc in seen.allocs_if_it_breaks(converges.WORK_IS_PLACED)
        if all(replacement.first.at > seen.at for replacement in alloc.replacements)
    )


def _failed_original_wins_unreported(seen: Evidence) -> bool:
    if seen.check != _RECONNECT_CHOICE or not seen.allocs:
        return False
    original, *rivals = seen.allocs
    failed = original.first_called("failed")
    return failed is not None and any(
        (stop := rival.stopped)
        and stop.index < failed.index
        and original.just_before(stop).status == "unknown"
        and not any(run.start <= stop.at < run.end for run in original.runs)
        and all(run.ended and run.ended.cause != "power" for run in original.runs)
        for rival in rivals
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
    """It had been healthy, joined another deployment while `unknown`, and has just returned."""
    for alloc in seen.allocs_if_it_breaks(rollout_policy.HEALTH_IS_EARNED):
        before = [state for state in alloc.changes if state.at < seen.at - WRITE_SECONDS]
        lately = alloc.during(seen.at - WRITE_SECONDS, seen.at)
        if any(
            state.status == "unknown" and earlier.healthy and earlier.deployment != state.deployment
            for state in lately
            for earlier in before
        ):
            return True
    return False


def _job_stopped_while_unknown(seen: Evidence) -> bool:
    return any(
        (stop := _stop_while_unknown(alloc)) and alloc.job and stop.at in alloc.job.stopped
        for alloc in seen.allocs_if_it_breaks(no_leaks.UNWANTED_IS_ENDED)
    )


def _fenced_unnoticed(seen: Evidence) -> Iterator[Alloc]:
    """Allocs that their own agent stopped and called complete, and that the server still wants."""
    for alloc in seen.allocs_if_it_breaks(converges.WORK_IS_PLACED, true_status.COMPLETE_IS_TRUE):
        state, kills = alloc.at(seen.at), seen.history.view(Kills)
        if state and (state.desired, state.status) == ("run", "complete") and not state.next:
            stops = filter(None, (run.signal_or_kill for run in alloc.runs))
            if any(kills.no_contact(alloc, stop.earliest, stop.at) for stop in stops):
                yield alloc


def _fenced_service_is_complete(seen: Evidence) -> bool:
    return seen.job_kind == "service" and any(_fenced_unnoticed(seen))


def _fenced_batch_is_complete(seen: Evidence) -> bool:
    return seen.job_kind == "batch" and any(_fenced_unnoticed(seen))


def _dead_original_wins(seen: Evidence) -> bool:
    if seen.check != _RECONNECT_CHOICE or not seen.allocs:
        return False
    original, *rivals = seen.allocs
    group, state = original.policy(seen.at), original.at(seen.at)
    return (
        group is not None
        and group.disconnect.reconcile == "best_score"
        and state is not None
        and state.desired == "run"
        and any(
            run.ended and run.ended.cause == "power" for run in original.runs if run.end < seen.at
        )
        and any(rival.stopped and rival.stopped.at == seen.at for rival in rivals)
    )


def _failed_replacement_counts(seen: Evidence) -> bool:
    is_about_a_stop = seen.check == _RECONNECT_CHOICE or seen.breaks(
        no_needless_stop.KILL_HAS_A_PERMIT
    )
    for original in seen.allocs[:1] if is_about_a_stop else ():
        if (stop := original.stopped) and "unknown" in original.statuses:
            later = (rival.as_of(stop.index) for rival in original.slot[original.turn + 1 :])
            return any(s and (s.desired, s.status) == ("run", "failed") for s in later)
    return False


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


def _stopped_before_its_node_was_missed(seen: Evidence) -> bool:
    for alloc in seen.allocs_if_it_breaks(disconnect_policy.ABSENCE_IS_MARKED):
        return (
            seen.job_kind == "system" and alloc.stopped is not None and alloc.stopped.at < seen.at
        )
    return False


def _several_fences_ran_out_together(seen: Evidence) -> bool:
    for alloc in seen.allocs_if_it_breaks(no_leaks.CUT_OFF_TASK_IS_STOPPED):
        there = (other for other in seen.history.allocs.values() if other.node == alloc.node)
        return sum(any(map(_has_fence, other.policies())) for other in there) > 1
    return False


def _replaced_again_at_expiry(seen: Evidence) -> bool:
    for alloc in seen.allocs_if_it_breaks(
        placement.PLACEMENT_FILLS_A_VACANCY, no_needless_stop.KILL_HAS_A_PERMIT
    ):
        for again in alloc.replaces.replacements[1:] if alloc.replaces else ():
            placing = seen.history.evals.get(again.first.eval or "")
            if placing and placing.first.triggered_by == "max-disconnect-timeout":
                return abs(seen.at - again.first.at) <= BATCHING_SECONDS
    return False


def _ran_on_through_down(seen: Evidence) -> bool:
    for alloc in seen.allocs_if_it_breaks(true_status.SERVICES_ARE_REGISTERED):
        node = seen.history.nodes.get(alloc.node_id)
        states = node.during(alloc.first.at, seen.at) if node else []
        return "lost" not in alloc.statuses and any(state.status == "down" for state in states)
    return False


def _blocked_replacement_is_dropped(seen: Evidence) -> bool:
    """An unknown alloc is still unreplaced, and a blocked eval for it has come and gone."""
    if seen.job is None or seen.job_kind != "service" or not seen.breaks(converges.WORK_IS_PLACED):
        return False
    evals = [each for each in seen.history.evals.values() if each.first.job == seen.job_id]
    ended = (each.at(seen.at) for each in evals if each.first.status == "blocked")
    unblocked = [state.at for state in ended if state and state.status == "complete"]
    return any(
        mark.at < moment and seen.at <= (back.at if back else inf)
        for alloc in seen.job.allocs
        if all(replacement.first.at > seen.at for replacement in alloc.replacements)
        for mark, back in alloc.stretches(lambda s: (s.desired, s.status) == ("run", "unknown"))
        for moment in unblocked
    )


def _missed_while_initializing(seen: Evidence) -> bool:
    """Its node went from `initializing` straight to `down`, and the alloc was lost with it."""
    rules = disconnect_policy.LOST_AFTER_IS_KEPT, no_duplicates.REPLACE_FALSE_HOLDS
    for alloc in seen.allocs_if_it_breaks(*rules, no_needless_stop.KILL_HAS_A_PERMIT)[:1]:
        lost, node = alloc.first_called("lost"), seen.history.nodes.get(alloc.node_id)
        if lost and node and any(map(has_lost_after, alloc.policies())):
            statuses = (change.status for change in node.changes if change.index < lost.index)
            return [status for status, _ in groupby(statuses)][-2:] == ["initializing", "down"]
    return False


BUGS = (
    Bug(
        "fence-holds-against-other-evals",
        "Any eval ends the `stop_on_client_after` wait, so the replacement starts beside its live "
        "original",
        None,
        _another_eval_ends_the_wait,
        Risk(
            "runs twice",
            "in a partition, if any other evaluation ends the stop_on_client_after wait early",
            "disconnect",
            ("service", "batch"),
            _has_fence,
            faults=("rollout-in-partition",),
            check="no-duplicates",
        ),
    ),
    Bug(
        "pending-alloc-is-not-replaced",
        "Two copies run under `replace = false`: an alloc that is cut off in a restart delay was "
        "last known as `pending`, so it is lost and replaced",
        None,
        _was_pending_when_cut_off,
        Risk(
            "runs twice",
            "despite replace = false, if its node is cut off during a restart delay",
            "disconnect",
            ("service", "batch"),
            lambda group: has_lost_after(group) and not group.disconnect.replace,
        ),
    ),
    Bug(
        "replace-false-holds-alone",
        "Without `lost_after`, `replace = false` is ignored, and the alloc is replaced at once",
        Report(27028),
        _held_without_lost_after,
        Risk(
            "runs twice",
            "in a partition, since replace = false is ignored without lost_after",
            kinds=("service", "batch"),
            needs=lambda group: not (group.disconnect.replace or has_lost_after(group)),
        ),
    ),
    Bug(
        "flapping-node-keeps-lost-after",
        "A node that falls silent again while it is `initializing` is marked `down`, and its "
        "allocs are lost long before their `lost_after`",
        None,
        _missed_while_initializing,
        Risk(
            "goes down",
            "before its lost_after has run out, if its node is cut off again as it reconnects",
            "disconnect",
            needs=has_lost_after,
        ),
    ),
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
            lambda group: _reschedules_when_away(group) and group.count > 1,
        ),
    ),
    Bug(
        "unknown-batch-is-replaced",
        "Disconnected batch work is not replaced: its eval comes due and places nothing, with "
        "attempts left and a free node",
        None,
        _unknown_batch_is_not_replaced,
        Risk(
            "is left undone",
            "until lost_after runs out, since a disconnected alloc is not replaced",
            "disconnect",
            ("batch",),
            _reschedules_when_away,
        ),
    ),
    Bug(
        "blocked-replacement-is-placed",
        "If the replacement of an `unknown` alloc has to wait for room, it is not placed when room "
        "appears: the blocked eval completes and places nothing",
        Report(16644, is_only_alike=True),
        _blocked_replacement_is_dropped,
        Risk(
            "goes down",
            "until lost_after runs out, if there is no room for its replacement at first",
            kinds=("service",),
            needs=_reschedules_when_away,
        ),
    ),
    Bug(
        "failed-original-keeps-replacement",
        "A healthy replacement is stopped for an original that failed while away. The server "
        "chooses while the node is `initializing`, before its report",
        None,
        _failed_original_wins_unreported,
        Risk(
            "goes down",
            "if an original that failed in a partition takes the work back from its replacement",
            "disconnect",
            ("service",),
            _reschedules_when_away,
        ),
    ),
    Bug(
        "update-while-away-replaces-once",
        "An update during a disconnect replaces both an `unknown` original and its replacement, "
        "and then stops one of the two new allocs",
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
        "An `unknown` alloc that is updated in place is called healthy as soon as its node "
        "returns, by its verdict from the deployment before, whatever `min_healthy_time` says",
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
        "fenced-service-comes-back",
        "A service that `stop_on_client_after` stops during a server outage is reported "
        "`complete`, and is not placed again",
        None,
        _fenced_service_is_complete,
        Risk(
            "goes down",
            "and stays down, called complete, if stop_on_client_after stops it in a server outage",
            "disconnect",
            ("service",),
            _has_fence,
            faults=("server-outage",),
            check="converges",
        ),
    ),
    Bug(
        "fenced-batch-is-not-complete",
        "Batch work that `stop_on_client_after` cuts short during a server outage counts as done",
        None,
        _fenced_batch_is_complete,
        Risk(
            "is left undone",
            "and called complete, if stop_on_client_after stops it in a server outage",
            "disconnect",
            ("batch",),
            _has_fence,
            faults=("server-outage",),
            check="converges",
        ),
    ),
    Bug(
        "reboot-keeps-replacement",
        "A rebooted node's dead original displaces its running replacement",
        Report(15144),
        _dead_original_wins,
        Risk(
            "goes down",
            "if a rebooted node takes its work back from a running replacement",
            needs=lambda group: (
                has_lost_after(group) and group.disconnect.reconcile == "best_score"
            ),
            faults=("reboot", "reboot-while-cut-off"),
            check="reconnect-choice",
            defect="reconnect-by-score-only",
            advice='Set reconcile = "longest_running" or "keep_replacement" '
            "to keep the running copy",
        ),
    ),
    Bug(
        "live-original-beats-failing-replacements",
        "A failed replacement that waits to be rescheduled counts towards `count`, so the live "
        "original is stopped as surplus when it returns",
        Report(15483),
        _failed_replacement_counts,
        Risk(
            "goes down",
            "after a partition in which its replacements failed: the live original is stopped",
            kinds=("service", "batch"),
            needs=_reschedules_when_away,
        ),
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
    Bug(
        "stopped-system-alloc-is-lost",
        "A stopped system job's alloc stays `running` on a node that is down",
        None,
        _stopped_before_its_node_was_missed,
        Risk(
            "is misreported",
            "as running, if it is stopped while a node is down",
            "disconnect",
            ("system",),
        ),
    ),
    Bug(
        "cut-off-client-stops-every-alloc",
        "An agent hangs when the `stop_on_client_after` of several allocs runs out together. It "
        "stops none of them, and starts nothing after the partition",
        Report(25946, "pull"),
        _several_fences_ran_out_together,
    ),
    Bug(
        "disconnect-obeys-no-reschedule",
        "A disconnected alloc is replaced although its job forbids rescheduling",
        Report(16515),
    ),
    Bug(
        "lost-after-outlives-cut-off-leader",
        "After a change of leader, an alloc is replaced a second time when its `lost_after` runs "
        "out, and the healthy first replacement is stopped",
        None,
        _replaced_again_at_expiry,
    ),
    Bug(
        "services-outlast-a-short-outage",
        "A running alloc loses its services if its node is `down` and returns before the alloc is "
        "marked lost",
        Report(16983),
        _ran_on_through_down,
    ),
)
