"""Settling a reconnect: which of an original and its replacements carries on.

Nomad compares placement scores and never asks whether the original's process survived, so a
rebooted node takes work back from a healthy replacement:
https://github.com/hashicorp/nomad/issues/15144

Here the agent reports whether each process lived through, and holds a dead one back until the
server has chosen. Rivals are found by name rather than along the chain, whose links can be
collected or overwritten (https://github.com/hashicorp/nomad/issues/25799).
"""

from collections.abc import Sequence

from simoom_system.defects import Defect
from simoom_system.model.alloc import Allocation
from simoom_system.model.base import from_datetime
from simoom_system.model.job import Job
from simoom_system.scheduler.draft import LOST_RECONNECT, MIGRATED, OUTDATED_WHILE_AWAY, Draft


def settle(draft: Draft, job: Job, same_name: Sequence[Allocation]) -> None:
    """Settle each alloc that is back, among allocs that do the same work, given oldest first."""
    for position in reversed(range(len(same_name))):
        original = draft.latest(same_name[position])
        if _is_back(draft, original):
            later = map(draft.latest, same_name[position + 1 :])
            _settle_one(draft, job, original, [each for each in later if _is_rival(job, each)])


def _is_back(draft: Draft, alloc: Allocation) -> bool:
    return (
        alloc.reconnect in ("reported", "restarting")
        and not alloc.server_terminal
        and (alloc.client_terminal or draft.on_ready_node(alloc))
    )


def _is_rival(job: Job, alloc: Allocation) -> bool:
    if job.runs_to_completion and alloc.succeeded:
        return alloc.job_version == job.version
    return not alloc.server_terminal and alloc.client_status != "complete"


def _settle_one(draft: Draft, job: Job, original: Allocation, rivals: list[Allocation]) -> None:
    # An outdated system alloc has no replacement, and waits for its turn in the update.
    if original.job_version != job.version and job.type != "system":
        draft.stop(original, OUTDATED_WHILE_AWAY, reconnect="none")
    elif original.desired_transition.migrate:
        draft.stop(original, MIGRATED, reconnect="none")
    elif not rivals or (job.runs_to_completion and original.succeeded):
        _keep(draft, original, rivals)
    elif original.client_terminal:
        draft.stop(original, LOST_RECONNECT, reconnect="none")
    else:
        _choose(draft, original, rivals)


def _choose(draft: Draft, original: Allocation, rivals: list[Allocation]) -> None:
    rule = original.group.disconnect.reconcile
    rival = max(reversed(rivals), key=lambda each: (_is_running(each), each.succeeded))
    lived = original.lived_through and _is_running(original)
    if rule == "best_score" and draft.has(Defect.RECONNECT_BY_SCORE_ONLY):
        lived = True

    if rule == "keep_replacement":
        replacement_wins = True
    elif lived:
        replacement_wins = _is_running(rival) and _beats_live_original(rival, original)
    elif rival.client_status in ("failed", "unknown"):
        replacement_wins = False
    elif rule != "keep_original" or rival.succeeded:
        replacement_wins = True
    elif _is_running(original):
        replacement_wins = False
    else:
        if original.reconnect != "restarting":
            draft.change(original, reconnect="restarting", expires_at=0, replace_at=0)
        return

    if replacement_wins:
        draft.stop(original, LOST_RECONNECT, reconnect="none")
    else:
        _keep(draft, original, rivals)


def _keep(draft: Draft, original: Allocation, rivals: list[Allocation]) -> None:
    # With its follow-up cleared, a later failure is rescheduled like any other:
    # https://github.com/hashicorp/nomad/issues/25923
    draft.change(original, reconnect="none", followup_eval_id="", expires_at=0, replace_at=0)
    for rival in rivals:
        if not rival.server_terminal:
            draft.stop(rival, LOST_RECONNECT)


def _beats_live_original(rival: Allocation, original: Allocation) -> bool:
    match original.group.disconnect.reconcile:
        case "best_score":
            return _score(rival) > _score(original)
        case "longest_running":
            return _last_start(rival) < _last_start(original)
        case _:
            return False


def _is_running(alloc: Allocation) -> bool:
    states = (alloc.task_states.get(task.name) for task in alloc.group.main_tasks)
    return alloc.client_status == "running" and any(
        state is not None and state.state == "running" for state in states
    )


def _score(alloc: Allocation) -> float:
    return max((each.norm_score for each in alloc.metrics.score_meta_data), default=0.0)


def _last_start(alloc: Allocation) -> float:
    """Returns the last start of its leader task, or else of its longest-running main task."""
    tasks = [task for task in alloc.group.tasks if task.leader] or alloc.group.main_tasks
    states = (alloc.task_states.get(task.name) for task in tasks)
    starts = (from_datetime(state.started_at) for state in states if state and state.started_at)
    return min(starts, default=float("inf"))
