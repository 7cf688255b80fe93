"""A run's records, and the indexed views of them that checks and reports share.

A view is built when it is first asked for, and kept.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

from msgspec.structs import replace

from simoom.history import format_1
from simoom.history.machines import Machine
from simoom.history.objects import Alloc, Job, link_children, link_replacements
from simoom.history.records import (
    AgentChanged,
    AllocChanged,
    Answered,
    AnyRecord,
    Asked,
    ClockShifted,
    DeploymentChanged,
    DiskChanged,
    Effect,
    End,
    EvalChanged,
    Header,
    JobChanged,
    LeaderChanged,
    LinkChanged,
    NodeChanged,
    ObjectKind,
    PowerChanged,
    Record,
    Removed,
    ServiceChanged,
    StepEnded,
    StepStarted,
    WallClock,
)
from simoom.history.runs import Run, collect_runs
from simoom.history.series import Series, index_of, not_before, time_of
from simoom.history.servers import Servers
from simoom.history.services import collect_services
from simoom.history.writes import Write, collect_writes

R = TypeVar("R", bound=Record)
View = TypeVar("View")
Change = TypeVar("Change", NodeChanged, JobChanged, AllocChanged, EvalChanged, DeploymentChanged)


@dataclass(frozen=True)
class Step:
    started: StepStarted
    ended: StepEnded | None
    effects: tuple[Effect, ...] = ()


class History:
    def __init__(self, header: Header, records: Iterable[AnyRecord]) -> None:
        self.header = header
        self.records: Sequence[AnyRecord] = tuple(records)
        self._views: dict[object, Any] = {}

    def __reduce__(self) -> tuple[type["History"], tuple[Header, Sequence[AnyRecord]]]:
        """Views stay behind: some do not pickle, and all can be built again."""
        return History, (self.header, self.records)

    def view(self, build: "Callable[[History], View]") -> View:
        """Returns what `build` makes of this history, made once however many checks ask."""
        if build not in self._views:
            self._views[build] = build(self)
        built: View = self._views[build]
        return built

    def of(self, kind: type[R]) -> Sequence[R]:
        """Returns the records of one type, in the order in which they were written."""
        return self._by_type.get(kind, ())

    @cached_property
    def end(self) -> End | None:
        return ends[-1] if (ends := self.of(End)) else None

    @cached_property
    def ends_at(self) -> float:
        """The time up to which the record is complete."""
        return self.end.at if self.end else max(map(time_of, self.records), default=0.0)

    @cached_property
    def steps(self) -> list[Step]:
        ends = {ended.step: ended for ended in self.of(StepEnded)}
        return [
            Step(
                step,
                ends.get(step.step),
                format_1.effects_of(step) if self._is_format_1 else step.effects,
            )
            for step in self.of(StepStarted)
        ]

    @cached_property
    def writes(self) -> list[Write]:
        """What the operator asked of the server, and it did not refuse."""
        if self._is_format_1:
            steps = ((step.started, step.ended) for step in self.steps)
            return list(format_1.writes_of(steps, self.machines))
        return collect_writes(self.of(Asked), self.of(Answered))

    @cached_property
    def runs(self) -> list[Run]:
        return collect_runs(self.records)

    @cached_property
    def runs_by_alloc(self) -> dict[str, list[Run]]:
        """The runs of each alloc, also of those that the server never told of."""
        runs: dict[str, list[Run]] = {}
        for run in self.runs:
            runs.setdefault(run.alloc, []).append(run)
        return runs

    @property
    def jobs(self) -> list[Job]:
        return self._jobs_and_allocs[0]

    @property
    def allocs(self) -> dict[str, Alloc]:
        """The allocs by ID, in the order of placement."""
        return self._jobs_and_allocs[1]

    @cached_property
    def nodes(self) -> dict[str, Series[NodeChanged]]:
        """The nodes by ID. A machine whose data directory was wiped is more than one node."""
        return self._series(NodeChanged, "node")

    @cached_property
    def evals(self) -> dict[str, Series[EvalChanged]]:
        return self._series(EvalChanged, "eval")

    @cached_property
    def deployments(self) -> dict[str, Series[DeploymentChanged]]:
        return self._series(DeploymentChanged, "deployment")

    @cached_property
    def services(self) -> dict[str, Series[ServiceChanged]]:
        return collect_services(self.records) if self.of(ServiceChanged) else {}

    @cached_property
    def epoch(self) -> float | None:
        """The Unix time at 0, if the run had a periodic job. A machine's `clock` adds to it."""
        return next((reading.unix - reading.at for reading in self.of(WallClock)), None)

    @property
    def machines(self) -> dict[str, Machine]:
        """The machines by name, the servers first."""
        return self._servers_and_machines[1]

    @property
    def servers(self) -> Servers:
        return self._servers_and_machines[0]

    def machine(self, name: str) -> Machine:
        """Returns the machine. One that the history never mentions was never on."""
        return self.machines.get(name) or Machine(name, self.servers)

    @cached_property
    def _servers_and_machines(self) -> tuple[Servers, dict[str, Machine]]:
        servers = Servers(self.header.cluster, sorted(self.of(LeaderChanged), key=time_of))
        machines = {server.name: server for server in servers.machines}

        def named(name: str) -> Machine:
            return machines.get(name) or machines.setdefault(name, Machine(name, servers))

        for power in sorted(self.of(PowerChanged), key=time_of):
            named(power.node).power.changes.append(power)
        for agent in sorted(self.of(AgentChanged), key=time_of):
            named(agent.node).agent.changes.append(agent)
        for shift in sorted(self.of(ClockShifted), key=time_of):
            named(shift.node).clock.changes.append(shift)
        for disk in sorted(self.of(DiskChanged), key=time_of):
            named(disk.node).disk.changes.append(disk)
        for link in sorted(self.of(LinkChanged), key=time_of):
            way = named(link.node).links.setdefault((link.server, link.channel), Series([]))
            way.changes.append(link)
        for node in self.nodes.values():
            named(node.first.node).nodes.append(node)
        return servers, machines

    @property
    def _is_format_1(self) -> bool:
        return self.header.format == 1

    @cached_property
    def _by_type(self) -> dict[type, list[Any]]:
        by_type: dict[type, list[Any]] = defaultdict(list)
        for record in self.records:
            by_type[type(record)].append(record)
        return by_type

    @cached_property
    def _removals(self) -> dict[tuple[ObjectKind, str], list[Removed]]:
        removals: dict[tuple[ObjectKind, str], list[Removed]] = {}
        for removed in self.of(Removed):
            removals.setdefault((removed.kind, removed.id), []).append(removed)
        return removals

    def _changes(self, kind: type[Change]) -> dict[str, list[Change]]:
        """Each object's changes in the server's order, with times that never run backwards."""
        grouped: dict[str, list[Change]] = {}
        for change in sorted(self.of(kind), key=index_of):
            changes = grouped.setdefault(change.id, [])
            position = len(changes)
            while position and changes[position - 1].at > change.at:
                position -= 1
                late = changes[position]
                slack = max(0.0, change.at - late.earliest)
                changes[position] = replace(late, at=change.at, slack=slack)
            changes.append(change)
        return grouped

    def _removal(self, kind: ObjectKind, id: str, last: Record) -> Removed | None:
        removals = self._removals.get((kind, id), ())
        return next((not_before(last, gone) for gone in removals if gone.at >= last.earliest), None)

    def _series(self, change: type[Change], kind: ObjectKind) -> dict[str, Series[Change]]:
        found = {id: Series(changes) for id, changes in self._changes(change).items()}
        if self._removals:
            for id, series in found.items():
                series.removed = self._removal(kind, id, series.last)
        return found

    def _collect_jobs(self) -> dict[tuple[str, int], Job]:
        jobs: dict[tuple[str, int], Job] = {}
        for id, changes in self._changes(JobChanged).items():
            lives: dict[int, list[JobChanged]] = {}
            for change in changes:
                lives.setdefault(change.created, []).append(change)
            removals = list(reversed(self._removals.get(("job", id), ())))
            for life in sorted(lives.values(), key=lambda life: life[-1].index):
                job = jobs[id, life[0].created] = Job(life)
                successor = next(Series(changes).after(job.last.index), None)
                while removals and removals[-1].at < job.last.earliest:
                    removals.pop()  # A restore has brought it back.
                if removals and (successor is None or removals[-1].earliest <= successor.at):
                    job.removed = not_before(job.last, removals.pop())
                else:
                    job.removed = successor
        return jobs

    @cached_property
    def _jobs_and_allocs(self) -> tuple[list[Job], dict[str, Alloc]]:
        jobs = self._collect_jobs()
        allocs: dict[str, Alloc] = {}
        for id, changes in self._changes(AllocChanged).items():
            job = jobs.get((changes[0].job, changes[0].job_created))
            alloc = allocs[id] = Alloc(changes, job, self.runs_by_alloc.get(id, []))
            if self._removals:
                alloc.removed = self._removal("alloc", id, alloc.last)
            if job:
                job.allocs.append(alloc)
        for deployment in self.deployments.values():
            if job := jobs.get((deployment.first.job, deployment.first.job_created)):
                job.deployments.append(deployment)
        for job in jobs.values():
            link_replacements(job, allocs)
        link_children(jobs.values())
        return list(jobs.values()), allocs
