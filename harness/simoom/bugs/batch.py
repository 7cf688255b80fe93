"""Bugs that make batch work run again, too soon or not at all, or launch too often."""

from collections.abc import Iterator

from simoom.bugs.bug import Bug, Report, Risk
from simoom.bugs.evidence import Evidence
from simoom.checks.built_in import reschedule_policy
from simoom.checks.built_in.converges import rules as converges
from simoom.checks.built_in.disconnect_policy import rules as disconnect_policy
from simoom.checks.built_in.launch_policy import rules as launch_policy
from simoom.checks.built_in.no_duplicates import rules as no_duplicates
from simoom.checks.built_in.no_reruns import rules as no_reruns
from simoom.checks.built_in.placement import rules as placement
from simoom.checks.built_in.rollout_policy import rules as rollout_policy
from simoom.checks.built_in.task_lifecycle import rules as task_lifecycle
from simoom.checks.built_in.true_status import rules as true_status
from simoom.checks.facts.faults import WRITE_SECONDS
from simoom.checks.graces import BATCHING_SECONDS, GRACE
from simoom.history.objects import Alloc
from simoom.history.runs import Run

# What an agent breaks by starting a task whose end is missing from its state DB.
_BROKEN_BY_A_STALE_RECORD = (
    no_reruns.FINISHED_STAYS_FINISHED,
    no_reruns.HOOK_RUNS_ONCE,
    no_reruns.TERMINAL_STARTS_NOTHING,
)
# What that process then breaks, beside the work that followed it.
_BROKEN_WHILE_IT_RUNS_AGAIN = (
    placement.PLACEMENT_FILLS_A_VACANCY,
    no_duplicates.COPIES_ARE_ENDED,
    no_duplicates.NOT_BESIDE_ORIGINAL,
    rollout_policy.UPDATE_REACHES_ALL,
)


def _reruns(seen: Evidence) -> Iterator[tuple[Run, Run]]:
    """Each run that ended, with the one that a restarted agent has started in its place."""
    replaced = (alloc.replaces for alloc in seen.allocs if alloc.replaces)
    runs = [*seen.runs, *(run for alloc in replaced for run in alloc.runs)]
    if seen.breaks(*_BROKEN_BY_A_STALE_RECORD) and len(seen.allocs) == 1:
        later = [run for run in seen.runs if run.start == seen.at]
    elif seen.breaks(*_BROKEN_WHILE_IT_RUNS_AGAIN):
        later = [run for run in runs if _was_reported_ended(seen, run) and run.start < seen.at]
    else:
        return
    for again in later:
        for run in runs:
            is_earlier = (run.alloc, run.task) == (again.alloc, again.task) and run is not again
            if is_earlier and seen.agent_started(run.node, run.end, again.start):
                yield run, again


def _was_reported_ended(seen: Evidence, run: Run) -> bool:
    alloc = seen.history.allocs.get(run.alloc)
    report = alloc.first_called("complete", "failed") if alloc else None
    return report is not None and report.at < run.start


def _is_restored_from_before_a_full_disk(seen: Evidence) -> bool:
    return _ended_on_a_full_disk(seen) or _is_reported_from_a_stale_record(seen)


def _is_reported_from_a_stale_record(seen: Evidence) -> bool:
    """A restarted agent misreports an alloc that ended, or was updated, on a full disk."""
    moments = [
        (run.node, run.end)
        for alloc in seen.allocs_if_it_breaks(
            true_status.FAILED_IS_TRUE, task_lifecycle.RESTARTS_ARE_USED
        )
        if (done := alloc.first_called("complete")) and done.at < seen.at
        for run in alloc.runs
    ]
    moments += (
        (alloc.node, change.at)
        for alloc in seen.allocs_if_it_breaks(rollout_policy.HEALTH_IS_EARNED)
        for change in alloc.changes
        if change.version > alloc.just_before(change).version
    )
    return any(
        seen.history.machine(node).full.touches(at, at + WRITE_SECONDS)
        and seen.agent_started(node, at, seen.at)
        for node, at in moments
    )


def _ended_on_a_full_disk(seen: Evidence) -> bool:
    return any(
        seen.history.machine(run.node).full.touches(run.end, run.gone_by + WRITE_SECONDS)
        for run, _ in _reruns(seen)
    )


def _ended_before_a_rollback(seen: Evidence) -> bool:
    return any(
        seen.faults.on(run.node, "restores-old-records", run.end, again.start)
        for run, again in _reruns(seen)
    )


def _finished_and_rerun(seen: Evidence) -> Iterator[tuple[Alloc, Alloc]]:
    if seen.breaks(no_reruns.FINISHED_STAYS_FINISHED) and len(seen.allocs) == 2:
        yield seen.allocs[0], seen.allocs[1]


def _finished_while_lost(seen: Evidence) -> bool:
    return seen.job_kind == "batch" and any(
        (lost := done.first_called("lost")) and lost.index < again.first.index
        for done, again in _finished_and_rerun(seen)
    )


def _finished_and_was_collected(seen: Evidence) -> bool:
    return seen.job_kind == "sysbatch" and any(
        done.is_gone_by(again.first.at) for done, again in _finished_and_rerun(seen)
    )


def _drained_batch_was_replaced_while(seen: Evidence, *statuses: str) -> bool:
    for new in seen.allocs_if_it_breaks(no_reruns.GIVEN_UP_STAYS_SO):
        if seen.job_kind == "batch" and new.turn:
            old = new.slot[new.turn - 1].just_before(new.first)
            return old.migrate and old.desired == "stop" and old.status in statuses
    return False


def _replaced_while_its_drain_stops_it(seen: Evidence) -> bool:
    return _drained_batch_was_replaced_while(seen, "pending", "running")


def _replaced_after_its_drain_has_ended_it(seen: Evidence) -> bool:
    return _drained_batch_was_replaced_while(seen, "complete")


def _launches_on_restart(seen: Evidence) -> bool:
    return seen.breaks(launch_policy.NO_OVERLAP) and any(
        term.begun.earliest <= seen.at < term.begun.at + GRACE
        for term in seen.history.servers.terms[1:]
    )


def _dispatches_raced(seen: Evidence) -> bool:
    if not seen.breaks(launch_policy.ONE_CHILD_A_TOKEN):
        return False
    writes = (write for write in seen.history.writes if write.verb == "dispatch")
    under_way = [w for w in writes if w.start <= seen.at <= w.end + WRITE_SECONDS and w.terms.token]
    return len({(write.subject, write.terms.token) for write in under_way}) < len(under_way)


def _has_a_prefix_twin(seen: Evidence) -> bool:
    if not (job := seen.job) or not seen.breaks(true_status.JOB_STATUS_FOLLOWS):
        return False
    evals = (each.at(seen.at) for each in seen.history.evals.values())
    open_for = {each.job for each in evals if each and each.status in ("pending", "blocked")}
    return any(other != job.id and other.startswith(job.id) for other in open_for)


def _stopped_and_resubmitted_unchanged(seen: Evidence) -> bool:
    job = seen.job
    if job is None or job.kind != "sysbatch" or not (latest := job.at(seen.at)):
        return False
    return any(
        (old := alloc.policy(seen.at))
        and (new := job.policy(alloc.group, latest.version))
        and alloc.first.version < latest.version
        and alloc.stopped
        and any(
            s.stopped or job.policy(alloc.group, s.version) is None
            for s in job.milestones
            if alloc.first.index < s.index < alloc.stopped.index
        )
        and old.fingerprint == new.fingerprint
        for alloc in seen.allocs_if_it_breaks(converges.WORK_IS_PLACED)
    )


def _delay_ran_before_the_stop(seen: Evidence) -> bool:
    for alloc in seen.allocs_if_it_breaks(reschedule_policy.DELAY_IS_KEPT)[:1]:
        group = alloc.policy(seen.at)
        if seen.job_kind == "batch" and group and alloc.stopped and alloc.stopped.migrate:
            return alloc.first.earliest + group.reschedule.delay <= seen.at + BATCHING_SECONDS
    return False


def _no_eval_followed_its_node_down(seen: Evidence) -> bool:
    rules = disconnect_policy.ABSENCE_IS_MARKED, disconnect_policy.UNKNOWN_EXPIRES
    for alloc in seen.allocs_if_it_breaks(*rules) if seen.job_kind == "sysbatch" else ():
        node = seen.history.nodes[alloc.node_id]
        downs = (on for on, _ in node.stretches(lambda state: state.status == "down"))
        down = max((on.index for on in downs if on.at <= seen.at), default=None)
        evals = (each.first for each in seen.evals)
        return down is not None and not any(down < e.index and e.at < seen.at for e in evals)
    return False


BUGS = (
    Bug(
        "lost-batch-stays-finished",
        "Batch work runs again if its `lost` alloc exits 0 and is reported `complete` before any "
        "replacement exists",
        None,
        _finished_while_lost,
        Risk(
            "runs again",
            "if it finishes behind a partition and no replacement has been placed yet",
            "reschedule",
            ("batch",),
        ),
    ),
    Bug(
        "drained-batch-stays-stopped-on-uncordon",
        "Batch work that a drain's deadline stopped starts again if the node is reopened before it "
        "has ended",
        Report(28008),
        _replaced_while_its_drain_stops_it,
        Risk(
            "runs again",
            "if a drain's deadline stops it and the node is reopened before it has ended",
            kinds=("batch",),
        ),
    ),
    Bug(
        "drained-batch-outlasts-a-later-eval",
        "Batch work that a drain's deadline has ended is placed again when its job is evaluated, "
        "although the drain is over",
        Report(28008, is_only_alike=True),
        _replaced_after_its_drain_has_ended_it,
        Risk(
            "runs again",
            "if its job is evaluated after a drain's deadline has ended it",
            kinds=("batch",),
        ),
    ),
    Bug(
        "full-disk-reruns-nothing",
        "Batch work that ended while its agent could not write runs again after a restart, "
        "although it was reported `complete`. The agent trusts its stale state DB",
        None,
        _is_restored_from_before_a_full_disk,
        Risk(
            "runs again",
            "if it finishes while its node's disk is full, and the agent is then restarted",
            "restart",
            ("batch",),
        ),
    ),
    Bug(
        "life-disk",
        "Batch work that was reported `complete` runs again if its agent starts over an older copy "
        "of its state DB",
        None,
        _ended_before_a_rollback,
        Risk(
            "runs again",
            "after it has finished, if its agent starts over an older copy of its state DB",
            "restart",
            ("batch", "sysbatch"),
        ),
    ),
    Bug(
        "finished-sysbatch-survives-gc",
        "A sysbatch job runs again on a node once the server has collected its first alloc there",
        Report(17397),
        _finished_and_was_collected,
        Risk(
            "runs again",
            "on a node where it has finished, once the server has collected that alloc",
            kinds=("sysbatch",),
        ),
    ),
    Bug(
        "sysbatch-alloc-is-lost",
        "Sysbatch work stays `running` on a node that is down, and its job never ends. A node's "
        "change makes no eval for a sysbatch job, so nothing marks it `lost`",
        None,
        _no_eval_followed_its_node_down,
        Risk(
            "is misreported",
            "as running, for as long as its node is down",
            "disconnect",
            ("sysbatch",),
        ),
    ),
    Bug(
        "stopped-sysbatch-runs-again",
        "Sysbatch work that a `job stop` cut short does not run when the job is submitted again, "
        "unless a task has changed",
        None,
        _stopped_and_resubmitted_unchanged,
    ),
    Bug(
        "stopped-batch-waits-out-its-delay",
        "After `alloc stop`, batch work's reschedule delay is counted from before the stop. Work "
        "that has run for longer than the delay is replaced at once",
        None,
        _delay_ran_before_the_stop,
    ),
    Bug(
        "missed-launch-does-not-overlap",
        "A restarted server launches beside a running child, under `prohibit_overlap`",
        Report(11052),
        _launches_on_restart,
    ),
    Bug(
        "one-token-gives-one-child",
        "Dispatches that race with one idempotency token each get a child",
        Report(26690),
        _dispatches_raced,
    ),
    Bug(
        "job-status-ignores-prefix-twin",
        "A finished job is not `dead` while a job whose name begins with its own waits for room",
        Report(27516, "pull"),
        _has_a_prefix_twin,
    ),
)
