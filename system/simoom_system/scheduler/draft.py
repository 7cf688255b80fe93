"""A plan in the making. Each stage of the scheduler sees the allocs as the last one left them."""

from typing import Any, Literal

from msgspec import Struct
from msgspec.structs import replace

from simoom_system.defects import Defect
from simoom_system.model.alloc import Allocation
from simoom_system.model.base import SECOND, to_datetime
from simoom_system.model.evaluation import Evaluation, Trigger
from simoom_system.model.job import Job, TaskGroup
from simoom_system.scheduler.plan import Plan, Snapshot

# Why an alloc was stopped: its DesiredDescription.
NOT_NEEDED = "alloc not needed due to job update"
UPDATED = "alloc is being updated due to job update"
MIGRATED = "alloc is being migrated"
LOST = "alloc is lost since its node is down"
RESCHEDULED = "alloc was rescheduled because it failed"
OUTDATED_WHILE_AWAY = "alloc was outdated when its node reconnected"
LOST_RECONNECT = "alloc not needed due to disconnected client reconnect"

Moment = Literal["replace_at", "expires_at", "fenced_until"]

_BATCH_WINDOW = 5 * SECOND
# Evals that are due at almost the same time wake together, so the broker can cancel all but one.
_WAKE_STEP = SECOND // 10
# An alloc may be given two follow-ups, and names the last.
_TRIGGERS: dict[Moment, Trigger] = {
    "expires_at": "max-disconnect-timeout",
    "fenced_until": "alloc-failure",
    "replace_at": "alloc-failure",
}


class Request(Struct, frozen=True, kw_only=True):
    """An alloc that is wanted, and has no node yet."""

    name: str
    job: Job
    group: TaskGroup
    previous: Allocation | None = None
    stops_previous: str = ""  # The reason, if `previous` is to stop once this has found room.
    reschedules: bool = False
    canary: bool = False
    deployment_id: str = ""
    node_id: str = ""  # System allocs have no choice.


class Draft:
    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        self.now = snapshot.now
        self.plan = Plan()
        self.changed: dict[str, Allocation] = {}
        self.requests: list[Request] = []
        self._waits: dict[Moment, list[tuple[int, str]]] = {moment: [] for moment in _TRIGGERS}

    def has(self, defect: Defect) -> bool:
        return defect in self.snapshot.defects

    @property
    def may_delay(self) -> bool:
        """A delayed eval leaves new delays to the eval that the alloc's own change has made.

        Otherwise a delay that fails to stick breeds evals without end:
        https://github.com/hashicorp/nomad/issues/8098
        """
        return not self.snapshot.evaluation.delayed or self.has(Defect.DELAYED_EVAL_SPAWNS_DELAYED)

    def latest(self, alloc: Allocation) -> Allocation:
        return self.changed.get(alloc.id, alloc)

    def on_ready_node(self, alloc: Allocation) -> bool:
        node = self.snapshot.fleet.nodes.get(alloc.node_id)
        return node is not None and node.status == "ready"

    def change(self, alloc: Allocation, **fields: Any) -> Allocation:
        changed = self.changed[alloc.id] = replace(self.latest(alloc), **fields)
        return changed

    def stop(self, alloc: Allocation, reason: str, **fields: Any) -> Allocation:
        if not self.latest(alloc).server_terminal:
            fields |= {"desired_status": "stop", "desired_description": reason}
        return self.change(alloc, **fields)

    def wait(self, alloc: Allocation, moment: Moment, due: int) -> Allocation:
        """Note a moment on the alloc, and have a delayed eval come back then."""
        self._waits[moment].append((due, alloc.id))
        return self.change(alloc, **{moment: due})

    def finish(self) -> Plan:
        for moment, waits in self._waits.items():
            if waits:
                self._create_followups(moment)
        for alloc in self.changed.values():
            node = self.plan.on(alloc.node_id)
            (node.stops if alloc.terminal else node.placements).append(alloc)
        if self.has(Defect.LOST_LATER_AS_INPLACE):
            for _, alloc_id in self._waits["fenced_until"]:
                alloc = self.changed[alloc_id]
                self.plan.on(alloc.node_id).placements.append(alloc)
        return self.plan

    def _create_followups(self, moment: Moment) -> None:
        """Near moments share an eval. Only a reschedule may come early; the others come late."""
        shared: int | None = None
        for due, alloc_id in sorted(self._waits[moment], reverse=moment != "replace_at"):
            if shared is None or abs(due - shared) > _BATCH_WINDOW:
                shared = -(-due // _WAKE_STEP) * _WAKE_STEP
                self.plan.followups.append(self._followup(_TRIGGERS[moment], shared))
            fields = {moment: min(due, shared), "followup_eval_id": self.plan.followups[-1].id}
            self.change(self.changed[alloc_id], **fields)

    def _followup(self, trigger: Trigger, due: int) -> Evaluation:
        parent = self.snapshot.evaluation
        return Evaluation(
            id=self.snapshot.new_id(),
            job_id=parent.job_id,
            type=parent.type,
            priority=parent.priority,
            triggered_by=trigger,
            wait_until=to_datetime(due),
            previous_eval=parent.id,
        )
