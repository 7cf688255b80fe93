"""Bugs in what happens to the allocs of a node that is out of touch."""

from itertools import groupby
from math import inf

from simoom.bugs.bug import Bug, Report, Risk
from simoom.bugs.evidence import Evidence
from simoom.checks.built_in import no_needless_stop
from simoom.checks.built_in.converges import rules as converges
from simoom.checks.built_in.disconnect_policy import rules as disconnect_policy
from simoom.checks.built_in.no_duplicates import rules as no_duplicates
from simoom.checks.built_in.placement import rules as placement
from simoom.checks.built_in.true_status import rules as true_status
from simoom.checks.graces import BATCHING_SECONDS
from simoom.history.objects import Alloc
from simoom.history.policy import GroupPolicy

_RECONNECT_CHOICE = "reconnect-choice"


def has_lost_after(group: GroupPolicy) -> bool:
    return bool(group.disconnect.lost_after)


def reschedules_when_away(group: GroupPolicy) -> bool:
    may_reschedule = group.reschedule.unlimited or group.reschedule.attempts > 0
    return has_lost_after(group) and group.disconnect.replace and may_reschedule


def allocs_of_a_short_group(seen: Evidence) -> list[Alloc]:
    """All of them, since a shortage names only the last few that changed."""
    groups = {alloc.group for alloc in seen.allocs_if_it_breaks(converges.WORK_IS_PLACED)}
    return [alloc for alloc in seen.job.allocs if alloc.group in groups] if seen.job else []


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


def _chose_before_the_report(seen: Evidence) -> bool:
    """The original was still `unknown` at the choice, and its report would have mattered."""
    if seen.check != _RECONNECT_CHOICE or not seen.allocs:
        return False
    original, *rivals = seen.allocs
    stops = (each.stopped for each in seen.allocs if each.stopped and each.stopped.at == seen.at)
    group, choice = original.policy(seen.at), next(stops, None)
    if group is None or choice is None or original.just_before(choice).status != "unknown":
        return False
    reconcile = group.disconnect.reconcile
    is_alive = any(run.start <= choice.at < run.end for run in original.runs)
    if choice is original.stopped:
        statuses = (rival.just_before(choice).status for rival in rivals)
        return reconcile == "best_score" and is_alive and "pending" in statuses
    if reconcile == "longest_running":  # It may have started again, which only a report would tell.
        states = original.between(0, choice.index)
        heard_at = max((state.at for state in states if state.status != "unknown"), default=0.0)
        mains = {task.name for task in group.tasks if task.hook is None}
        return any(run.task in mains and heard_at < run.end < choice.at for run in original.runs)
    lost_power = any(run.ended and run.ended.cause == "power" for run in original.runs)
    return not is_alive and "failed" in original.statuses and not lost_power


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


def _stopped_before_its_node_was_missed(seen: Evidence) -> bool:
    for alloc in seen.allocs_if_it_breaks(disconnect_policy.ABSENCE_IS_MARKED):
        return (
            seen.job_kind == "system" and alloc.stopped is not None and alloc.stopped.at < seen.at
        )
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
    evals = seen.evals
    ended = (each.at(seen.at) for each in evals if each.first.status == "blocked")
    unblocked = [state.at for state in ended if state and state.status == "complete"]
    return any(
        mark.at < moment and seen.at <= (back.at if back else inf)
        for alloc in seen.job.allocs
        if all(replacement.first.at > seen.at for replacement in alloc.replacements)
        for mark, back in alloc.stretches(lambda s: (s.desired, s.status) == ("run", "unknown"))
        for moment in unblocked
    )


def _its_own_eval_was_cancelled(seen: Evidence) -> bool:
    """An unknown alloc is still unreplaced, and its delayed eval gave way to a later one."""
    for alloc in allocs_of_a_short_group(seen) if seen.job_kind == "service" else ():
        state = alloc.at(seen.at)
        if state is None or (state.desired, state.status) != ("run", "unknown"):
            continue
        follow_up = seen.history.evals.get(state.followup_eval or "")
        cancel = follow_up.when(lambda each: each.status == "canceled") if follow_up else None
        if cancel and cancel.at < seen.at < alloc.replaced_at(alloc.just_before(state)):
            return True
    return False


def _its_own_eval_placed_nothing(seen: Evidence) -> bool:
    return _blocked_replacement_is_dropped(seen) or _its_own_eval_was_cancelled(seen)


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
            reschedules_when_away,
        ),
    ),
    Bug(
        "blocked-replacement-is-placed",
        "Only its own delayed eval replaces an `unknown` alloc. So it stays unreplaced if it had "
        "to wait for room, or if that eval is cancelled for a later one. Of four groups that "
        "disconnect together, two are replaced",
        Report(16644, is_only_alike=True),
        _its_own_eval_placed_nothing,
        Risk(
            "goes down",
            "until lost_after runs out, if there is no room for its replacement at first",
            kinds=("service",),
            needs=reschedules_when_away,
        ),
        also_in=("every-unknown-group-is-replaced",),
    ),
    Bug(
        "failed-original-keeps-replacement",
        "The server chooses between an original and its replacement before the returning node has "
        "reported. So a healthy replacement is stopped for an original that failed while away or, "
        "under `longest_running`, died; and a live original for a replacement that is `pending`",
        None,
        _chose_before_the_report,
        Risk(
            "goes down",
            "if an original that failed in a partition takes the work back from its replacement",
            "disconnect",
            ("service",),
            reschedules_when_away,
        ),
        also_in=("longest-running-keeps-replacement",),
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
            advice='Set reconcile = "keep_replacement" to keep the running copy',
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
            needs=reschedules_when_away,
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
