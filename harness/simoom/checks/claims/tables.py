"""The rows that queries read, kept current from the records.

A stored history may lack any line, so no record here counts on an earlier one.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, cast, get_args

from msgspec.structs import replace

from simoom.checks.claims import rows
from simoom.checks.claims.tally import Tally, matches
from simoom.history import records
from simoom.history.leadership import Leadership
from simoom.history.objects import replaces_unnamed, slot_of
from simoom.history.records import AllocChanged, AnyRecord, ClusterShape, Record
from simoom.history.records.steps import Query, Subject

_SUBJECTS: tuple[Subject, ...] = get_args(Subject)


class _Place(NamedTuple):
    datacenter: str | None
    pool: str | None


_NOWHERE = _Place(None, None)


class Tables:
    def __init__(self, shape: ClusterShape | None = None) -> None:
        self.rows: dict[Subject, dict[str, rows.Row]] = {subject: {} for subject in _SUBJECTS}
        self.runs = cast(dict[str, rows.Run], self.rows["runs"])
        self.agents: dict[str, records.AgentState] = {}  # By machine.
        self.nodes: dict[str, records.NodeChanged] = {}  # The newest under each machine's name.
        self.allocs: dict[str, AllocChanged] = {}  # Collected ones too.
        self.versions: dict[tuple[str, int, int], records.JobChanged] = {}
        self.gaps: list[records.Gap] = []
        self._leadership = Leadership(shape or ClusterShape())
        self.servers = self._leadership.servers
        self.leader: str | None = None
        self._places: dict[str, _Place] = {}  # By client. It outlasts the collection of its node.
        self._tallies: dict[Subject, list[Tally]] = {subject: [] for subject in _SUBJECTS}
        self._node_names: dict[str, str] = {}
        self._replaces: dict[str, str | None] = {}
        self._last_placed: dict[tuple[int, str, str], AllocChanged] = {}  # In each slot.
        self._keeps_tasks = False  # Few runs ask for them, so they are kept only from then on.
        self.handlers: dict[type, Callable[[Any], None]] = {
            records.PowerChanged: self._power,
            records.AgentChanged: self._agent,
            records.LinkChanged: self._review_leader,
            records.LeaderChanged: self._election,
            records.RunStarted: self._run_started,
            records.RunEnded: self._run_ended,
            records.NodeChanged: self._node,
            records.JobChanged: self._job,
            records.AllocChanged: self._alloc,
            records.EvalChanged: self._evaluation,
            records.DeploymentChanged: self._deployment,
            records.ServiceChanged: self._service,
            records.Removed: self._removed,
            records.Gap: self.gaps.append,
        }

    def apply(self, record: AnyRecord) -> None:
        if handler := self.handlers.get(type(record)):
            handler(record)

    def select(self, query: Query) -> list[rows.Row]:
        """Returns the rows that match, oldest first."""
        found = (row for row in self._rows_of(query.subject).values() if matches(query, row))
        return sorted(found, key=lambda row: row.started_at if isinstance(row, rows.Run) else 0.0)

    def follow(self, query: Query, since: float) -> Tally:
        """Returns a tally of the query that each later record updates, until `drop`."""
        tally = Tally(query, self._rows_of(query.subject), since)
        self._tallies[query.subject].append(tally)
        return tally

    def drop(self, tally: Tally) -> None:
        self._tallies[tally.query.subject].remove(tally)

    def _rows_of(self, subject: Subject) -> dict[str, rows.Row]:
        if subject == "tasks" and not self._keeps_tasks:
            self._keeps_tasks = True
            for id in self.rows["allocs"]:
                self.rows["tasks"].update(rows.tasks_of(self.allocs[id]))
        return self.rows[subject]

    def _put(self, subject: Subject, key: str, row: rows.Row | None, cause: Record) -> None:
        if row is None:
            self.rows[subject].pop(key, None)
        else:
            self.rows[subject][key] = row
        for tally in self._tallies[subject]:
            tally.update(key, row, cause)

    def _power(self, record: records.PowerChanged) -> None:
        self._put_node(record.node, record)

    def _agent(self, record: records.AgentChanged) -> None:
        self.agents[record.node] = record.state
        self._review_leader(record)
        self._put_node(record.node, record)

    def _election(self, record: records.LeaderChanged) -> None:
        self._set_leader(None, record)
        self._review_leader(record)

    def _review_leader(
        self, record: records.AgentChanged | records.LinkChanged | records.LeaderChanged
    ) -> None:
        self._leadership.apply(record)
        self._set_leader(self._leadership.leader, record)

    def _set_leader(self, leader: str | None, cause: Record) -> None:
        former, self.leader = self.leader, leader
        if former != leader:
            for name in filter(None, (former, leader)):
                self._put_node(name, cause)

    def _node(self, record: records.NodeChanged) -> None:
        newest = self.nodes.get(record.node)
        if newest is None or newest.id == record.id or record.id not in self._node_names:
            self.nodes[record.node] = record
            self._locate(record)
            self._put_node(record.node, record)
        self._node_names[record.id] = record.node

    def _locate(self, node: records.NodeChanged) -> None:
        """Gives runs their node's datacenter and pool, which may be recorded after the run."""
        if node.offer is None:
            return
        attributes = node.offer.attributes
        place = _Place(attributes.get("node.datacenter"), attributes.get("node.pool") or "default")
        if self._places.get(node.node) == place:
            return
        self._places[node.node] = place
        for run in [run for run in self.runs.values() if run.node == node.node]:
            if run.alive or run.datacenter is None:
                self._put("runs", run.id, replace(run, **place._asdict()), node)

    def _put_node(self, name: str, cause: Record) -> None:
        is_down = self.agents.get(name, "down") == "down"
        node = self.nodes.get(name)
        place = self._places.get(name, _NOWHERE) if node else _NOWHERE
        row = rows.Node(
            node=name,
            status=node.status if node else None,
            eligible=node.eligible if node else None,
            draining=node.draining if node else None,
            agent="down" if is_down else "up",
            datacenter=place.datacenter,
            pool=place.pool,
            is_server=name in self.servers,
            leader=name == self.leader,
        )
        self._put("nodes", name, row, cause)

    def _run_started(self, record: records.RunStarted) -> None:
        place = self._places.get(record.node, _NOWHERE)
        run = rows.Run(
            id=record.run,
            job=record.job,
            group=record.group,
            alloc=record.alloc,
            name=record.name,
            node=record.node,
            task=record.task,
            started_at=record.at,
            found_mark=record.found_mark,
            datacenter=place.datacenter,
            pool=place.pool,
        )
        self._put("runs", run.id, run, record)

    def _run_ended(self, record: records.RunEnded) -> None:
        if run := self.runs.get(record.run):
            run = replace(run, ended_at=record.at, alive=False, exit_code=record.exit_code)
            self._put("runs", run.id, run, record)

    def _job(self, record: records.JobChanged) -> None:
        self.versions[record.id, record.created, record.version] = record
        row = rows.Job(
            job=record.id, status=record.status, version=record.version, child=bool(record.parent)
        )
        self._put("jobs", record.id, row, record)

    def _alloc(self, record: AllocChanged) -> None:
        if record.id not in self.allocs:
            self._replaces[record.id] = self._original_of(record)
        if self._keeps_tasks:
            self._put_tasks(record.id, rows.tasks_of(record), record)
        self.allocs[record.id] = record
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
        self._put("allocs", record.id, row, record)

    def _put_tasks(self, alloc: str, tasks: dict[str, rows.Task], cause: Record) -> None:
        former = rows.tasks_of(self.allocs[alloc]) if alloc in self.allocs else {}
        for key in former | tasks:
            self._put("tasks", key, tasks.get(key), cause)

    def _original_of(self, alloc: AllocChanged) -> str | None:
        """Returns the ID of the alloc that a new one replaces, as `link_replacements` would."""
        job = self.versions.get((alloc.job, alloc.job_created, alloc.version))
        slot = (alloc.job_created, *slot_of(alloc, job.kind if job else "service"))
        last, self._last_placed[slot] = self._last_placed.get(slot), alloc
        if alloc.previous or last is None:
            return alloc.previous
        return last.id if replaces_unnamed(alloc, last, self.allocs[last.id]) else None

    def _evaluation(self, record: records.EvalChanged) -> None:
        row = rows.Evaluation(
            id=record.id,
            job=record.job,
            status=record.status,
            triggered_by=record.triggered_by,
            failed_placements=bool(record.unplaced_groups),
        )
        self._put("evals", record.id, row, record)

    def _deployment(self, record: records.DeploymentChanged) -> None:
        row = rows.Deployment(
            id=record.id, job=record.job, status=record.status, version=record.version
        )
        self._put("deployments", record.id, row, record)

    def _service(self, record: records.ServiceChanged) -> None:
        node = self._node_names.get(record.node_id)
        row = rows.Service(
            id=record.id, name=record.name, job=record.job, alloc=record.alloc, node=node
        )
        self._put("services", record.id, row, record)

    def _removed(self, record: records.Removed) -> None:
        if record.kind == "alloc" and self._keeps_tasks:
            self._put_tasks(record.id, {}, record)
        if record.kind != "node":
            self._put(cast(Subject, f"{record.kind}s"), record.id, None, record)
            return
        node = self.nodes.get(self._node_names.pop(record.id, ""))
        if node is not None and node.id == record.id:
            del self.nodes[node.node]
            self._put_node(node.node, record)
