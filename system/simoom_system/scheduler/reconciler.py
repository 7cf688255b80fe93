"""Reconciling one group of a service or batch job.

Counting allocs and placing the difference goes wrong as soon as one is in two sets at once, or in
none: a second copy starts, or a name is used twice. So this works by name. Each name is a slot
with at most one holder, `count` slots are kept, and a kept slot asks for at most one new alloc.
Unpromoted canaries share the names of the allocs that they will displace, and so have slots of
their own until then. An `unknown` alloc is never stopped here, since nobody knows what it is
doing; it has its turn when it comes back.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import count, islice

from simoom_system.defects import Defect
from simoom_system.model.alloc import Allocation
from simoom_system.model.base import SECOND
from simoom_system.model.job import Job, TaskGroup
from simoom_system.scheduler.draft import NOT_NEEDED, RESCHEDULED, UPDATED, Draft, Request
from simoom_system.scheduler.reschedule import reschedule_due
from simoom_system.scheduler.rollout import Rollout
from simoom_system.scheduler.slots import Slot, alloc_name, slots_by_name
from simoom_system.scheduler.updates import needs_new_alloc, update_in_place

_AS_GOOD_AS_DUE = SECOND


class GroupReconciler:
    def __init__(self, draft: Draft, rollout: Rollout, job: Job, group: TaskGroup) -> None:
        self._draft = draft
        self._rollout = rollout
        self._job = job
        self._group = group
        self._incumbent: Allocation | None = None  # Of the newest version that is to be replaced.

    def reconcile(self, allocs: Sequence[Allocation]) -> None:
        if self._draft.has(Defect.SKIP_ANY_WITH_NEXT_ALLOC):
            allocs = [alloc for alloc in allocs if not self._looks_replaced(alloc)]
        slots = slots_by_name(
            self._draft, self._job, (alloc for alloc in allocs if not alloc.canary)
        )
        kept = self._keep(slots, self._group.count, self._names())
        outdated = [slot for slot in kept if slot.holder and self._needs_new_alloc(slot.holder)]
        if outdated:
            self._rollout.require_canaries(self._group)
            holders = (slot.holder for slot in outdated if slot.holder)
            self._incumbent = max(holders, key=lambda alloc: alloc.job_version)

        served = {slot.name for slot in kept if self._serve(slot)}
        updated = self._update_in_place(slot for slot in kept if slot.name not in served)
        if self._canarying:
            awaited = self._run_canaries([alloc for alloc in allocs if alloc.canary], outdated)
        else:
            unproven = sum(slot.name in served or self._is_unproven(slot) for slot in kept)
            left = [slot for slot in outdated if slot.name not in served]
            replacing = self._replace_outdated(left, unproven + updated)
            awaited = bool(unproven or updated or replacing) or any(
                map(self._runs_old_version, kept)
            )
        if awaited:
            self._rollout.await_progress(self._group)

    @property
    def _canarying(self) -> bool:
        state = self._rollout.state(self._group)
        return state is not None and state.needs_promotion

    @cached_property
    def _stopped_and_ended(self) -> set[str]:
        """The IDs of allocs that an earlier plan stopped. No new alloc is linked to these."""
        allocs = self._draft.snapshot.allocs
        return {alloc.id for alloc in allocs if alloc.server_terminal and alloc.client_terminal}

    def _looks_replaced(self, alloc: Allocation) -> bool:
        return bool(alloc.next_allocation) and alloc.reconnect == "none" and not alloc.terminal

    def _needs_new_alloc(self, alloc: Allocation) -> bool:
        return needs_new_alloc(self._draft, alloc, self._job, self._group)

    def _names(self, first: Iterable[str] = ()) -> Iterator[str]:
        yield from first
        yield from (alloc_name(self._job, self._group.name, index) for index in count())

    def _keep(self, slots: dict[str, Slot], wanted: int, names: Iterator[str]) -> list[Slot]:
        """Returns `wanted` slots. It stops the holders of any more, or adds empty ones."""
        kept = [slot for slot in slots.values() if slot.occupant]
        if len(kept) > wanted:
            kept.sort(key=_stop_order)
            for slot in kept[wanted:]:
                if slot.holder and not slot.holder.away:
                    self._draft.stop(slot.holder, NOT_NEEDED)
            return kept[:wanted]
        return kept + list(islice(self._empty(slots, wanted, names), wanted - len(kept)))

    def _empty(self, slots: dict[str, Slot], wanted: int, names: Iterator[str]) -> Iterator[Slot]:
        """Yields empty slots, first those that are owed a replacement under the same name."""
        owed = [
            slot.name
            for slot in sorted(slots.values(), key=lambda slot: slot.index)
            if slot.vacated_by and (slot.index < wanted or self._left_this_version(slot.vacated_by))
        ]
        taken = {name for name, slot in slots.items() if slot.occupant}
        for source in (owed, names):
            for name in source:
                if name not in taken:
                    taken.add(name)
                    yield slots.get(name) or Slot(name)

    def _left_this_version(self, alloc: Allocation) -> bool:
        """Until promotion, the count is held by older allocs, whose names may lie beyond it."""
        holds_count = self._canarying and alloc.id not in self._stopped_and_ended
        return holds_count or alloc.job_version == self._job.version

    def _serve(self, slot: Slot, *, canary: bool = False) -> bool:
        """Ask for a new alloc if the slot is owed one now."""
        holder = slot.holder
        if slot.closed_by:
            return False
        if holder is None:
            return self._fill(slot, canary=canary)
        if holder.away:
            if slot.vacated_by:
                self._request(slot, slot.vacated_by, canary=canary)
            elif self._is_due(holder.replace_at):
                self._request(slot, holder, canary=canary, reschedules=True)
            else:
                return False
        elif holder.client_status == "failed" and self._reschedule_is_due(holder):
            if self._draft.has(Defect.BLOCKED_RESCHEDULE_DROPS_TRACKER):
                # Stopped before room is found, it is not there for a later eval to inherit from.
                self._draft.stop(holder, RESCHEDULED)
            self._request(slot, holder, canary=canary, reschedules=True, stops=RESCHEDULED)
        else:
            return False
        return True

    def _fill(self, empty: Slot, *, canary: bool) -> bool:
        rollout, previous = self._rollout, empty.vacated_by
        if not previous and (rollout.failed or rollout.paused or (self._canarying and not canary)):
            return False
        reschedules = previous is not None and previous.stopped_to_reschedule
        if previous and reschedules and not self._reschedule_is_due(previous):
            return False
        self._request(empty, previous, canary=canary, reschedules=reschedules)
        return True

    def _is_due(self, moment: int) -> bool:
        return 0 < moment <= self._draft.now + _AS_GOOD_AS_DUE

    def _reschedule_is_due(self, failed: Allocation) -> bool:
        if self._rollout.includes(failed):
            unflagged = self._rollout.active and not failed.desired_transition.reschedule
            if unflagged or self._rollout.failed:
                return False
        if failed.replace_at:  # To share an eval, it may be as early as is allowed already.
            return failed.replace_at <= self._draft.now
        due = reschedule_due(failed, failed.failed_at)
        if due is None:
            return False
        if not self._is_due(due) and self._draft.may_delay:
            self._draft.wait(failed, "replace_at", due)
        return self._is_due(due)

    def _request(
        self,
        slot: Slot,
        previous: Allocation | None,
        *,
        canary: bool = False,
        reschedules: bool = False,
        stops: str = "",
    ) -> None:
        job, group, deployment_id = self._job, self._group, ""
        if previous and self._canarying and not canary and self._needs_new_alloc(previous):
            old = self._incumbent or previous  # Nothing is updated before promotion.
            job, group = old.spec, old.group
        else:
            deployment_id = self._rollout.join(group, updating=stops == UPDATED)
        if previous and not reschedules and previous.id in self._stopped_and_ended:
            previous = None
        self._draft.requests.append(
            Request(
                name=slot.name,
                job=job,
                group=group,
                previous=previous,
                stops_previous=stops,
                reschedules=reschedules,
                canary=canary,
                deployment_id=deployment_id,
            )
        )

    def _runs_old_version(self, slot: Slot) -> bool:
        """Whether its holder is within reach, and runs an older version."""
        holder = slot.holder
        return (
            holder is not None
            and holder.job_version != self._job.version
            and not holder.terminal
            and not holder.away
        )

    def _is_unproven(self, slot: Slot) -> bool:
        occupant = slot.occupant
        return occupant is not None and self._rollout.includes(occupant) and not occupant.healthy

    def _update_in_place(self, slots: Iterable[Slot]) -> int:
        updated = 0
        for slot in filter(self._runs_old_version, slots):
            assert slot.holder is not None
            if self._draft.on_ready_node(slot.holder) and not self._needs_new_alloc(slot.holder):
                deployment_id = self._rollout.join(self._group, updating=True)
                update_in_place(self._draft, slot.holder, self._job, deployment_id)
                updated += 1
        return updated

    def _replace_outdated(self, outdated: list[Slot], unproven: int) -> bool:
        """Returns whether any is left to replace, now or when others have become healthy."""
        holders = [
            (slot, slot.holder)
            for slot in outdated
            if slot.holder and not slot.holder.away and not slot.closed_by
        ]
        if not holders or self._rollout.failed:
            return False
        if self._rollout.paused:
            return True
        holders.sort(key=lambda pair: (not pair[1].client_terminal, pair[0].index))
        if self._rollout.join(self._group, updating=True):
            assert self._group.update is not None
            del holders[max(0, self._group.update.max_parallel - unproven) :]
        for slot, holder in holders:
            self._request(slot, holder, stops=UPDATED)
        return True

    def _run_canaries(self, canaries: list[Allocation], outdated: list[Slot]) -> bool:
        """Returns whether any has yet to become healthy."""
        state = self._rollout.state(self._group)
        if state is None or not self._rollout.active:
            return False
        names = self._names(slot.name for slot in sorted(outdated, key=lambda slot: slot.index))
        slots = slots_by_name(self._draft, self._job, canaries)
        kept = self._keep(slots, state.desired_canaries, names)
        served = [self._serve(slot, canary=True) for slot in kept]
        return any(served) or any(map(self._is_unproven, kept))


def _stop_order(slot: Slot) -> tuple[bool, bool, int]:
    """Returns a sort key: work that is not running stops first, then the highest names.

    https://github.com/hashicorp/nomad/issues/27906
    """
    occupant = slot.occupant
    assert occupant is not None
    broken = occupant.client_status == "failed" or occupant.fenced_until > 0
    return broken, occupant.away and occupant.group.disconnect.replace, slot.index
