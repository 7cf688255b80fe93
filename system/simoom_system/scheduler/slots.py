"""A slot is one alloc name, with all the allocs that have ever had it."""

from collections.abc import Iterable
from dataclasses import dataclass

from simoom_system.model.alloc import Allocation
from simoom_system.model.job import Job
from simoom_system.scheduler.draft import LOST, MIGRATED, NOT_NEEDED, OUTDATED_WHILE_AWAY, Draft
from simoom_system.scheduler.reconnect import settle


@dataclass(slots=True)
class Slot:
    name: str
    holder: Allocation | None = None  # The wanted alloc that does, or should do, the work.
    # An alloc on whose account nothing may be placed: its work is done, a drain has cut it short,
    # or it may still be running on a node that is out of contact.
    closed_by: Allocation | None = None
    vacated_by: Allocation | None = None  # It has left, and is owed a replacement.

    @property
    def occupant(self) -> Allocation | None:
        return self.holder or self.closed_by

    @property
    def index(self) -> int:
        return int(self.name[self.name.rindex("[") + 1 : -1])


def alloc_name(job: Job, group: str, index: int) -> str:
    return f"{job.id}.{group}[{index}]"


def slots_by_name(draft: Draft, job: Job, allocs: Iterable[Allocation]) -> dict[str, Slot]:
    """Settle reconnects and start migrations, and leave each name with one holder at most."""
    by_name: dict[str, list[Allocation]] = {}
    for alloc in allocs:
        by_name.setdefault(alloc.name, []).append(alloc)
    return {name: _slot(draft, job, name, same_name) for name, same_name in by_name.items()}


def _slot(draft: Draft, job: Job, name: str, same_name: list[Allocation]) -> Slot:
    for alloc in same_name:
        if alloc.desired_transition.migrate and not alloc.terminal and not alloc.away:
            draft.stop(alloc, MIGRATED)
    settle(draft, job, same_name)
    same_name = [draft.latest(alloc) for alloc in same_name]
    if job.runs_to_completion:  # A new version runs afresh.
        same_name = [
            alloc
            for alloc in same_name
            if alloc.job_version == job.version or not alloc.terminal or alloc.fenced_until
        ]

    slot = Slot(name, closed_by=_closing_alloc(job, same_name))
    if wanted := [alloc for alloc in same_name if _is_wanted(alloc)]:
        # A promoted canary can be older than the alloc that it displaces.
        slot.holder = max(wanted, key=lambda alloc: (alloc.job_version, alloc.create_index))
        for alloc in wanted:
            if alloc is not slot.holder and not alloc.away:
                draft.stop(alloc, NOT_NEEDED)
    newest = same_name[-1] if same_name else None
    if newest is not None and _has_vacated(newest):
        slot.vacated_by = newest
    return slot


def _is_wanted(alloc: Allocation) -> bool:
    return (
        not alloc.server_terminal
        and alloc.client_status != "complete"
        and alloc.reconnect != "restarting"
    )


def _closing_alloc(job: Job, same_name: list[Allocation]) -> Allocation | None:
    for alloc in same_name:
        if alloc.fenced_until:
            return alloc
        if job.runs_to_completion and alloc.job_version == job.version:
            # https://github.com/hashicorp/nomad/issues/28008
            cut_short = alloc.desired_transition.migrate_disable_placement
            if alloc.succeeded or (cut_short and alloc is same_name[-1]):
                return alloc
        elif alloc.job_version == job.version and _had_nothing_to_keep_running(alloc):
            return alloc
    return None


def _had_nothing_to_keep_running(alloc: Allocation) -> bool:
    """A group of lifecycle tasks alone ends at once, and so would each replacement."""
    ended = alloc.client_status == "complete" and not alloc.server_terminal
    return ended and all(task.lifecycle for task in alloc.group.tasks)


def _has_vacated(alloc: Allocation) -> bool:
    if alloc.server_terminal:
        return alloc.desired_description in (LOST, MIGRATED, OUTDATED_WHILE_AWAY)
    return alloc.client_status == "complete"
