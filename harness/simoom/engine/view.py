"""The cluster as it stands now, by the records so far. Steps steer by it; checks never see it."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from msgspec.structs import replace

from simoom.engine import rows
from simoom.engine.tables import Tables
from simoom.history import records
from simoom.history.policy import GroupPolicy, JobType
from simoom.history.records import SERVER, AgentState, AllocChanged, AnyRecord


@dataclass
class MachineState:
    on: bool = False
    agent: AgentState = "down"
    crashed: bool = False
    starts: int = 0
    link: records.LinkChanged | None = None
    changed_at: float = 0.0
    node: records.NodeChanged | None = None  # The newest node under this name.
    wiped_node: str | None = None  # The ID that it lost with its data directory.

    @property
    def cut(self) -> bool:
        return self.link is not None and self.link.cut is not None


class View:
    def __init__(self) -> None:
        self.tables = Tables()
        self.machines: dict[str, MachineState] = defaultdict(MachineState)
        self.jobs: dict[str, records.JobChanged] = {}
        self.allocs: dict[str, AllocChanged] = {}  # Collected ones too.
        self.allocs_on: dict[str, list[str]] = defaultdict(list)
        self.runs: dict[str, rows.Run] = {}
        self.latest_runs: dict[str, dict[str, rows.Run]] = defaultdict(dict)  # By alloc, task.
        self.open_evals: dict[str, dict[str, records.EvalChanged]] = defaultdict(dict)  # By job.
        self.unstarted: dict[str, set[str]] = defaultdict(set)  # Placed allocs, by job.
        self.deployments: dict[str, records.DeploymentChanged] = {}  # Each job's newest.
        self.gaps: list[records.Gap] = []
        self._versions: dict[tuple[str, int, int], records.JobChanged] = {}
        self._node_names: dict[str, str] = {}
        self._replaces: dict[str, str | None] = {}
        self._unreplaced: dict[tuple[str, int, str], str] = {}
        self._handlers: dict[type, Callable[[Any], None]] = {
            records.PowerChanged: self._power,
            records.AgentChanged: self._agent,
            records.LinkChanged: self._link,
            records.FaultLanded: self._fault,
            records.RunStarted: self._run_started,
            records.RunEnded: self._run_ended,
            records.NodeChanged: self._node,
            records.JobChanged: self._job,
            records.AllocChanged: self._alloc,
            records.EvalChanged: self._evaluation,
            records.DeploymentChanged: self._deployment,
            records.Removed: self._removed,
            records.Gap: self.gaps.append,
        }

    def apply(self, record: AnyRecord) -> None:
        if handler := self._handlers.get(type(record)):
            handler(record)

    @property
    def server_is_up(self) -> bool:
        return self.machines[SERVER].agent == "up"

    def is_reachable(self, node: str) -> bool:
        machine = self.machines[node]
        return machine.agent == "up" and not machine.cut and self.server_is_up

    def steady_since(self, node: str) -> float:
        """Since when the node has been as reachable, or as unreachable, as it is."""
        return max(self.machines[node].changed_at, self.machines[SERVER].changed_at)

    def policy(self, alloc: AllocChanged) -> tuple[JobType, GroupPolicy] | None:
        job = self._versions.get((alloc.job, alloc.job_created, alloc.version))
        if job is None:
            return None
        return next(((job.kind, group) for group in job.groups if group.name == alloc.group), None)

    def _power(self, record: records.PowerChanged) -> None:
        self.machines[record.node].on = record.on
        self._put_node(record.node, record)

    def _agent(self, record: records.AgentChanged) -> None:
        machine = self.machines[record.node]
        machine.starts += machine.agent == "down" and record.state == "up"
        machine.agent, machine.crashed, machine.changed_at = record.state, record.crashed, record.at
        self._put_node(record.node, record)

    def _link(self, record: records.LinkChanged) -> None:
        machine = self.machines[record.node]
        machine.link, machine.changed_at = record, record.at

    def _fault(self, record: records.FaultLanded) -> None:
        if record.keyword == "wipe" and record.options["what"] == "data-dir":
            machine = self.machines[record.options["node"]]
            machine.wiped_node = machine.node.id if machine.node else None

    def _node(self, record: records.NodeChanged) -> None:
        machine = self.machines[record.node]
        if (
            machine.node is None
            or machine.node.id == record.id
            or record.id not in self._node_names
        ):
            machine.node = record
            self._put_node(record.node, record)
        self._node_names[record.id] = record.node

    def _put_node(self, name: str, cause: records.Record) -> None:
        machine = self.machines[name]
        row = rows.Node(node=name, agent="down" if machine.agent == "down" else "up")
        if node := machine.node:
            row = replace(row, status=node.status, eligible=node.eligible, draining=node.draining)
        self.tables.put("nodes", name, row, cause)

    def _run_started(self, record: records.RunStarted) -> None:
        run = rows.Run(
            id=record.run,
            job=record.job,
            group=record.group,
            alloc=record.alloc,
            name=record.name,
            node=record.node,
            task=record.task,
            started_at=record.at,
        )
        self.runs[run.id] = self.latest_runs[run.alloc][run.task] = run
        self.tables.put("runs", run.id, run, record)

    def _run_ended(self, record: records.RunEnded) -> None:
        run = replace(
            self.runs[record.run], ended_at=record.at, alive=False, exit_code=record.exit_code
        )
        self.runs[run.id] = run
        if self.latest_runs[run.alloc][run.task].id == run.id:
            self.latest_runs[run.alloc][run.task] = run
        # A task that dies at once may never be reported as running.
        self.unstarted[run.job].discard(run.alloc)
        self.tables.put("runs", run.id, run, record)

    def _job(self, record: records.JobChanged) -> None:
        self.jobs[record.id] = self._versions[record.id, record.created, record.version] = record
        row = rows.Job(job=record.id, status=record.status, version=record.version)
        self.tables.put("jobs", record.id, row, record)

    def _alloc(self, record: AllocChanged) -> None:
        if record.id not in self.allocs:
            self.allocs_on[record.node].append(record.id)
            self.unstarted[record.job].add(record.id)
            self._replaces[record.id] = self._original_of(record)
        self.allocs[record.id] = record
        if record.status != "pending" or record.desired != "run":
            self.unstarted[record.job].discard(record.id)
        row = rows.Alloc(
            alloc=record.id,
            job=record.job,
            group=record.group,
            name=record.name,
            node=record.node,
            status=record.status,
            desired=record.desired,
            version=record.version,
            replaces=record.previous or self._replaces[record.id],
            canary=record.canary,
            healthy=record.healthy,
        )
        self.tables.put("allocs", record.id, row, record)

    def _original_of(self, alloc: AllocChanged) -> str | None:
        """Old releases leave out the chain link: go by name and version, as the checks do."""
        if alloc.canary:
            return None
        policy = self.policy(alloc)
        on_every_node = policy is not None and policy[0] in ("system", "sysbatch")
        slot = (alloc.name, alloc.job_created, alloc.node if on_every_node else "")
        original = self._unreplaced.get(slot)
        self._unreplaced[slot] = alloc.id
        return original if original and self.allocs[original].version == alloc.version else None

    def _evaluation(self, record: records.EvalChanged) -> None:
        if record.status in ("pending", "blocked"):
            self.open_evals[record.job][record.id] = record
        else:
            self.open_evals[record.job].pop(record.id, None)
        row = rows.Evaluation(
            id=record.id, job=record.job, status=record.status, triggered_by=record.triggered_by
        )
        self.tables.put("evals", record.id, row, record)

    def _deployment(self, record: records.DeploymentChanged) -> None:
        newest = self.deployments.get(record.job)
        is_new = record.id not in self.tables.rows["deployments"]
        if newest is None or newest.id == record.id or is_new:
            self.deployments[record.job] = record
        row = rows.Deployment(
            id=record.id, job=record.job, status=record.status, version=record.version
        )
        self.tables.put("deployments", record.id, row, record)

    def _removed(self, record: records.Removed) -> None:
        match record.kind:
            case "node":
                name = self._node_names.pop(record.id)
                machine = self.machines[name]
                if machine.node is not None and machine.node.id == record.id:
                    machine.node = None
                    self._put_node(name, record)
            case "job":
                del self.jobs[record.id]
                self.tables.put("jobs", record.id, None, record)
            case "alloc":
                self.unstarted[self.allocs[record.id].job].discard(record.id)
                self.tables.put("allocs", record.id, None, record)
            case "eval":
                for evals in self.open_evals.values():
                    evals.pop(record.id, None)
                self.tables.put("evals", record.id, None, record)
            case "deployment":
                self.tables.put("deployments", record.id, None, record)
