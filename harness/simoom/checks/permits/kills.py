"""Why a process may be ended: by its agent on the server's order, by its agent, or by a fault."""

from collections.abc import Iterator
from math import inf

from simoom.checks.facts.contact import Contact
from simoom.checks.facts.faults import WRITE_SECONDS, Faults
from simoom.checks.facts.releases import is_the_reference
from simoom.checks.facts.restarts import Restarts
from simoom.checks.facts.silences import Silences
from simoom.checks.facts.tasks import done_at, is_one_shot, is_poststop, out_of_time_from
from simoom.checks.graces import GRACE, Graces
from simoom.checks.permits.marks import Marks
from simoom.checks.permits.permit import Cause, Permit
from simoom.checks.permits.restarts import asked_restart
from simoom.checks.permits.stops import Stops
from simoom.checks.wanted.stopping import is_wanted, stop_seconds
from simoom.checks.wanted.writes import Writes
from simoom.history.history import History
from simoom.history.objects import Alloc, Job
from simoom.history.policy import TaskPolicy
from simoom.history.records import Record
from simoom.history.runs import Run

# After these an agent stops the tasks in their order, each after its delay.
ORDERLY = (Cause.STOP, Cause.SIBLING)
_LEAST_LIMIT_SECONDS = 2.0


class Kills:
    def __init__(self, history: History) -> None:
        self._history = history
        self._graces = history.view(Graces)
        self._faults = history.view(Faults)
        self._permits: dict[str, list[Permit]] = {}

    def permits(self, alloc: Alloc, run: Run) -> list[Permit]:
        """Returns every permit for signalling or killing the process, if that happened."""
        if run.id not in self._permits:
            kill, job = run.signal_or_kill, alloc.job
            self._permits[run.id] = list(self._grant(job, alloc, run, kill)) if job and kill else []
        return self._permits[run.id]

    def no_contact(self, alloc: Alloc, start: float, end: float) -> Permit | None:
        """Returns a permit if `stop_on_client_after` may have been stopping the alloc then."""
        limits = [limit for g in alloc.policies() if (limit := g.disconnect.stop_on_client_after)]
        if not limits:
            return None
        graces, limit = self._graces, min(limits)
        told = "stop_on_client_after may have passed"
        # Nomad's agent lets a whole TTL pass between two heartbeats. The reference's sends more.
        between = graces.longest_ttl if self._history.header.nomad_version else _LEAST_LIMIT_SECONDS
        if limit <= between + self._history.view(Contact).slowness(alloc.node, start - limit, end):
            return Permit(Cause.NO_CONTACT, alloc.first.earliest, told)
        of_all = self._history.view(Silences)
        silences = of_all.since_last_heartbeat(alloc.node) | of_all.refusals(limit)
        for began, ended in silences.overlapping(alloc.first.earliest, end):
            if min(ended, end) - began >= limit and start <= self._stopped_by(alloc, ended):
                return Permit(Cause.NO_CONTACT, began + limit, told)
        return None

    def restart_without_a_volume(self, alloc: Alloc, event: Record) -> Record | None:
        """Returns the agent's last start, if it then lacked a host volume that the alloc needs."""
        needed = {volume for group in alloc.policies() for volume in group.host_volumes}
        start = self._history.machine(alloc.node).start_before(event.at) if needed else None
        node = self._history.nodes.get(alloc.node_id)
        if start is None or node is None or start.at < alloc.first.earliest:
            return None
        # The agent may stop the task before it has registered what it now has.
        registered = node.at(self._graces.due(alloc.node, start.at))
        offer = registered.offer if registered else None
        return start if offer and not needed.issubset(offer.host_volumes) else None

    def _stopped_by(self, alloc: Alloc, moment: float) -> float:
        return self._graces.due(alloc.node, moment, GRACE + stop_seconds(alloc))

    def _grant(self, job: Job, alloc: Alloc, run: Run, kill: Record) -> Iterator[Permit]:
        writes = self._history.view(Writes)
        if (purge := writes.purge_of(job)) and purge.start <= kill.at:
            yield Permit(Cause.PURGE, purge.start, f"the operator asked to purge {job.id}")
        if is_poststop(alloc, run):
            for at in writes.collections(
                run.node, run.started.earliest - stop_seconds(alloc), kill.at
            )[-1:]:
                yield Permit(Cause.COLLECTION, at, f"{run.node} was told to collect")
            if alloc.removed and alloc.removed.earliest <= kill.at and not is_wanted(alloc.last):
                yield Permit(Cause.COLLECTION, alloc.removed.earliest, f"{alloc} was collected")
        else:
            yield from self._ordered(alloc, kill)
            yield from self._siblings(alloc, run, kill)
        if (limit := out_of_time_from(alloc)) <= kill.at:
            yield Permit(Cause.TIME_LIMIT, limit, "max_run_duration may have passed")
        yield from filter(None, [asked_restart(self._history, alloc, run)])
        yield from filter(None, [self.no_contact(alloc, kill.earliest, kill.at)])
        yield from self.by_faults(alloc, run, kill)

    def _ordered(self, alloc: Alloc, kill: Record) -> Iterator[Permit]:
        stop = alloc.stopped
        if stop and stop.earliest <= kill.at:
            for permit in self._history.view(Stops).permits(alloc)[:1]:
                yield Permit(Cause.STOP, stop.earliest, f"the server stopped {alloc}", permit)
        mark = alloc.first_called("lost")
        if (
            mark
            and mark.earliest <= kill.at
            and (lost := self._history.view(Marks).lost(alloc, mark))
        ):
            yield Permit(Cause.STOP, mark.earliest, f"the server gave up {alloc}", lost)

    def _siblings(self, alloc: Alloc, run: Run, kill: Record) -> Iterator[Permit]:
        group, own = alloc.policy(), alloc.task(run.task)
        if group is None or own is None or len(group.tasks) == 1:
            return
        others = [task for task in group.tasks if task is not own and task.hook != "poststop"]
        for task in others:
            if task.leader and (at := done_at(alloc, task)) <= kill.at:
                yield Permit(Cause.SIBLING, at, f"the leader {task.name} succeeded")
            if (at := self._failed_at(alloc, task)) <= kill.at:
                yield Permit(Cause.SIBLING, at, f"task {task.name} had no restart left")
        if own.sidecar:
            ends = (done_at(alloc, task) for task in others if not task.sidecar)
            if (at := max(ends, default=alloc.first.earliest)) <= kill.at:
                yield Permit(Cause.SIBLING, at, "only sidecars were left")

    def _failed_at(self, alloc: Alloc, task: TaskPolicy) -> float:
        at = self._history.view(Restarts).may_fail_at(alloc, task)
        last = alloc.task_runs.get(task.name, [])[-1:]
        # Two needless kills do not excuse each other.
        if at < inf and last and (kill := last[0].signal_or_kill) and kill.earliest <= at:
            return at if any(self.by_faults(alloc, last[0], kill)) else inf
        return at

    def by_faults(self, alloc: Alloc, run: Run, kill: Record) -> Iterator[Permit]:
        faults, began = self._faults, run.started.earliest
        hits = faults.on_task(run, "ends-tasks", kill.earliest, kill.at)
        task = alloc.task(run.task)
        needs_no_executor = (
            is_the_reference(self._history) and task and not is_one_shot(alloc, task)
        )
        lasting = [] if needs_no_executor else faults.on_task(run, "ends-executors", began, kill.at)
        # An agent may start things from a damaged state before the server puts it right.
        damage = faults.on(run.node, "destroys-records", end=kill.at)
        lasting += (hit for hit in damage if began <= self._graces.due(run.node, hit.end))
        hits += (
            h for h in lasting if kill.earliest <= self._stopped_by(alloc, max(h.end, run.start))
        )
        for hit in hits:
            yield Permit(Cause.FAULT, hit.start, hit.text)
        if faults.lost_power(run.node, kill.earliest, kill.at + WRITE_SECONDS):
            yield Permit(Cause.FAULT, kill.earliest, f"{run.node} lost power")
        if restart := self.restart_without_a_volume(alloc, kill):
            yield Permit(Cause.FAULT, restart.earliest, f"{run.node} no longer had its host volume")
        died_at = faults.killed_before_writing(run)
        if died_at is not None and kill.earliest <= self._stopped_by(alloc, died_at):
            yield Permit(Cause.FAULT, died_at, "its agent was killed as it started the task")
