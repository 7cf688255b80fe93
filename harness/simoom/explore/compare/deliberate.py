"""The situations in which the reference system differs from Nomad on purpose.

A job that was in one of them, on either target, is not reported. Each is recognised by its cause
alone. docs/conformance.md and docs/reference-system.md say what each side does.
"""

from collections.abc import Callable, Iterator
from itertools import pairwise

from simoom.explore.compare.divergence import JobStory
from simoom.history.objects import Alloc
from simoom.history.policy import Disconnect
from simoom.history.records import Restored

# A node that a waking server takes for silent is marked within this time.
_AFTER_WAKING_SECONDS = 5.0


def deliberate_differences(story: JobStory) -> Iterator[str]:
    """By name: that of the conformance scenario that shows it, if there is one."""
    return (name for name, arises in SITUATIONS.items() if arises(story))


def _disconnects(alloc: Alloc) -> list[Disconnect]:
    return [group.disconnect for group in alloc.policies()]


def _was_away(alloc: Alloc) -> bool:
    return alloc.first_called("unknown", "lost") is not None


def _is_batch(story: JobStory) -> bool:
    return any(job.kind == "batch" for job in story.jobs)


def _eval_during_the_wait_for_a_stop(story: JobStory) -> bool:
    evals = [each.first for each in story.history.evals.values()]
    return any(
        each.job == alloc.first.job and lost.index < each.index and each.at < lost.at + wait
        for alloc in story.allocs
        if (lost := alloc.first_called("lost"))
        for policy in _disconnects(alloc)
        if (wait := policy.stop_on_client_after)
        for each in evals
        if each.wait_until is None
    )


def _held_without_lost_after(story: JobStory) -> bool:
    return any(
        not policy.replace and policy.lost_after is None
        for alloc in filter(_was_away, story.allocs)
        for policy in _disconnects(alloc)
    )


def _held_while_pending(story: JobStory) -> bool:
    return any(
        alloc.just_before(away).status == "pending" and not policy.replace
        for alloc in story.allocs
        if (away := alloc.first_called("unknown", "lost"))
        for policy in _disconnects(alloc)
    )


def _batch_alloc_stopped(story: JobStory) -> bool:
    stopped = {write.subject for write in story.history.writes if write.verb == "stop-alloc"}
    return _is_batch(story) and any(alloc.id in stopped for alloc in story.allocs)


def _batch_past_a_drains_deadline(story: JobStory) -> bool:
    return _is_batch(story) and any(alloc.when(lambda a: a.migrate) for alloc in story.allocs)


def _batch_unknown(story: JobStory) -> bool:
    return _is_batch(story) and any("unknown" in alloc.statuses for alloc in story.allocs)


def _node_described_anew(story: JobStory) -> bool:
    nodes = (story.history.nodes.get(alloc.node_id) for alloc in story.allocs)
    offers = ([each.offer for each in node.changes if each.offer] for node in nodes if node)
    is_changed = any(old != new for each in offers for old, new in pairwise(each))
    return is_changed and any(job.per_node for job in story.jobs)


def _failed_while_away(story: JobStory) -> bool:
    return any({"unknown", "failed"} <= alloc.statuses for alloc in story.allocs)


def _rebooted_while_unknown(story: JobStory) -> bool:
    return any(
        run.ended and run.ended.cause == "power"
        for alloc in story.allocs
        if "unknown" in alloc.statuses and alloc.replacements
        for run in alloc.runs
    )


def _scaled_down_past_a_failure(story: JobStory) -> bool:
    for job in story.jobs:
        for old, new in pairwise(job.milestones):
            counts = {group.name: group.count for group in old.groups}
            for group in new.groups:
                states = (alloc.as_of(new.index) for alloc in job.groups[group.name])
                running = sum((s.desired, s.status) == ("run", "running") for s in states if s)
                if max(running, group.count) < counts.get(group.name, 0):
                    return True
    return False


def _stopped_before_the_start(story: JobStory) -> bool:
    return any(
        task.hook == "poststop"
        for alloc in story.allocs
        if alloc.stopped and alloc.just_before(alloc.stopped).status == "pending"
        for group in alloc.policies()
        for task in group.tasks
    )


def _purged(story: JobStory) -> bool:
    return any(w.verb == "purge" and w.subject == story.job_id for w in story.history.writes)


def _sysbatch_collected(story: JobStory) -> bool:
    return any(a.removed and a.job and a.job.kind == "sysbatch" for a in story.allocs)


def _reschedule_waits_for_room(story: JobStory) -> bool:
    evals = [each.last for each in story.history.evals.values()]
    return any(
        each.job == alloc.first.job and each.unplaced_groups and failed.index < each.index
        for alloc in story.allocs
        if (failed := alloc.first_called("failed"))
        for each in evals
    )


def _server_frozen(story: JobStory) -> bool:
    agents = (server.agent for server in story.history.servers.machines)
    pauses = (each for agent in agents for each in agent.stretches(lambda a: a.state == "paused"))
    woken = [end.at for _, end in pauses if end]
    marks = filter(None, (alloc.first_called("unknown", "lost") for alloc in story.allocs))
    return any(0 <= mark.at - at <= _AFTER_WAKING_SECONDS for mark in marks for at in woken)


def _paused_past_its_deadline(story: JobStory) -> bool:
    deployments = (each.changes for job in story.jobs for each in job.deployments)
    steps = ((old.status, new.status) for each in deployments for old, new in pairwise(each))
    asked = (
        w.verb == "fail-deployment" and w.subject == story.job_id for w in story.history.writes
    )
    return ("paused", "failed") in steps and not any(asked)


def _snapshot_restored(story: JobStory) -> bool:
    return bool(story.history.of(Restored)) and any(alloc.removed for alloc in story.allocs)


def _system_job_updated_unlike_nomad(story: JobStory) -> bool:
    """Before 1.11 Nomad goes by `stagger`, and has no deployment for it."""
    for job in story.jobs:
        updates = [g.update for v in job.versions.values() for g in v.values() if g.update]
        if job.kind == "system" and updates and len(job.versions) > 1:
            return not job.deployments or any(u.canary > u.max_parallel for u in updates)
    return False


SITUATIONS: dict[str, Callable[[JobStory], bool]] = {
    "fenced-meets-another-eval": _eval_during_the_wait_for_a_stop,
    "held-without-lost-after": _held_without_lost_after,
    "migrate-batch-alloc-stop": _batch_alloc_stopped,
    "node-described-anew": _node_described_anew,
    "reconnect-failed": _failed_while_away,
    "scale-down-past-a-failure": _scaled_down_past_a_failure,
    "stop-before-the-start": _stopped_before_the_start,
    "stop-purge-and-resubmit": _purged,
    "unknown-batch": _batch_unknown,
    # No conformance scenario has these: they are races, or depend on the release.
    "held-while-pending": _held_while_pending,
    "batch-past-a-drain": _batch_past_a_drains_deadline,
    "rebooted-while-unknown": _rebooted_while_unknown,
    "sysbatch-collected": _sysbatch_collected,
    "reschedule-waits-for-room": _reschedule_waits_for_room,
    "server-frozen": _server_frozen,
    "paused-past-its-deadline": _paused_past_its_deadline,
    "snapshot-restored": _snapshot_restored,
    "system-job-updated": _system_job_updated_unlike_nomad,
}
