"""The cluster as it stands now, by the records so far. Steps steer by it; checks never see it."""

from collections import defaultdict
from collections.abc import Callable
from typing import Any

from simoom.checks.claims import rows
from simoom.checks.claims.tables import Tables
from simoom.engine.topology import Topology
from simoom.history import records
from simoom.history.policy import GroupPolicy, JobType
from simoom.history.records import AllocChanged, AnyRecord, ClusterShape


class View(Topology):
    def __init__(self, shape: ClusterShape | None = None) -> None:
        shape = shape or ClusterShape()
        super().__init__(shape)
        self.tables = Tables(shape)
        self.jobs: dict[str, records.JobChanged] = {}
        self.allocs = self.tables.allocs  # Collected ones too.
        self.allocs_on: dict[str, list[str]] = defaultdict(list)
        self.runs = self.tables.runs
        self.latest_runs: dict[str, dict[str, rows.Run]] = defaultdict(dict)  # By alloc, task.
        self.open_evals: dict[str, dict[str, records.EvalChanged]] = defaultdict(dict)  # By job.
        self.unstarted: dict[str, set[str]] = defaultdict(set)  # Placed allocs, by job.
        self.deployments: dict[str, records.DeploymentChanged] = {}  # Each job's newest.
        self._placed: set[str] = set()
        self._deployed: set[str] = set()
        own: dict[type, Callable[[Any], None]] = {
            records.PowerChanged: self._power,
            records.AgentChanged: self._agent,
            records.LinkChanged: self._link,
            records.ClockShifted: self._clock,
            records.DiskChanged: self._disk,
            records.LeaderChanged: self._leader,
            records.StepStarted: self._step_started,
            records.FaultLanded: self._fault,
            records.RunStarted: self._run_started,
            records.RunEnded: self._run_ended,
            records.NodeChanged: self._node,
            records.JobChanged: self._job,
            records.AllocChanged: self._alloc,
            records.EvalChanged: self._evaluation,
            records.DeploymentChanged: self._deployment,
            records.Removed: self._removed,
            records.Restored: self._restored,
        }
        # The tables go first, since the others read them. One look-up serves both.
        self._handlers: dict[type, list[Callable[[Any], None]]] = defaultdict(list)
        for kind, handler in (*self.tables.handlers.items(), *own.items()):
            self._handlers[kind].append(handler)

    def apply(self, record: AnyRecord) -> None:
        for handler in self._handlers[type(record)]:
            handler(record)

    def policy(self, alloc: AllocChanged) -> tuple[JobType, GroupPolicy] | None:
        job = self.tables.versions.get((alloc.job, alloc.job_created, alloc.version))
        if job is None:
            return None
        return next(((job.kind, group) for group in job.groups if group.name == alloc.group), None)

    def _node(self, record: records.NodeChanged) -> None:
        self.machines[record.node].node = self.tables.nodes.get(record.node)

    def _run_started(self, record: records.RunStarted) -> None:
        self.latest_runs[record.alloc][record.task] = self.runs[record.run]

    def _run_ended(self, record: records.RunEnded) -> None:
        run = self.runs[record.run]
        if self.latest_runs[run.alloc][run.task].id == run.id:
            self.latest_runs[run.alloc][run.task] = run
        # A task that dies at once may never be reported as running.
        self.unstarted[run.job].discard(run.alloc)

    def _job(self, record: records.JobChanged) -> None:
        self.jobs[record.id] = record

    def _alloc(self, record: AllocChanged) -> None:
        if record.id not in self._placed:
            self._placed.add(record.id)
            self.allocs_on[record.node].append(record.id)
            self.unstarted[record.job].add(record.id)
        if record.status != "pending" or record.desired != "run":
            self.unstarted[record.job].discard(record.id)

    def _evaluation(self, record: records.EvalChanged) -> None:
        if record.status in ("pending", "blocked"):
            self.open_evals[record.job][record.id] = record
        else:
            self.open_evals[record.job].pop(record.id, None)

    def _deployment(self, record: records.DeploymentChanged) -> None:
        if record.id not in self._deployed or self.deployments[record.job].id == record.id:
            self._deployed.add(record.id)
            self.deployments[record.job] = record

    def _restored(self, _: records.Restored) -> None:
        """Forgets the deployments. Those in the snapshot are recorded again, oldest first."""
        self.deployments.clear()
        self._deployed.clear()

    def _removed(self, record: records.Removed) -> None:
        match record.kind:
            case "node":
                for machine in self.machines.values():
                    if machine.node is not None and machine.node.id == record.id:
                        machine.node = None
            case "job":
                del self.jobs[record.id]
            case "alloc":
                self.unstarted[self.allocs[record.id].job].discard(record.id)
            case "eval":
                for evals in self.open_evals.values():
                    evals.pop(record.id, None)
